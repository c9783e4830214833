/* Apart from hash_bytes(), since xxHash's header can be inlined or dispatched, but not both. */
#include "base/table.h"

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* picks the widest vectors at run time */
#else
#include <xxhash.h>
#endif

uint64_t hash_long_bytes(struct slice bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.len, seed);
}
