/* A window holds its marks in the order of their packets. That is not the order in which they come,
 * since a request waits for its reply and a connection for its name. */
#include "windows.h"

/* How long after its packet an event may come, and still find all that went before it. */
#define LATENESS (5 * SECOND)
/* For one agent in one correlation, so that neither can push out another. */
#define ACCOUNT_BYTES MIB
enum { MOST_MARKS = 16384, MOST_ORDERED_MARKS = 1024, SLICES_IN_SPAN = 32 };

struct account {
    struct table_node node;
    struct link link;
    struct windows *all;
    struct list stalest_windows;
    struct budget budget;
};

struct window {
    struct table_node node; /* its hash is the group */
    struct link link;
    struct timer timer;
    struct account *account;
    uint64_t correlation;
    enum correlation_type type;
    size_t percentile;
    struct buffer marks, witness; /* it has a witness if it is judged at its end */
};

static struct mark *marks_of(const struct window *window) {
    return (struct mark *)(void *)window->marks.data;
}

static size_t count_of(const struct window *window) {
    return window->marks.len / sizeof(struct mark);
}

static void window_free(struct window *window) {
    struct account *account = window->account;
    struct windows *all = account->all;
    timer_stop(&window->timer);
    table_remove(&all->windows, &window->node);
    list_remove(&account->stalest_windows, &window->link);
    buffer_free(&window->marks);
    buffer_free(&window->witness);
    budget_free(&account->budget, window, sizeof *window);
    if (!account->stalest_windows.first) {
        table_remove(&all->accounts, &account->node);
        list_remove(&all->stalest_accounts, &account->link);
        budget_refund(&account->budget, sizeof *account);
        free(account);
    }
}

static size_t sum_since(const struct window *window, int64_t time) {
    size_t sum = 0;
    for (size_t i = 0; i < count_of(window); i++) {
        sum += marks_of(window)[i].time >= time ? marks_of(window)[i].value : 0;
    }
    return sum;
}

static int by_value(const void *a, const void *b) {
    const struct mark *left = a;
    const struct mark *right = b;
    return (left->value > right->value) - (left->value < right->value);
}

/* What the condition is asked about, at the end. A percentile is by the nearest rank. */
static size_t final_figure(struct window *window) {
    size_t count = count_of(window);
    if (window->type == VALUE_PERCENTILE) {
        qsort(marks_of(window), count, sizeof(struct mark), by_value);
        return marks_of(window)[size_less((count * window->percentile + 99) / 100, 1)].value;
    }
    if (window->type == VALUE_SUM || window->type == VALUE_AVERAGE) {
        return sum_since(window, INT64_MIN) / (window->type == VALUE_SUM ? 1 : size_max(count, 1));
    }
    return count;
}

static void window_expire(struct timer *timer) {
    struct window *window = CONTAINER_OF(timer, struct window, timer);
    if (window->witness.len) {
        window->account->all->closed(&(struct sigma_closed_window){
            window->correlation, window->node.hash, final_figure(window), window->witness.data});
    }
    window_free(window);
}

static struct timer_queue *queue_of(struct windows *all, int64_t duration) {
    for (size_t i = 0; i < all->queue_count; i++) {
        if (all->queues[i]->duration == duration) {
            return all->queues[i];
        }
    }
    struct timer_queue *queue = *ARRAY_ADD(all->queues, all->queue_count) = allocate(sizeof *queue);
    timer_queue_init(queue, all->clock, duration, window_expire);
    return queue;
}

static struct account *account_of(struct windows *all, uint64_t key) {
    struct table_node *node = table_find(&all->accounts, key);
    if (node) {
        return CONTAINER_OF(node, struct account, node);
    }
    struct account *account = allocate(sizeof *account);
    account->all = all;
    account->budget.total = &all->bytes;
    budget_charge(&account->budget, sizeof *account);
    table_insert(&all->accounts, &account->node, key);
    return account;
}

static struct window *window_new(struct matching *matching, const struct correlation *correlation,
                                 uint64_t group) {
    struct windows *all = matching->windows;
    struct account *account =
        account_of(all, HASH_OBJECT(correlation->fingerprint, matching->fields->event->agent));
    struct window *window = budget_allocate(&account->budget, sizeof *window);
    window->account = account;
    window->correlation = correlation->fingerprint;
    window->type = correlation->type;
    window->percentile = correlation->percentile;
    window->marks.budget = window->witness.budget = &account->budget;
    table_insert(&all->windows, &window->node, group);
    if (correlation->is_judged_at_end) {
        matching->listener->remember(matching->listener->context, &window->witness);
        timer_start(&window->timer, queue_of(all, correlation->span));
    }
    return window;
}

static void move_to_back(struct list *list, struct link *link) {
    list_remove(list, link);
    list_append(list, link);
}

static struct window *stalest_window(const struct account *account) {
    return CONTAINER_OF(account->stalest_windows.first, struct window, link);
}

static void keep_within_caps(struct window *used) {
    struct account *account = used->account;
    struct windows *all = account->all;
    move_to_back(&account->stalest_windows, &used->link);
    move_to_back(&all->stalest_accounts, &account->link);
    while (account->budget.used > ACCOUNT_BYTES || all->bytes > all->most_bytes) {
        struct window *stalest =
            stalest_window(account->budget.used > ACCOUNT_BYTES
                               ? account
                               : CONTAINER_OF(all->stalest_accounts.first, struct account, link));
        if (stalest == used) {
            return;
        }
        all->counters->limit_correlations++;
        window_free(stalest);
    }
}

static void remove_marks(struct window *window, size_t first, size_t count) {
    struct mark *marks = marks_of(window);
    if (count) {
        memmove(marks + first, marks + first + count,
                (count_of(window) - first - count) * sizeof *marks);
        window->marks.len -= count * sizeof *marks;
    }
}

/* Returns its place. */
static size_t insert_mark(struct window *window, struct mark mark) {
    size_t at = count_of(window);
    buffer_add(&window->marks, slice_make(&mark, sizeof mark));
    struct mark *marks = marks_of(window);
    for (; at > 0 && marks[at - 1].time > mark.time; at--) {
        marks[at] = marks[at - 1];
    }
    marks[at] = mark;
    return at;
}

static void forget_before(struct window *window, int64_t time) {
    size_t old = 0;
    while (old < count_of(window) && marks_of(window)[old].time < time) {
        old++;
    }
    remove_marks(window, 0, old);
}

/* A value has one mark, for the last time that it was seen. */
static void add_distinct(struct window *window, struct mark mark) {
    for (size_t i = 0; i < count_of(window); i++) {
        if (marks_of(window)[i].value == mark.value) {
            mark.time = marks_of(window)[i].time > mark.time ? marks_of(window)[i].time : mark.time;
            remove_marks(window, i, 1);
            break;
        }
    }
    insert_mark(window, mark);
}

/* Of three quick events that fit the same single step, the middle one adds nothing to an order. */
static void add_step(struct window *window, struct mark mark, int64_t span) {
    size_t at = insert_mark(window, mark);
    const struct mark *marks = marks_of(window);
    if (at >= 2 && !(mark.value & (mark.value - 1)) && marks[at - 1].value == mark.value &&
        marks[at - 2].value == mark.value &&
        mark.time - marks[at - 2].time < span / SLICES_IN_SPAN) {
        remove_marks(window, at - 1, 1);
    }
}

static bool has_count(const struct window *window, const struct correlation *correlation) {
    const struct mark *marks = marks_of(window);
    for (size_t end = correlation->least; end <= count_of(window); end++) {
        if (marks[end - 1].time - marks[end - correlation->least].time <= correlation->span) {
            return true;
        }
    }
    return false;
}

static bool has_order(const struct window *window, const struct correlation *correlation) {
    int64_t starts[MOST_STEPS] = {
        0}; /* the latest start of a sequence that has reached each step */
    uint64_t reached = 0;
    size_t last = correlation->step_count - 1;
    for (size_t i = 0; i < count_of(window); i++) {
        const struct mark *mark = &marks_of(window)[i];
        uint64_t steps = mark->value & (reached << 1 | 1);
        reached |= steps;
        while (steps) { /* from the last back, so that one event takes a sequence one step on */
            size_t step = 63 - (size_t)__builtin_clzll(steps);
            steps ^= (uint64_t)1 << step;
            starts[step] = step ? starts[step - 1] : mark->time;
            if (step == last && mark->time - starts[step] <= correlation->span) {
                return true;
            }
        }
    }
    return false;
}

static void add_mark(struct window *window, const struct correlation *correlation,
                     struct mark mark) {
    size_t most = correlation->type == TEMPORAL_ORDERED ? MOST_ORDERED_MARKS : MOST_MARKS;
    if (correlation->type == EVENT_COUNT || correlation_measures(correlation)) {
        insert_mark(window, mark);
    } else if (correlation->type == TEMPORAL_ORDERED) {
        add_step(window, mark, correlation->span);
    } else {
        add_distinct(window, mark);
    }
    if (count_of(window) == most) { /* a flood pushes out neither the start nor the latest */
        window->account->all->counters->limit_correlations++;
        if (correlation->type == VALUE_SUM) {
            marks_of(window)[most / 2 + 1].value += marks_of(window)[most / 2].value;
        }
        remove_marks(window, most / 2, 1);
    }
}

bool windows_add(struct matching *matching, const struct correlation *correlation, uint64_t group,
                 struct mark mark) {
    struct table_node *node = table_find(&matching->windows->windows, group);
    struct window *window =
        node ? CONTAINER_OF(node, struct window, node) : window_new(matching, correlation, group);
    bool is_complete = false;
    if (!correlation->is_judged_at_end) {
        forget_before(window, mark.time - correlation->span - LATENESS);
        add_mark(window, correlation, mark);
        matching->marks_read += count_of(window);
        matching->sum =
            correlation->type == VALUE_SUM ? sum_since(window, mark.time - correlation->span) : 0;
        is_complete = correlation->type == VALUE_SUM
                          ? matching->sum >= correlation->least
                          : (correlation->type == TEMPORAL_ORDERED ? has_order : has_count)(
                                window, correlation);
        timer_start(&window->timer, queue_of(matching->windows, correlation->span + LATENESS));
    } else if (correlation_measures(correlation) ||
               count_of(window) <= size_min(correlation->most, MOST_COUNTED)) {
        add_mark(window, correlation, mark);
        matching->marks_read += count_of(window);
    }
    keep_within_caps(window);
    if (is_complete) {
        window_free(window);
    }
    return is_complete;
}

static void queue_free(struct timer_queue *queue) {
    struct timer_queue **place = &queue->clock->queues;
    LIST_EACH (link, &queue->timers) {
        window_free(CONTAINER_OF(link, struct window, timer.link));
    }
    while (*place != queue) {
        place = &(*place)->next;
    }
    *place = queue->next;
    free(queue);
}

void windows_free(struct windows *windows) {
    for (size_t i = 0; i < windows->queue_count; i++) {
        queue_free(windows->queues[i]);
    }
    free(windows->queues);
    table_free(&windows->windows);
    table_free(&windows->accounts);
}
