#include "events.h"

#include "base/json_value.h"
#include "scan/decode/peel.h"

/* Two lengths and their checksum stand before a frame's headers, and a checksum behind it all. */
enum { PRELUDE_SIZE = 12, CHECKSUM_SIZE = 4 };

struct event_splitter event_splitter_of(struct budget *budget) {
    struct buffer empty = {.budget = budget, .secret = true};
    return (struct event_splitter){.held = empty, .data = empty};
}

static void keep(struct event_splitter *events, struct buffer *kept, struct slice bytes) {
    bool was_full = kept->len == LONGEST_EVENT;
    buffer_fill(kept, &bytes, LONGEST_EVENT);
    events->cuts += bytes.len && !was_full;
}

static void take_value(struct slice text, event_handler *take, void *context) {
    struct json_token value = json_value_of(text);
    if (value.kind == JSON_OBJECT) {
        take(context, value.text);
    }
    JSON_EACH (item, value.kind == JSON_ARRAY ? value : JSON_NOTHING) {
        take(context, item.value.text);
    }
}

static bool is_whole_object(struct slice line) {
    return slice_at(line, 0) == '{' && slice_at(line, line.len - 1) == '}';
}

static void take_line(struct event_splitter *events, struct slice line, event_handler *take,
                      void *context) {
    bool is_data = slice_starts(line, "data:");
    line = slice_trim(slice_from(line, is_data ? strlen("data:") : 0));
    if (!events->data.len && is_whole_object(line)) {
        take(context, line);
    } else if (is_data) {
        keep(events, &events->data, line);
    } else if (!line.len && events->data.len) {
        take_value(buffer_slice(&events->data), take, context);
        buffer_wipe(&events->data);
    } else if (is_one_of(slice_at(line, 0), "{[")) {
        events->framing = FRAMING_WHOLE;
        keep(events, &events->data, line);
    }
}

static void add_lines(struct event_splitter *events, struct slice *bytes, event_handler *take,
                      void *context) {
    struct slice line = slice_take(bytes, slice_find_byte(*bytes, '\n'));
    if (!slice_take(bytes, 1).len) {
        keep(events, &events->held, line);
    } else if (events->held.len) {
        keep(events, &events->held, line);
        take_line(events, buffer_slice(&events->held), take, context);
        buffer_wipe(&events->held);
    } else {
        take_line(events, line, take, context);
    }
}

/* InvokeModel wraps each of the model's own events in base64. */
static void take_frame(struct event_splitter *events, struct slice payload, event_handler *take,
                       void *context) {
    base64_decode(json_find(json_value_of(payload), "bytes").text, &events->data);
    take_value(events->data.len ? buffer_slice(&events->data) : payload, take, context);
    buffer_wipe(&events->data);
}

static void add_frames(struct event_splitter *events, struct slice *bytes, event_handler *take,
                       void *context) {
    if (events->held.len < PRELUDE_SIZE && !buffer_fill(&events->held, bytes, PRELUDE_SIZE)) {
        return;
    }
    struct reader r = reader_of(buffer_slice(&events->held));
    size_t len = read_be32(&r);
    size_t start = PRELUDE_SIZE + (size_t)read_be32(&r);
    if (len > LONGEST_EVENT || start + CHECKSUM_SIZE > len) {
        events->cuts++;
        events->framing = FRAMING_LINES;
    } else if (buffer_fill(&events->held, bytes, len)) {
        take_frame(events, slice_range(buffer_slice(&events->held), start, len - CHECKSUM_SIZE),
                   take, context);
        buffer_wipe(&events->held);
    }
}

void events_add(struct event_splitter *events, struct slice bytes, event_handler *take,
                void *context) {
    if (events->framing == FRAMING_UNKNOWN && bytes.len) {
        events->framing = bytes.data[0] ? FRAMING_LINES : FRAMING_BINARY;
    }
    while (bytes.len) {
        if (events->framing == FRAMING_LINES) {
            add_lines(events, &bytes, take, context);
        } else if (events->framing == FRAMING_BINARY) {
            add_frames(events, &bytes, take, context);
        } else {
            keep(events, &events->data, slice_take(&bytes, bytes.len));
        }
    }
}

void events_end(struct event_splitter *events, event_handler *take, void *context) {
    if (events->framing == FRAMING_LINES) {
        take_line(events, buffer_slice(&events->held), take, context);
    }
    take_value(buffer_slice(&events->data), take, context);
    buffer_free(&events->held);
    buffer_free(&events->data);
    events->framing = FRAMING_UNKNOWN;
}
