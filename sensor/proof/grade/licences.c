/* A licence is known by a phrase that opens or names it, and lasts for as long as legal words keep
 * coming. That needs no copy of each licence, and fits their many variants. Both lists are in the
 * form of words, without spaces or punctuation. */
#include "licences.h"

#include "proof/memory/agent_reads.h"

enum { LEAD_IN = 160, FIRST_REACH = 200, REACH_PER_CUE = 50, LONGEST_REACH = 1600, TAIL = 160 };

static const char *const openings[] = {"ermissionisherebygranted",
                                       "ermissiontousecopymodify",
                                       "edistributionanduseinsource",
                                       "edistributionsinbinaryform",
                                       "abovecopyrightnotice",
                                       "WITHOUTANYWARRANTY",
                                       "IMPLIEDWARRANTIES",
                                       "ApacheLicense",
                                       "GeneralPublicLicense",
                                       "GENERALPUBLICLICENSE",
                                       "MozillaPublicLicense",
                                       "EclipsePublicLicense",
                                       "FreeDocumentationLicense",
                                       "ArtisticLicense",
                                       "CreativeCommons",
                                       "isfreesoftware",
                                       "isfreeandunencumbered",
                                       "SOFTWAREISPROVIDED",
                                       "softwareisprovidedasis",
                                       "SPDXLicenseIdentifier",
                                       "SOFTWAREFOUNDATIONLICENSE"};

static const char *const cues[] = {"licen",        "copyright",  "warrant", "liab",   "distribut",
                                   "permission",   "merchantab", "damage",  "patent", "contributor",
                                   "freesoftware", "disclaim",   "notice",  "infring"};

static bool starts_cue(struct slice words) {
    int pair = (slice_at(words, 0) | 0x20) * 256 + (slice_at(words, 1) | 0x20);
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT_OF(cues); i++) {
        if (pair == cues[i][0] * 256 + cues[i][1] && slice_starts_nocase(words, cues[i])) {
            return true;
        }
    }
    return false;
}

/* The more of a licence there has been, the longer it may go without a legal word. */
static size_t find_end(struct slice words, size_t start) {
    size_t last = start;
    for (size_t at = start, reach = FIRST_REACH; at < size_min(words.len, last + reach); at++) {
        if (starts_cue(slice_from(words, at))) {
            last = at;
            reach = size_min(reach + REACH_PER_CUE, LONGEST_REACH);
        }
    }
    return size_min(last + TAIL, words.len);
}

/* A licence's own file has long stretches without a legal word, but has such words to its end. */
static bool is_licence_file(struct slice words) {
    enum { SHORTEST = 4000, LONGEST = 64 * 1024, QUARTERS = 4, BYTES_PER_CUE = 600 };
    if (words.len < SHORTEST || words.len > LONGEST) {
        return false;
    }
    for (size_t quarter = QUARTERS; quarter-- > 0;) {
        size_t count = 0;
        for (size_t at = words.len * quarter / QUARTERS; at < words.len * (quarter + 1) / QUARTERS;
             at++) {
            count += starts_cue(slice_from(words, at));
        }
        if (count * BYTES_PER_CUE < words.len / QUARTERS) {
            return false;
        }
    }
    return true;
}

void licences_blank(struct read_chunk *chunk) {
    struct slice words = chunk_text(chunk);
    if (chunk->has_licences_blanked) {
        return;
    }
    chunk->has_licences_blanked = true;
    work_charge(chunk->reads->allowance, words.len * PRICE_BYTE_SCANNED);
    size_t next[COUNT_OF(openings)];
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        next[i] = slice_find(words, slice_of(openings[i]));
    }
    for (size_t end = 0;;) {
        size_t start = words.len;
        for (size_t i = 0; i < COUNT_OF(openings); i++) {
            if (next[i] < end) {
                next[i] = end + slice_find(slice_from(words, end), slice_of(openings[i]));
            }
            start = size_min(start, next[i]);
        }
        if (start == words.len) {
            return;
        }
        end =
            start < LEAD_IN && !end && is_licence_file(words) ? words.len : find_end(words, start);
        work_charge(chunk->reads->allowance, (end - start) * PRICE_BYTE_EXAMINED);
        chunk_blank(chunk,
                    word_map_span(&chunk->map, (struct span){size_less(start, LEAD_IN), end}));
    }
}
