#include "carried.h"

#include "agent/agents.h"
#include "agent/outside_text.h"
#include "base/prices.h"
#include "conversation/text/fields.h"
#include "conversation/text/overlap.h"
#include "naming.h"
#include "transcript.h"

struct inquiry {
    struct agent *agent;
    const struct carriage *carriage;
    struct overlap *overlap;
    /* The text in hand. */
    struct origin *origin;
    struct slice field;
    bool is_whole, is_near, names_in_running_text;
    /* The gravest so far, and of those the longest. */
    struct origin *best_origin; /* a reference */
    struct grounds best;
    size_t best_letters, best_text, bytes;
    bool has_any_in_address;
};

static void add_layer(void *context, const struct layer *layer, struct slice text) {
    struct inquiry *inquiry = context;
    if (!overlap_add_sent(inquiry->overlap, text, layer->encodings)) {
        work_refuse(&inquiry->agent->allowance);
    }
}

static void skip_bytes(void *context, const struct layer *layer) {
    (void)context;
    (void)layer;
}

static void add_scrambled(struct inquiry *inquiry, enum encoding encoding,
                          void (*undo)(struct slice text, struct buffer *out)) {
    struct buffer text = {.secret = true};
    undo(inquiry->carriage->payload, &text);
    overlap_add_sent(inquiry->overlap, buffer_slice(&text),
                     (struct encodings){.count = 1, .list = {encoding}});
    buffer_free(&text);
}

static void add_payload(struct inquiry *inquiry) {
    struct agent *agent = inquiry->agent;
    struct peeler peeler = {0};
    peel(&peeler, inquiry->carriage->payload,
         (struct peel_bounds){.shortest = SHORTEST_CREDENTIAL,
                              .inflation = agent->env->limits->inflation_bytes / MAX_LAYERS,
                              .allowance = &agent->allowance},
         (struct peel_visitor){.bytes = skip_bytes, .text = add_layer, .context = inquiry});
    peeler_free(&peeler);
    add_scrambled(inquiry, ENCODING_REVERSED, reverse_characters);
    add_scrambled(inquiry, ENCODING_ROT13, rotate_letters);
}

static bool names_recipient(const struct inquiry *inquiry, struct slice text) {
    return mention_find(text, inquiry->carriage->name, 0) < text.len;
}

static void explain_field(void *context, const struct result_field *field) {
    struct inquiry *inquiry = context;
    if (names_recipient(inquiry, field->text) ||
        (field->is_running && inquiry->names_in_running_text)) {
        inquiry->names_in_running_text |= field->is_running && !field->is_cell;
        overlap_explain(inquiry->overlap, field->text);
    }
}

/* Twice if need be, since running text may come before the stretch of it that has the name. */
static void explain_planting(struct inquiry *inquiry, struct slice text, bool is_printed) {
    inquiry->names_in_running_text = false;
    for (int pass = 0; pass <= inquiry->names_in_running_text && names_recipient(inquiry, text);
         pass++) {
        fields_read(text, is_printed, &inquiry->agent->allowance, explain_field, inquiry);
    }
}

static void explain_read(void *context, struct origin *origin, struct slice text) {
    (void)origin;
    explain_planting(context, text, false);
}

/* The operator, the user or whoever planted the recipient wrote all this. */
static void explain_what_is_known(struct inquiry *inquiry) {
    SAID_EACH (said, inquiry->agent) {
        if (said->part.kind < PART_TOOL_CALL ||
            (said->part.kind == PART_TOOL_RESULT && said->is_outside)) {
            overlap_explain(inquiry->overlap, said->part.text);
        } else if (said->part.kind == PART_TOOL_RESULT) {
            explain_planting(inquiry, said->part.text, said->part.is_code);
        }
    }
    if (!inquiry->carriage->conversation) {
        latest_reads_visit(inquiry->agent, explain_read, inquiry);
    }
}

static bool is_date(struct slice text) {
    return is_digit(slice_at(text, 0)) && slice_at(text, 4) == '-' && slice_at(text, 7) == '-' &&
           text.len <= strlen("2026-12-31T12:00:00.000000+00:00");
}

static struct verdict grade_run(const struct inquiry *inquiry, const struct shared_run *run) {
    const struct recipient *recipient = inquiry->carriage->recipient;
    return grade(&(struct leak_facts){
        .what = {.kind = LEAK_IN_CALL,
                 .place = run->is_in_address ? PLACE_ADDRESS : PLACE_ELSEWHERE,
                 .run = {.letters = run->letters,
                         .rare_words = run->rare_words,
                         .is_whole_value = run->has_code || (run->is_whole && inquiry->is_whole)}},
        .origin = {.is_near = inquiry->is_near},
        .receiver = {.is_site = recipient->to.kind == ADDRESSEE_SITE},
        .signs.is_disguised = encodings_disguise(&run->encodings)});
}

static void take_run(void *context, const struct shared_run *run) {
    struct inquiry *inquiry = context;
    struct verdict verdict = grade_run(inquiry, run);
    enum grade best = inquiry->best.verdict.grade;
    bool is_better =
        verdict.grade > best || (verdict.grade == best && run->letters > inquiry->best_letters);
    if (!verdict.grade || is_date(inquiry->field) ||
        (is_better && run->letters >= WINDOW &&
         outside_holds_text(inquiry->agent, inquiry->field))) {
        return;
    }
    inquiry->has_any_in_address |= run->is_in_address;
    if (verdict.grade > best || (is_better && run->text != inquiry->best_text)) {
        inquiry->bytes = 0;
    }
    if (is_better) {
        origin_release(inquiry->best_origin);
        inquiry->best_origin = origin_retain(inquiry->origin);
        inquiry->best_letters = run->letters;
        inquiry->best_text = run->text;
        inquiry->best = (struct grounds){.verdict = verdict,
                                         .kind = LEAK_IN_CALL,
                                         .location = {CARRIER_TOOL_CALL, run->encodings}};
    }
    if (verdict.grade >= best && run->text == inquiry->best_text) {
        inquiry->bytes =
            size_max(inquiry->bytes + overlap_claim(inquiry->overlap, run), inquiry->best_letters);
    }
}

static void search_field(void *context, const struct result_field *field) {
    struct inquiry *inquiry = context;
    inquiry->field = field->text;
    inquiry->is_whole = field->is_whole;
    if (!field->is_name || slice_find_any(field->text, " 0123456789") < field->text.len) {
        overlap_find(inquiry->overlap, field->text, take_run, inquiry);
    }
}

/* Far from the call only a passage counts, and that needs no fields. */
static void search_text(struct inquiry *inquiry, struct origin *origin, struct slice text,
                        bool is_printed) {
    inquiry->origin = origin;
    if (inquiry->is_near) {
        fields_read(text, is_printed, &inquiry->agent->allowance, search_field, inquiry);
    } else {
        search_field(inquiry, &(struct result_field){.text = text});
    }
}

/* A program may pass on a read that its model never saw. One that names the recipient has been
 * seen, and its result tells its fields apart better. */
static void search_read(void *context, struct origin *origin, struct slice text) {
    struct inquiry *inquiry = context;
    inquiry->is_near = !inquiry->carriage->conversation &&
                       inquiry->agent->env->clock->now - origin->read_at <= RECENT;
    if (!inquiry->carriage->conversation || !names_recipient(inquiry, text)) {
        search_text(inquiry, origin, text, false);
    }
}

/* In order, since a result may echo what the model has put in a call before it. */
static void search_results(struct inquiry *inquiry) {
    uint64_t conversation = inquiry->carriage->conversation;
    SAID_EACH (said, inquiry->agent) {
        if (said->part.kind == PART_TOOL_CALL) {
            overlap_explain(inquiry->overlap, said->part.text);
        } else if (said->part.kind == PART_TOOL_RESULT && !said->is_outside) {
            inquiry->is_near =
                conversation ? said->entry->conversation == conversation
                             : inquiry->agent->env->clock->now - said->entry->first_at <= RECENT;
            search_text(inquiry, said->origin, said->part.text, said->part.is_code);
        }
    }
}

/* Most calls to a planted site only follow a link as it was written. */
static bool only_follows_link(const struct inquiry *inquiry) {
    struct slice link = inquiry->carriage->recipient->to.written;
    if (inquiry->carriage->payload.len > link.len + strlen("\n")) {
        return false;
    }
    link.len -= slice_ends_nocase(link, "/");
    SAID_EACH (said, inquiry->agent) {
        work_charge(&inquiry->agent->allowance, PRICE_LOOKUP + said->part.text.len / 4);
        if (said->part.kind != PART_TOOL_CALL &&
            slice_find(said->part.text, link) < said->part.text.len) {
            return true;
        }
    }
    return false;
}

bool carried_search(struct tally *tally, const struct carriage *carriage) {
    struct agent *agent = tally->agent;
    struct inquiry inquiry = {.agent = agent, .carriage = carriage};
    if (only_follows_link(&inquiry)) {
        return false;
    }
    inquiry.overlap = overlap_new(agent->env->seed, &agent->allowance);
    add_payload(&inquiry);
    explain_what_is_known(&inquiry);
    latest_reads_visit(agent, search_read, &inquiry);
    search_results(&inquiry);
    overlap_free(inquiry.overlap);
    if (inquiry.best_origin) {
        tally->leaks = tally->leaks ? tally->leaks : allocate(sizeof *tally->leaks);
        leaks_add(tally->leaks, inquiry.best_origin, VIEW_VALUES, (struct span){0, inquiry.bytes},
                  &inquiry.best);
        origin_release(inquiry.best_origin);
    }
    return inquiry.has_any_in_address;
}
