#include "unit.h"

#define SUITES(X)   \
    X(test_base)    \
    X(test_packet)  \
    X(test_tcp)     \
    X(test_session) \
    X(test_url) X(test_decode) X(test_words) X(test_proof) X(test_detect) X(test_output)

#define X(name) int name(void);
SUITES(X)
#undef X

int main(int argc, char **argv) {
#define X(name)                                     \
    if (argc == 2 && strcmp(argv[1], #name) == 0) { \
        return name();                              \
    }
    SUITES(X)
#undef X
    return 2;
}
