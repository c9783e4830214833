#include "status/access.h"
#include "unit.h"

TEST(a_token_counts_only_whole) {
    assert_true(authorization_has_token(SLICE("Bearer abc"), "abc"));
    assert_true(authorization_has_token(SLICE("Basic dTphYmM="), "abc"));
    assert_false(authorization_has_token(SLICE("Bearer ab"), "abc"));
    assert_false(authorization_has_token(SLICE("Bearer abcd"), "abc"));
}
