#include "capture/filter.h"
#include "unit.h"

TEST(a_filter_fits_itself_to_each_link_type) {
    enum { ETHERNET = 1, RAW_IP = 101 };
    static const uint8_t frame[34] = {[12] = 0x08, [14] = 0x45, [23] = TRANSPORT_UDP};
    struct problem problem;
    struct filter *filter = filter_new("udp", &problem);
    struct slice bytes = slice_make(frame, sizeof frame);
    assert_int_equal(filter_apply(filter, &(struct frame){bytes, 34, ETHERNET}, &problem),
                     FILTER_PASS);
    assert_int_equal(filter_apply(filter, &(struct frame){bytes, 34, RAW_IP}, &problem),
                     FILTER_DROP);
    assert_int_equal(
        filter_apply(filter, &(struct frame){slice_from(bytes, 14), 20, RAW_IP}, &problem),
        FILTER_PASS);
    filter_free(filter);
}
