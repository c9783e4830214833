#include "timekeeper.h"

/* Time that moves further than this is a pause or a new timeline, not reordering. */
#define CLOCK_STEP (60 * SECOND)
/* Longer than any timer; the bound keeps forged times from overflowing the clock. */
#define LONGEST_JUMP (2 * DAY)
#define LATEST (INT64_MAX / 4)

void timekeeper_move(struct timekeeper *keeper, int64_t time) {
    int64_t step = time - keeper->latest_time;
    if (step > 0 && keeper->now < LATEST) {
        keeper->now += step < LONGEST_JUMP ? step : LONGEST_JUMP;
    }
    keeper->counters->clock_steps += step < -CLOCK_STEP;
    if (step > 0 || step < -CLOCK_STEP) {
        keeper->latest_time = time;
    }
}

static bool jumps(const struct timekeeper *keeper, int64_t time) {
    int64_t step = time - keeper->latest_time;
    return keeper->latest_time && (step > CLOCK_STEP || step < -CLOCK_STEP);
}

/* Whether a later frame carries on as if the first that waits had not jumped. */
static bool first_is_outlier(const struct timekeeper *keeper) {
    int64_t first = keeper->held[0].stamp.time;
    for (size_t i = 1; i < keeper->held_count; i++) {
        int64_t time = keeper->held[i].stamp.time;
        if (time >= keeper->latest_time - CLOCK_STEP &&
            (first < keeper->latest_time || time < first - CLOCK_STEP)) {
            return true;
        }
    }
    return false;
}

static void use_held(struct timekeeper *keeper, size_t most_left) {
    while (keeper->held_count) {
        struct frame frame = keeper->held[0];
        bool has_jumped = jumps(keeper, frame.stamp.time);
        if (has_jumped && first_is_outlier(keeper)) {
            keeper->counters->clock_outliers++;
            frame.stamp.time = keeper->latest_time;
        } else if (has_jumped && keeper->held_count <= most_left) {
            return;
        }
        memmove(keeper->held, keeper->held + 1, --keeper->held_count * sizeof frame);
        timekeeper_move(keeper, frame.stamp.time);
        keeper->use(keeper->context, &frame);
        free((void *)frame.bytes.data);
    }
}

void timekeeper_frame(struct timekeeper *keeper, const struct frame *frame) {
    if (!keeper->held_count && !jumps(keeper, frame->stamp.time)) {
        timekeeper_move(keeper, frame->stamp.time);
        keeper->use(keeper->context, frame);
        return;
    }
    struct frame *copy = &keeper->held[keeper->held_count++];
    *copy = *frame;
    copy->bytes.data = memcpy(allocate(frame->bytes.len + 1), frame->bytes.data, frame->bytes.len);
    copy->is_lent = false;
    use_held(keeper, MOST_HELD_FRAMES - 1);
}

void timekeeper_release(struct timekeeper *keeper) {
    use_held(keeper, 0);
}
