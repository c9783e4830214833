/* The readers of records. Each value must lie in the text, and after the one before it. */
#include "fuzz.h"
#include "scan/values/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice text = slice_make(data, size);
    struct buffer decoded = {0};
    size_t last_end = 0;
    text_has_records(text);
    for (struct value value = {{0}}; value_next(text, 1, &value); last_end = value.span.end) {
        if (value.span.end <= last_end || value.span.end > size ||
            value.span.start >= value.span.end) {
            abort();
        }
        value_is_field(text, value.span);
    }
    base64_fields_decode(text, &decoded);
    buffer_free(&decoded);
    return 0;
}
