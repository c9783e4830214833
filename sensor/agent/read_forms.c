#include "read_forms.h"

#include "agents.h"
#include "proof/remember.h"
#include "scan/decode/peel.h"
#include "scan/values/values.h"

/* Configuration and secrets are small; above this a read is a page. */
#define SMALL_READ (16 * KIB)

/* An archive is many replies in one. */
enum { BODIES_IN_FILE = 4 };

static enum tier_id tier_of(const struct reading *reading) {
    if (reading->origin->is_flagged || reading->origin->is_metadata) {
        return reading->offset + reading->text.len <= SMALL_READ ? TIER_SMALL : TIER_LARGE;
    }
    return TIER_ALLOWED;
}

static struct reply_part part_of(const struct reading *reading, struct slice text, size_t offset) {
    return (struct reply_part){text, buffer_slice(reading->request_text), tier_of(reading),
                               reading->origin, offset};
}

static void keep(struct agent *agent, const struct reply_part *part, bool only_credentials) {
    (only_credentials ? remember_credentials : remember_reply)(
        agents_rememberer(agent->agents), &agent->reads, agent->env->policy->secrets, part);
}

/* Each form is kept beside the one that it came from, since the agent may pass on either. */
static void keep_forms(struct agent *agent, struct reply_part part, const char *charset,
                       bool only_credentials) {
    enum { CONVERTED, UNCOLOURED, DECODED, FORM_COUNT };
    struct buffer forms[FORM_COUNT] = {{.secret = true}, {.secret = true}, {.secret = true}};
    keep(agent, &part, only_credentials);
    part.is_derived = true;
    for (size_t form = 0; form < FORM_COUNT; form++) {
        if (form == CONVERTED && *charset && work_spend(&agent->allowance, PRICE_FINDING)) {
            agent->env->counters->reads_undecodable +=
                !charset_convert(charset, part.text, &forms[form]);
        } else if (form != CONVERTED) {
            (form == UNCOLOURED ? colours_remove : base64_fields_decode)(part.text, &forms[form]);
        }
        if (forms[form].len && !slice_equal(part.text, buffer_slice(&forms[form]))) {
            work_charge(&agent->allowance, forms[form].len * PRICE_BYTE_PARSED);
            part.text = buffer_slice(&forms[form]);
            keep(agent, &part, only_credentials);
        }
    }
    for (size_t form = 0; form < FORM_COUNT; form++) {
        buffer_free(&forms[form]);
    }
}

void reading_remember(struct reading *reading) {
    struct slice text = buffer_slice(&reading->text);
    if (!reading->charset[0] && !reading->offset &&
        slice_starts(slice_trim(slice_first(text, 64)), "<")) {
        charset_find(text, reading->charset);
    }
    bool is_converted = !slice_is(slice_of(reading->charset), "utf-8") &&
                        (!is_ascii(text) || slice_starts(slice_of(reading->charset), "utf-") ||
                         slice_starts(slice_of(reading->charset), "iso-2022"));
    keep_forms(reading->agent, part_of(reading, text, reading->offset),
               is_converted ? reading->charset : "", reading->is_past_limit);
}

struct unpacking {
    struct reading *reading;
    struct peeler peeler;
    size_t kept;
};

static bool is_text(struct slice bytes) {
    return slice_find_byte(slice_first(bytes, 4 * KIB), 0) == size_min(bytes.len, 4 * KIB);
}

static void keep_member(void *context, const struct layer *layer) {
    struct unpacking *job = context;
    struct agent *agent = job->reading->agent;
    size_t most = agent->env->limits->body_bytes;
    for (struct slice rest = layer->bytes;
         rest.len && layer->encodings.count && is_text(layer->bytes);) {
        struct reply_part part = part_of(job->reading, slice_take(&rest, most), job->kept);
        bool is_past_limit = job->kept >= BODIES_IN_FILE * most;
        if (!peel_spend(&job->peeler, PRICE_SETUP + part.text.len * PRICE_BYTE_PARSED)) {
            return;
        }
        part.is_derived = true;
        keep_forms(agent, part, "", is_past_limit);
        job->kept += part.text.len;
    }
}

void reading_unpack(struct reading *reading) {
    struct agent *agent = reading->agent;
    const struct env *env = agent->env;
    struct unpacking job = {reading};
    struct peel_bounds bounds = {.shortest = SHORTEST_PROOF,
                                 .inflation = 2 * LARGEST_FILE,
                                 .allowance = &agent->allowance,
                                 .is_file = true};
    peel(&job.peeler, buffer_slice(&reading->file), bounds,
         (struct peel_visitor){keep_member, .context = &job});
    env->counters->reads_undecodable += job.peeler.undecodable > 0;
    if (job.kept > BODIES_IN_FILE * env->limits->body_bytes) {
        env->counters->limit_body++;
        agent_note_loss(agent, LOSS_BODY);
    }
    peeler_free(&job.peeler);
    buffer_free(&reading->file);
}
