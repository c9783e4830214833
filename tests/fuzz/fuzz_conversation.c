/* The readers of conversations, and of the text in them. The first byte gives the size of the
 * pieces in which a body arrives. A request's segments and the bytes between them must add up to
 * it. */
#include "conversation/formats/mcp.h"
#include "conversation/reply.h"
#include "conversation/request.h"
#include "conversation/shapes.h"
#include "conversation/text/fields.h"
#include "conversation/text/overlap.h"
#include "conversation/text/recipients.h"
#include "fuzz.h"

struct run {
    struct part_sink sink;
    struct request_notes notes;
    struct buffer last; /* the latest object */
    struct buffer passed;
    const struct part *part;
    struct overlap *overlap;
};

static void claim(void *overlap, const struct shared_run *shared) {
    overlap_claim(overlap, shared);
}

static void take_field(void *context, const struct result_field *field) {
    struct run *run = context;
    overlap_find(run->overlap, field->text, claim, run->overlap);
}

static bool take_recipient(void *context, const struct recipient *recipient) {
    struct run *run = context;
    struct payload payload = {{0}};
    payload_gather(run->part, recipient, &payload);
    mention_find(run->part->text, recipient->to.name, 0);
    run->overlap = overlap_new(1, NULL);
    overlap_add_sent(run->overlap, buffer_slice(&payload.text), (struct encodings){0});
    overlap_explain(run->overlap, recipient->to.written);
    fields_read(run->part->text, run->part->is_code, NULL, take_field, run);
    overlap_free(run->overlap);
    buffer_free(&payload.text);
    buffer_free(&payload.keys);
    return false;
}

static void take_part(void *context, const struct part *part) {
    ((struct run *)context)->part = part;
    recipients_find(part, take_recipient, context);
}

static void take_between(void *context, struct slice bytes) {
    buffer_add(&((struct run *)context)->passed, bytes);
}

static void take_segment(void *context, const struct segment *segment) {
    struct run *run = context;
    take_between(run, slice_from(segment->value.text, segment->passed));
    if (segment->value.kind == JSON_OBJECT && !segment->value.is_cut) {
        run->last.len = 0;
        buffer_add(&run->last, segment->value.text);
    }
    request_notes_add(&run->notes, segment, &run->sink);
    if (segment_is_said(segment)) {
        segment_read_parts(segment, &run->sink);
    }
}

/* Right for a history of equal messages, and wrong in every way for others. */
static size_t guess_len(void *context) {
    return ((struct run *)context)->last.len;
}

static bool take_repeat(void *context, const struct segment *segment) {
    bool is_known = slice_equal(segment->value.text, buffer_slice(&((struct run *)context)->last));
    if (is_known) {
        take_between(context, segment->value.text);
    }
    return is_known;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice body = slice_from(slice_make(data, size), 1);
    size_t piece_len = size ? (size_t)data[0] * data[0] + 1 : 1;
    struct run run = {.sink = {.take = take_part, .context = &run}};
    struct splitter_sink sink = {.segment = take_segment,
                                 .between = take_between,
                                 .guess = guess_len,
                                 .repeat = take_repeat,
                                 .context = &run};
    struct splitter splitter;
    struct reply_reader reply;
    splitter_init(&splitter, NULL);
    reply_reader_init(&reply, &run.sink, NULL, NULL);
    reply.wants_code = true;
    for (struct slice rest = body, piece; (piece = slice_take(&rest, piece_len)).len;) {
        splitter_add(&splitter, piece, &sink);
        reply_read(&reply, piece);
        if (rest.len % 5 == 0) {
            splitter_pass_held(&splitter, &sink);
        }
    }
    splitter_end(&splitter, &sink);
    request_notes_end(&run.notes, &run.sink);
    reply_end(&reply);
    if (!slice_equal(buffer_slice(&run.passed), body)) {
        abort();
    }
    take_part(&run, &(struct part){.text = body, .is_code = piece_len % 2});
    mcp_describes_server(body);
    starts_conversation(body);
    buffer_free(&run.last);
    reply_reader_free(&reply);
    request_notes_free(&run.notes);
    buffer_free(&run.passed);
    buffer_free(&run.sink.text);
    return 0;
}
