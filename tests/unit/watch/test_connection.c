#include "unit.h"
#include "watch/watcher.h"

static void write_down(void *text, const struct finding *finding) {
    buffer_printf(text, "%s ", finding->rule->id);
}

static void converse(struct watcher *watcher, struct endpoint server, const char *asked,
                     const char *answer) {
    size_t held = 0;
    struct budget budget = {.total = &held};
    struct connection *connection = connection_open(
        watcher, &(struct ends){{IPV4(10, 20, 0, 1), 50000}, server}, &(struct parties){0},
        (struct ownership){.source = true}, OPENED_BY_HANDSHAKE, (struct stamp){0}, &budget);
    connection_data(connection, CLIENT, slice_of(asked), &(struct position){0});
    connection_data(connection, SERVER, slice_of(answer), &(struct position){.acked = INT64_MAX});
    connection_close(connection);
    assert_int_equal(held, 0);
}

TEST(a_read_on_one_protocol_is_proved_on_another) {
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct clock clock = {.now = SECOND};
    struct buffer text = {0};
    struct watcher watcher;
    struct ruleset *ruleset = ruleset_new();
    watcher_init(&watcher,
                 &(struct watcher_setup){&limits, {write_down, .context = &text}, .seed = 7},
                 ruleset, &clock, &counters);
    converse(&watcher, (struct endpoint){IPV4(10, 0, 0, 1), 80}, "GET / HTTP/1.1\r\n\r\n",
             "HTTP/1.1 200 OK\r\n\r\npassword=q8ZrT3vXw1Lp");
    converse(&watcher, (struct endpoint){IPV4(203, 0, 113, 1), 9}, "> q8ZrT3vXw1Lp\n", "ok\n");
    assert_string_equal(buffer_string(&text), "internal-access exfil-chain ");
    watcher_finish(&watcher);
    ruleset_release(ruleset);
    buffer_free(&text);
}
