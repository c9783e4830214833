#include "stream.h"

#include <inttypes.h>

#include "base/timer.h"
#include "output/redis/resp.h"

enum { AT_ONCE = 1024 };

/* Redis 7 tells how many entries a stream has had, and so how many went unread. */
static void look_for_gap(struct stream *stream) {
    struct resp_answer answer = {0};
    uint64_t read = stream->bookmark.position;
    redis_ask(stream->redis, false, NAMES("XINFO", "STREAM", stream->key), &answer,
              &(struct problem){""});
    uint64_t added = resp_number(resp_field(answer.reply, "entries-added"));
    uint64_t removed = size_less(added, resp_number(resp_field(answer.reply, "length")));
    if (removed > read) {
        stream->note_gap(stream->context, removed - read);
    } else if (read && (removed < read || !added)) {
        stream->note_gap(stream->context, 0);
    }
    stream->bookmark.position = removed;
    freeReplyObject(answer.reply);
}

static void take(struct stream *stream, struct slice id, struct slice value) {
    uint64_t milliseconds = 0;
    slice_to_string(id, stream->bookmark.id, sizeof stream->bookmark.id);
    slice_to_number(slice_split(&id, '-'), 10, &milliseconds);
    stream->bookmark.position++;
    stream->take(
        stream->context,
        &(struct stream_entry){value, (int64_t)size_min(milliseconds, INT64_MAX / MILLISECOND) *
                                          MILLISECOND});
}

/* `repeats` is 1 if the entries should begin with the bookmark's, and else 0. */
static enum stream_result take_all(struct stream *stream, const redisReply *entries, size_t repeats,
                                   size_t asked) {
    struct slice first = resp_text(resp_item(resp_item(entries, 0), 0));
    if (repeats && !slice_equal(first, slice_of(stream->bookmark.id))) {
        stream->bookmark.id[0] = '\0';
        return STREAM_HAS_MORE;
    }
    if (first.len && !stream->bookmark.id[0] && stream->note_gap) {
        look_for_gap(stream);
    }
    size_t count = repeats;
    for (const redisReply *entry; (entry = resp_item(entries, count)); count++) {
        take(stream, resp_text(resp_item(entry, 0)),
             resp_text(resp_field(resp_item(entry, 1), stream->field)));
        stream->is_past_giant = false;
    }
    stream->at_once = size_min(2 * asked, AT_ONCE);
    return count == asked + repeats ? STREAM_HAS_MORE : STREAM_AT_END;
}

/* Asks for fewer, and at last passes over the one entry, whose id is the answer's fourth line. */
static enum stream_result make_do(struct stream *stream, const struct resp_answer *answer,
                                  size_t asked) {
    struct slice lines = slice_of(answer->start_of_giant);
    stream->at_once = size_max(asked / 32, 1);
    if (asked == 1) {
        for (size_t i = 0; i < 3; i++) {
            slice_split(&lines, '\n');
        }
        take(stream, slice_split(&lines, '\r'), NO_BYTES);
        stream->is_past_giant = true;
    }
    return STREAM_HAS_MORE;
}

enum stream_result stream_read(struct stream *stream, struct problem *problem) {
    struct resp_answer answer = {0};
    const char *id = stream->bookmark.id;
    size_t asked = stream->at_once ? stream->at_once : AT_ONCE;
    size_t repeats = *id && !stream->is_past_giant && asked > 1;
    char start[sizeof stream->bookmark.id + 1];
    char count[24];
    SET_TEXT(start, "%s%s", *id && !repeats ? "(" : "", *id ? id : "-");
    SET_TEXT(count, "%zu", asked + repeats);
    enum stream_result result = STREAM_FAILED;
    if (redis_ask(stream->redis, stream->is_of_health,
                  NAMES("XRANGE", stream->key, start, "+", "COUNT", count), &answer, problem)) {
        result = take_all(stream, answer.reply, repeats, asked);
    } else if (answer.start_of_giant[0]) {
        result = make_do(stream, &answer, asked);
    }
    freeReplyObject(answer.reply);
    return result;
}
