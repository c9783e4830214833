/* The JSON tokenizer, in pieces whose size the first byte gives. Each token must lie in its piece,
 * after the one before it. */
#include "base/json.h"
#include "fuzz.h"

static void read_piece(struct json_reader *reader, struct slice piece) {
    const uint8_t *last_end = piece.data;
    struct buffer meant = {0};
    size_t tokens = 0;
    reader->rest = piece;
    for (struct json_token token; json_next(reader, &token);) {
        bool is_placed = token.text.data >= last_end &&
                         token.text.data + token.text.len <= piece.data + piece.len;
        if ((token.text.len && !is_placed) || ++tokens > piece.len) {
            abort();
        }
        last_end = token.text.len ? token.text.data + token.text.len : last_end;
        json_unescape(token.text, &meant);
    }
    buffer_free(&meant);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice text = slice_make(data, size);
    size_t choice = (size_t)(slice_at(text, 0) & 0xff);
    slice_take(&text, 1);
    json_string_at(text, &(struct json_token){0});
    struct json_reader reader = json_reader_of(NO_BYTES);
    reader.enters_strings = choice & 1;
    while (text.len) {
        read_piece(&reader, slice_take(&text, choice / 4 + 1));
        if (choice & 2) {
            json_gap(&reader);
        }
    }
    return 0;
}
