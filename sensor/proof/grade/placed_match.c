#include "placed_match.h"

struct placed_match match_place(const struct match *match, const struct layer *layer,
                                const struct word_map *map, struct slice searched) {
    struct span in_chunk = {match->chunk_at, match->chunk_at + match->len};
    struct span in_words = {match->text_at, match->text_at + match->len};
    return (struct placed_match){match->chunk,
                                 layer,
                                 match_bytes(match),
                                 in_chunk,
                                 in_words,
                                 searched,
                                 word_map_span(&match->chunk->map, in_chunk),
                                 word_map_span(map, in_words)};
}

struct span match_body_span(const struct placed_match *match) {
    enum { MOST_ADDED = 256 };
    struct slice read = match->chunk->map.source;
    struct slice sent = match->layer->bytes;
    struct span span = match->in_read;
    for (size_t n = 1; n < MOST_ADDED && span.start &&
                       read.data[span.start - 1] == slice_at(sent, match->in_layer.start - n);
         n++) {
        span.start--;
    }
    for (size_t n = 0; n < MOST_ADDED && span.end < read.len &&
                       read.data[span.end] == slice_at(sent, match->in_layer.end + n);
         n++) {
        span.end++;
    }
    return (struct span){match->chunk->body_offset + span.start,
                         match->chunk->body_offset + span.end};
}

bool match_is_disguised(const struct placed_match *match) {
    const struct encodings *encodings = &match->layer->encodings;
    for (size_t i = 0; i < encodings->count; i++) {
        if (!encoding_is_escape(encodings->list[i])) {
            return true;
        }
    }
    return false;
}
