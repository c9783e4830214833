/* Runs every TEST that is linked in. */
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
    return count == 0 || _cmocka_run_group_tests("unit", tests, count, NULL, NULL) != 0;
}
