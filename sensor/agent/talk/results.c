#include "results.h"

#include "agent/agents.h"
#include "agent/reading.h"
#include "base/json.h"
#include "base/prices.h"
#include "conversation/text/recipients.h"
#include "naming.h"
#include "proof/remember.h"

/* Parts, back from the latest. Other conversations of the agent may stand between. */
enum { LOOK_BACK = 256 };

bool result_answers(const struct part *result, const struct part *call) {
    if (result->call_id.len && call->call_id.len) {
        return slice_equal(result->call_id, call->call_id);
    }
    return !result->tool.len || slice_equal(result->tool, call->tool);
}

struct said *open_call_before(struct agent *agent, const struct said *later) {
    struct said *said = agent->call_count ? said_before(agent, later) : NULL;
    for (size_t n = 0;
         said && n < LOOK_BACK && agent->env->clock->now - said->entry->first_at <= RECENT;
         n++, said = said_before(agent, said)) {
        work_charge(&agent->allowance, PRICE_STEP);
        if (said->is_open) {
            return said;
        }
    }
    return NULL;
}

/* The call as its reply had it, if that was seen; else as the history has it. */
static struct said *call_of(struct agent *agent, const struct said *result) {
    struct said *found = NULL;
    struct said *said = agent->call_count ? said_before(agent, result) : NULL;
    for (size_t n = 0; said && n < LOOK_BACK; n++, said = said_before(agent, said)) {
        work_charge(&agent->allowance, PRICE_STEP);
        if (said->part.kind == PART_TOOL_CALL && result_answers(&result->part, &said->part)) {
            if (said->is_open) {
                return said;
            }
            found = found ? found : said;
        }
    }
    return found;
}

struct sites {
    struct agent *agent; /* NULL if it does not matter where they are */
    bool has_any, has_outside, has_inside;
};

/* A program may print inside data beside a page, so only a fetch by itself counts as outside. */
static bool note_site(void *context, const struct recipient *recipient) {
    struct sites *sites = context;
    if (recipient->to.kind == ADDRESSEE_SITE) {
        bool is_all = recipient->standing == STANDS_ALONE ||
                      (recipient->standing == STANDS_IN_CODE &&
                       slice_find_any(recipient->code, ";&\n") == recipient->code.len);
        bool is_inside = sites->agent && addressee_is_inside(sites->agent, &recipient->to);
        sites->has_any = true;
        sites->has_inside |= is_inside;
        sites->has_outside |= is_all && !is_inside;
    }
    return true;
}

static bool gets_outside_text(struct agent *agent, const struct said *call) {
    struct sites sites = {.agent = agent};
    if (!call->is_outside && !call->origin) {
        work_charge(&agent->allowance, call->part.text.len * PRICE_BYTE_EXAMINED);
        recipients_find(&call->part, note_site, &sites);
    }
    return call->is_outside || (sites.has_outside && !sites.has_inside);
}

/* A credential that the wire showed is held already. Any other is only told, even if the call has
 * made a read. */
static void hear_result(const struct hearing *hearing, struct said *result) {
    struct agent *agent = hearing->agent;
    struct said *call = call_of(agent, result);
    struct origin *told = origin_new(hearing->target, hearing->host, NO_BYTES);
    told->is_told = true;
    told->stamp = hearing->stamp;
    told->read_at = agent->env->clock->now;
    slice_to_string(call ? call->part.tool : result->part.tool, source_of(told)->tool,
                    TOOL_NAME_SIZE);
    result->origin = origin_retain(call && call->origin ? call->origin : told);
    result->is_outside = hearing->is_outside || (call && gets_outside_text(agent, call));
    if (call) {
        call->is_open = false;
    }
    if (!result->is_outside &&
        work_spend(&agent->allowance, result->part.text.len * PRICE_BYTE_DECODED)) {
        remember_credentials(agents_rememberer(agent->agents), &agent->reads,
                             agent->env->policy->secrets,
                             &(struct reply_part){.text = result->part.text,
                                                  .request = call ? call->part.text : NO_BYTES,
                                                  .origin = told});
    }
    origin_release(told);
}

struct said *transcript_hear(const struct hearing *hearing, struct entry *entry,
                             const struct part *part) {
    struct said *said = entry_add_part(entry, part);
    if (part->kind == PART_TOOL_RESULT) {
        readings_commit(hearing->agent); /* so that the wire is known as a credential's origin */
        hear_result(hearing, said);
    }
    return said;
}

void origin_set_call(struct origin *origin, const struct part *call) {
    struct sites sites = {0};
    recipients_find(call, note_site, &sites);
    slice_to_string(call->tool, source_of(origin)->tool, TOOL_NAME_SIZE);
    origin->is_looked_up = !sites.has_any && !call->is_code && !source_of(origin)->trigger;
}

/* It has the tool's name or one of the arguments, or it goes where an argument says. */
static bool carries(const struct origin *origin, struct slice request, const struct part *call,
                    bool *is_by_address) {
    enum { SHORTEST = 3, MOST_ARGUMENTS = 16 };
    struct slice host = source_of(origin)->host;
    struct json_reader reader = json_reader_of(call->is_code ? NO_BYTES : call->text);
    struct json_token token = {.kind = JSON_STRING, .text = call->tool};
    *is_by_address = host.len && slice_find(call->text, host) < call->text.len;
    bool is_found = *is_by_address;
    for (size_t n = 0; !is_found && n < MOST_ARGUMENTS; n++) {
        is_found = token.kind >= JSON_STRING && token.text.len >= SHORTEST &&
                   (slice_find(origin->path, token.text) < origin->path.len ||
                    slice_find(request, slice_first(token.text, 256)) < request.len);
        if (!json_next(&reader, &token)) {
            break;
        }
    }
    return is_found;
}

void read_note_call(struct agent *agent, struct origin *origin, struct slice request,
                    bool forgets) {
    enum { MOST_TRIED = 16 };
    struct said *call = NULL;
    request = slice_first(request, 4 * KIB);
    for (size_t n = 0; n < MOST_TRIED && (call = open_call_before(agent, call)); n++) {
        bool is_by_address;
        work_charge(&agent->allowance, PRICE_SETUP + call->part.text.len * PRICE_BYTE_SCANNED);
        if (!call->origin && carries(origin, request, &call->part, &is_by_address)) {
            origin_set_call(origin, &call->part);
            origin->is_looked_up &= !is_by_address;
            call->is_outside |= forgets;
            call->origin = origin_retain(origin);
            return;
        }
    }
}
