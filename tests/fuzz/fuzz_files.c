/* The unpackers of files that are read, and the character sets and colours of their text. */
#include "fuzz.h"
#include "scan/decode/peel.h"
#include "scan/plain_text.h"

static void look_at(void *context, const struct layer *layer) {
    struct buffer plain = {0};
    char charset[CHARSET_SIZE] = "";
    (void)context;
    charset_find(layer->bytes, charset);
    colours_remove(layer->bytes, &plain);
    if (plain.len > layer->bytes.len) {
        abort();
    }
    buffer_free(&plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct peeler peeler = {0};
    struct allowance allowance = {.earned = 20000000};
    struct peel_bounds bounds = {
        .shortest = SHORTEST_PROOF, .inflation = MIB, .allowance = &allowance, .is_file = true};
    peel(&peeler, slice_make(data, size), bounds, (struct peel_visitor){look_at});
    peeler_free(&peeler);
    return 0;
}
