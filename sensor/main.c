
#include <stdio.h>

#include "console.h"
#include "doctor.h"
#include "inspect.h"
#include "sensor.h"
#include "system/privilege.h"
#include "system/signals.h"

/* Copies the arguments, and blots out a URL's credentials, and all of a webhook's, in those that
 * the process list shows. */
static struct strings take_arguments(int argc, char **argv) {
    struct strings copies = {0};
    for (int i = 0; i < argc; i++) {
        *ARRAY_ADD(copies.items, copies.count) = string_copy(slice_of(argv[i]));
        char *scheme_end = strstr(argv[i], "://");
        bool is_web = strcasestr(argv[i], "http://") || strcasestr(argv[i], "https://");
        char *end = is_web ? argv[i] + strlen(argv[i]) : strrchr(argv[i], '@');
        if (scheme_end && end && end > scheme_end) {
            memset(scheme_end + strlen("://"), '*', (size_t)(end - scheme_end) - strlen("://"));
        }
    }
    return copies;
}

/* Read by jemalloc. Buffers of some kilobytes come and go with every message, so freed pages are
 * kept for reuse, and a thread's cache takes such buffers too, and is seldom trimmed. What is
 * remembered is looked up all over the heap, which huge pages make faster. */
__attribute__((visibility("default"), used)) const char *malloc_conf =
    "dirty_decay_ms:-1,tcache_max:65536,tcache_gc_incr_bytes:1048576,thp:always";

/* jemalloc's; a sanitizer's allocator has none. */
__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_size, void *value,
                                  size_t size);

/* A console's buffers have ever new sizes, so the pages that it frees would pile up. */
static enum exit_status run_console(const struct settings *settings, struct problem *problem) {
    ssize_t milliseconds = 1000;
    if (mallctl) {
        mallctl("arenas.dirty_decay_ms", NULL, NULL, &milliseconds, sizeof milliseconds);
        mallctl("arena.0.dirty_decay_ms", NULL, NULL, &milliseconds, sizeof milliseconds);
    }
    return console_run(settings, problem) ? EXIT_DONE : EXIT_BAD_INPUT;
}

static enum exit_status run(const struct settings *settings, const struct strings *arguments,
                            struct problem *problem) {
    struct sensor sensor = {settings, (int)arguments->count, arguments->items};
    enum exit_status status = EXIT_BAD_INPUT;

    signals_install();
    if (sensor_start(&sensor, problem)) {
        problem->text[0] = '\0';
        status = sensor_run(&sensor);
    } else if (stop_requested()) { /* while a pipe had yet to say anything */
        problem->text[0] = '\0';
        status = EXIT_DONE;
    }
    sensor_free(&sensor);
    return status;
}

static enum exit_status act(const struct settings *settings, const struct strings *arguments,
                            struct problem *problem) {
    switch (settings->action) {
    case ACTION_HELP:
        fputs(settings_help, stdout);
        return EXIT_DONE;
    case ACTION_VERSION:
        puts("egret " EGRET_VERSION);
        return EXIT_DONE;
    case ACTION_LIST_RULES:
        list_rules(settings->ruleset);
        return EXIT_DONE;
    case ACTION_DOCTOR:
        return doctor_run(settings);
    case ACTION_CHECK:
        return check_config(settings, problem) ? EXIT_DONE : EXIT_BAD_INPUT;
    default:
        return settings->is_console ? run_console(settings, problem)
                                    : run(settings, arguments, problem);
    }
}

int main(int argc, char **argv) {
    struct strings arguments = take_arguments(argc, argv);
    struct settings settings;
    struct problem problem = {""};
    privilege_hide_memory();
    bool is_loaded = settings_load(&settings, argc, arguments.items, &problem);
    enum exit_status status = is_loaded ? act(&settings, &arguments, &problem) : EXIT_BAD_INPUT;
    if (status == EXIT_BAD_INPUT && problem.text[0]) {
        log_note("%s", problem.text);
    }
    settings_free(&settings);
    strings_free(&arguments);
    return (int)status;
}
