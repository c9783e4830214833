#include "engine/usage_meter.h"
#include "unit.h"

TEST(only_much_use_is_heavy_however_early_it_comes) {
    static struct usage_meter meter;
    meter = (struct usage_meter){.window = 1000000};
    meter_add(&meter, 1, 100);
    assert_false(meter_is_heavy(&meter, 1));
    meter_add(&meter, 2, 50000);
    meter_add(&meter, 1, 5000);
    assert_true(meter_is_heavy(&meter, 2) && !meter_is_heavy(&meter, 1));
}
