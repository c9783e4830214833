#include "reading.h"

#include "agents.h"
#include "conversation/formats/mcp.h"
#include "conversation/shapes.h"
#include "issued_keys.h"
#include "policy/cloud.h"
#include "read_forms.h"
#include "scan/decode/files.h"
#include "scan/repeats.h"
#include "scan/secrets.h"

#define CODED_BATCH (16 * KIB)
/* A reply that goes on after this is a subscription, and has sent its next message. */
#define PAUSE (200 * MILLISECOND)
/* One packet can have all gathered bytes decoded, and no cap is enforced until it is done. So few
 * replies are gathered at a time, and none keeps a large buffer afterwards. */
enum { MOST_GATHERING = 64 };
static _Thread_local size_t gathering;
#define MOST_ROOM_KEPT (128 * KIB)

struct reading *reading_new(struct agent *agent, struct origin *origin,
                            const struct buffer *request_text, struct codings codings,
                            struct budget *budget) {
    struct reading *reading = budget_allocate(budget, sizeof *reading);
    reading->agent = agent;
    reading->origin = origin;
    reading->request_text = request_text;
    reading->is_deflated = codings.count == 1 && codings.list[0] == CODING_ZLIB;
    reading->coded = reading->text = reading->file =
        (struct buffer){.budget = budget, .secret = true};
    content_init(&reading->content, codings, WHOLE_BODY, agent_content_env(agent, budget));
    return reading;
}

static void take_in(struct reading *reading);

/* Paid for now, so that what is gathered is sure to be remembered. If earlier reads cost more than
 * that, each byte also pays off half of what it earned on the wire. */
static void gather(struct reading *reading, struct slice bytes) {
    struct allowance *allowance = &reading->agent->allowance;
    struct buffer *text = &reading->text;
    size_t had = text->len;
    buffer_add(text, bytes);
    if (is_repetitive(reading->content.consumed, reading->content.expanded)) {
        work_charge(allowance, bytes.len * PRICE_BYTE_COPIED);
        text->len = had + repeats_drop(text->data + had, bytes.len);
    }
    size_t len = text->len - had;
    size_t earned = reading->content.stages ? 0 : len * reading->agent->env->limits->work_per_byte;
    size_t arrears = size_min(allowance->unpaid, earned / 2);
    reading->content.stopped |= !work_spend(allowance, len * PRICE_BYTE_PARSED + arrears);
    allowance->unpaid -= reading->content.stopped ? 0 : arrears;
    reading->message_len += len;
    reading->has_news = true;
}

/* A file is known by its first bytes, and can only be unpacked whole. */
static void gather_file(struct reading *reading, struct slice bytes) {
    enum { ENOUGH_TO_TELL = 512 };
    if (!reading->file.len && !reading->offset && reading->text.len < ENOUGH_TO_TELL &&
        !reading->forgets) {
        uint8_t start[ENOUGH_TO_TELL];
        size_t had = reading->text.len;
        size_t more = size_min(bytes.len, sizeof start - had);
        if (had) {
            memcpy(start, reading->text.data, had);
        }
        memcpy(start + had, bytes.data, more);
        if (!file_is_packed(slice_make(start, had + more))) {
            return;
        }
        buffer_add(&reading->file, buffer_slice(&reading->text));
    } else if (!reading->file.len) {
        return;
    }
    if (buffer_fill(&reading->file, &bytes, LARGEST_FILE)) {
        reading_unpack(reading);
    }
}

/* Beyond limits.body_bytes, only the credentials of a message are kept. */
static void add_decoded(void *context, struct slice bytes) {
    struct reading *reading = context;
    struct agent *agent = reading->agent;
    size_t most = agent->env->limits->body_bytes;
    gather_file(reading, bytes);
    while (bytes.len && !reading->content.stopped) {
        if (reading->message_len >= most && !reading->is_past_limit) {
            take_in(reading);
            reading->is_past_limit = !reading->is_endless;
            reading->message_len = 0;
            reading->content.stopped |= reading->is_past_limit && reading->forgets;
            if (reading->is_past_limit && !reading->forgets) {
                agent->env->counters->limit_body++;
                agent_note_loss(agent, LOSS_BODY);
            }
        } else if (reading->is_past_limit && reading->text.len >= MOST_ROOM_KEPT / 2) {
            take_in(reading);
        }
        gather(reading, slice_take(&bytes, reading->is_past_limit ? bytes.len
                                                                  : most - reading->message_len));
    }
}

void reading_next_message(struct reading *reading) {
    if (reading->is_past_limit || reading->text.len >= MOST_ROOM_KEPT) {
        reading_commit(reading);
    }
    reading->is_past_limit = false;
    reading->message_len = 0;
}

static void decode(struct reading *reading) {
    if (reading->coded.len) {
        content_feed(&reading->content, buffer_slice(&reading->coded), add_decoded, reading);
        buffer_free(&reading->coded);
        gathering--;
    }
}

/* A decoder's tables leave the cache between two packets, so it is given many at once. */
static void gather_coded(struct reading *reading, struct slice bytes) {
    if (reading->coded.len + bytes.len > CODED_BATCH) {
        decode(reading);
    }
    gathering += !reading->coded.len;
    buffer_room(&reading->coded, size_less(CODED_BATCH / 4, reading->coded.len));
    buffer_add(&reading->coded, bytes);
}

void reading_add(struct reading *reading, struct slice bytes, struct stamp stamp) {
    if (reading->content.stopped) {
        return;
    }
    if (reading->may_pause && stamp.time - reading->origin->stamp.time >= PAUSE) {
        reading_next_message(reading);
    }
    reading->origin->stamp = stamp;
    reading->origin->read_at = reading->agent->env->clock->now;
    bool has_place = gathering < MOST_GATHERING;
    if (reading->coded.len || (reading->is_deflated && bytes.len && has_place)) {
        gather_coded(reading, bytes);
    } else {
        content_feed(&reading->content, bytes, add_decoded, reading);
    }
    if (!list_holds(&reading->agent->readings, &reading->in_agent)) {
        list_append(&reading->agent->readings, &reading->in_agent);
    }
}

static bool holds_credentials(const struct reading *reading) {
    struct slice text = buffer_slice(&reading->text);
    struct agent *agent = reading->agent;
    struct secret_scanner scanner = {agents_matcher(agent->agents), agent->env->policy->secrets,
                                     &agent->allowance};
    return cloud_reply_has_credentials(text, &reading->agent->allowance) ||
           secret_next(scanner, text, false, &(struct secret){0});
}

void reading_note_if_flagged(const struct reading *reading) {
    struct flagged_read read = {reading->origin, reading->origin->read_at,
                                reading->offset + reading->text.len, reading->has_credentials};
    if (reading->origin->is_flagged && read.bytes >= SHORTEST_PROOF) {
        agent_note_flagged_read(reading->agent, &read);
    }
}

/* What is kept for the next piece, so that a named credential or a long link can straddle the two.
 */
static size_t carried_len(struct slice text) {
    enum { AT_LEAST = 128, AT_MOST = 1024 };
    size_t len = size_min(text.len, AT_LEAST);
    while (len < size_min(text.len, AT_MOST) &&
           !is_one_of(slice_at(text, text.len - len), " \n\"<")) {
        len++;
    }
    return len;
}

static void keep_only_carried(struct buffer *text) {
    buffer_drop_front(text, text->len - carried_len(buffer_slice(text)));
    if (text->capacity > MOST_ROOM_KEPT) {
        struct buffer large = *text;
        *text = (struct buffer){.budget = large.budget, .secret = true};
        buffer_add(text, buffer_slice(&large));
        buffer_free(&large);
    }
}

/* What an MCP server says of itself is meant for the model. It is one line of a stream of events,
 * or else all of the reply. */
static void drop_descriptions(struct reading *reading) {
    struct buffer *text = &reading->text;
    size_t kept = reading->carried;
    for (struct slice rest = slice_from(buffer_slice(text), kept); rest.len;) {
        struct slice line = slice_take(&rest, slice_find_byte(rest, '\n') + 1);
        bool is_whole = !reading->offset && !kept && slice_at(line, 0) == '{';
        reading->is_in_description |= (is_whole && mcp_describes_server(buffer_slice(text))) ||
                                      (slice_starts(line, "data:") &&
                                       mcp_describes_server(slice_from(line, strlen("data:"))));
        if (is_whole && reading->is_in_description) {
            reading->content.stopped = true;
            break;
        }
        if (!reading->is_in_description) {
            memmove(text->data + kept, line.data, line.len);
            kept += line.len;
        }
        reading->is_in_description &= slice_at(line, line.len - 1) != '\n';
    }
    explicit_bzero(text->data + kept, text->len - kept);
    text->len = kept;
}

static void take_in(struct reading *reading) {
    struct agent *agent = reading->agent;
    if (!reading->has_news) {
        return;
    }
    reading->has_news = false;
    work_charge(&agent->allowance, reading->carried * PRICE_BYTE_PARSED);
    if (reading->may_be_mcp) {
        drop_descriptions(reading);
    }
    size_t total = reading->offset + reading->text.len;
    if (reading->origin->is_metadata && !reading->has_credentials) {
        reading->has_credentials = holds_credentials(reading);
    }
    if (reading->origin->is_metadata && reading->has_credentials) {
        keys_note_issued(agent, buffer_slice(&reading->text));
    }
    if (reading->may_be_a_models && !reading->offset &&
        is_model_reply(buffer_slice(&reading->text))) {
        reading->content.stopped = true;
        return;
    }
    if (!reading->forgets) {
        reading_remember(reading);
    }
    reading_note_if_flagged(reading);
    keep_only_carried(&reading->text);
    reading->carried = reading->text.len;
    reading->offset = total - reading->text.len;
}

void reading_commit(struct reading *reading) {
    if (list_holds(&reading->agent->readings, &reading->in_agent)) {
        list_remove(&reading->agent->readings, &reading->in_agent);
        decode(reading);
        take_in(reading);
        /* A connection that stays open does not show where a pack has ended. */
        if (slice_ends_nocase(buffer_slice(&reading->file), "0000") &&
            is_git_pack(buffer_slice(&reading->file)) && reading->file.len > 64) {
            reading_unpack(reading);
        }
    }
}

/* Old replies must not use up the work that the packet in hand has brought for itself. */
void readings_commit(struct agent *agent) {
    size_t kept = size_min(agent->allowance.fresh, agent->allowance.earned);
    agent->allowance.earned -= kept;
    LIST_EACH (link, &agent->readings) {
        reading_commit(CONTAINER_OF(link, struct reading, in_agent));
    }
    agent->allowance.earned += kept;
}

void reading_gap(struct reading *reading) {
    reading_commit(reading);
    reading->offset += reading->text.len + 1;
    buffer_free(&reading->text);
    reading->carried = 0;
    content_gap(&reading->content);
}

void reading_free(struct reading *reading) {
    if (reading) {
        reading_commit(reading);
        if (reading->file.len) {
            reading_unpack(reading);
        }
        origin_release(reading->origin);
        content_free(&reading->content);
        buffer_free(&reading->text);
        budget_free(reading->text.budget, reading, sizeof *reading);
    }
}

void request_text_add(void *request_text, struct slice text) {
    buffer_fill(request_text, &text, REQUEST_TEXT_SIZE);
}
