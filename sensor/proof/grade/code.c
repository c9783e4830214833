#include "code.h"

#include "base/cpu.h"
#include "base/vector.h"

enum {
    /* Code has a sign for so many letters at most, and a file of it with its comments for the
     * second number. Prose has many times that. */
    LETTERS_IN_CODE = 14,
    LETTERS_IN_FILE = 24,
    LONG_LINE = 120,    /* programmers break their lines before this */
    NEARBY_LINES = 256, /* bytes on each side */
    SAME_FILE = 1536,
};

#define IS_BETWEEN(c, first, last) (((c) >= (first)) & ((c) <= (last)))

/* These take vectors of any width, of signed bytes. Signs are brackets, assignments and the joints
 * within names, but not those of HTML. */
#define IS_LETTER(c) (IS_BETWEEN((c) | 0x20, 'a', 'z') | IS_BETWEEN(c, '0', '9') | ((c) < 0))
#define IS_SIGN(last, c, next)                               \
    (IS_BETWEEN(c, '(', ')') | ((c) == '_') | ((c) == '#') | \
     (((c) == '=') & ((next) != '"') & ((next) != '\\')) |   \
     (IS_BETWEEN(last, 'a', 'z') &                           \
      (IS_BETWEEN(c, 'A', 'Z') | ((((c) == '.') | ((c) == ',')) & IS_BETWEEN(next, 'a', 'z')))))
/* Those of JSON and CSS count where they stand line by line, as in a schema; not in a record on one
 * line. */
#define IS_SIGN_OF_DATA(c, next)                                      \
    (((c) == '{') | ((c) == '}') | (((c) == '"') & ((next) == ':')) | \
     (((c) == '-') & ((next) == '>')) |                               \
     (((c) == ';') & (((next) == '\n') | ((next) == '\r') | ((next) == '\\'))))

struct census {
    size_t at, end; /* steps of sixteen bytes start between these */
    size_t letters, signs;
};

#ifdef WITH_AVX2
/* Two steps at a time. */
WITH_AVX2 static void count_avx2(const uint8_t *source, bool has_short_lines,
                                 struct census *census) {
    typedef int8_t wide_vector __attribute__((vector_size(32), aligned(1), may_alias));
    struct census sum = *census;
    for (; sum.at + sizeof(byte_vector) < sum.end; sum.at += sizeof(wide_vector)) {
        wide_vector last = *(const wide_vector *)(source + sum.at - 1);
        wide_vector c = *(const wide_vector *)(source + sum.at);
        wide_vector next = *(const wide_vector *)(source + sum.at + 1);
        wide_vector is_sign = IS_SIGN(last, c, next);
        if (has_short_lines) {
            is_sign |= IS_SIGN_OF_DATA(c, next);
        }
        sum.letters += __builtin_popcount(_mm256_movemask_epi8((__m256i)IS_LETTER(c)));
        sum.signs += __builtin_popcount(_mm256_movemask_epi8((__m256i)is_sign));
    }
    *census = sum;
}
#endif

static size_t letters_per_sign(struct slice source, struct span span, bool has_short_lines) {
    struct census sum = {size_max(span.start, 1),
                         size_min(span.end, size_less(source.len, sizeof(byte_vector)))};
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        count_avx2(source.data, has_short_lines, &sum);
    }
#endif
    for (; sum.at < sum.end; sum.at += sizeof(byte_vector)) {
        signed_vector last = (signed_vector)vector_at(source.data + sum.at - 1);
        signed_vector c = (signed_vector)vector_at(source.data + sum.at);
        signed_vector next = (signed_vector)vector_at(source.data + sum.at + 1);
        signed_vector is_sign = IS_SIGN(last, c, next);
        if (has_short_lines) {
            is_sign |= IS_SIGN_OF_DATA(c, next);
        }
        sum.letters += vector_count((byte_vector)IS_LETTER(c));
        sum.signs += vector_count((byte_vector)is_sign);
    }
    return sum.signs ? sum.letters / sum.signs : SIZE_MAX;
}

/* As it is written, or inside a string. */
static bool is_line_end(struct slice source, size_t at) {
    int c = slice_at(source, at);
    return c < 0 || c == '\n' || (c == 'n' && slice_at(source, at - 1) == '\\');
}

static size_t letters_per_sign_near(struct slice source, size_t at, size_t reach) {
    return letters_per_sign(source, (struct span){size_less(at, reach), at + reach}, true);
}

/* A line as long as a paragraph is judged by itself, and a shorter one with the lines near it. One
 * that is indented or marked as a comment, or has signs, also goes with the rest of its file. */
bool block_is_in_code(struct slice source, size_t block) {
    size_t middle = size_min(block * CODE_BLOCK + CODE_BLOCK / 2, source.len);
    struct span line = {middle, middle};
    while (middle - line.start < LONG_LINE && !is_line_end(source, line.start - 1)) {
        line.start--;
    }
    while (line.end - middle < LONG_LINE && !is_line_end(source, line.end)) {
        line.end++;
    }
    if (line.end - line.start >= LONG_LINE) {
        return letters_per_sign(source, line, false) < LETTERS_IN_CODE;
    }
    int first = slice_at(source, line.start);
    bool is_plain = (is_alnum(first) || first >= 0x80 || first == '<') &&
                    letters_per_sign(source, line, true) >= LETTERS_IN_FILE;
    return letters_per_sign_near(source, middle, NEARBY_LINES) < LETTERS_IN_CODE ||
           (!is_plain && letters_per_sign_near(source, size_max(middle, SAME_FILE), SAME_FILE) <
                             LETTERS_IN_FILE);
}
