/* Runs every TEST that is linked in, once with each width of vectors that the processor has. */
#include "unit.h"

enum { MOST_TESTS = 256 };

static struct CMUnitTest tests[MOST_TESTS];
static size_t count;

void add_test(const char *name, CMUnitTestFunction run) {
    if (count == MOST_TESTS) {
        abort();
    }
    tests[count++] = (struct CMUnitTest){name, run};
}

int main(void) {
    bool has_failed = count == 0;
    for (int vectors = (int)cpu_vectors; vectors >= VECTORS_PORTABLE; vectors--) {
        cpu_vectors = (enum vectors)vectors;
        has_failed |= _cmocka_run_group_tests("unit", tests, count, NULL, NULL) != 0;
    }
    return has_failed;
}
