/* What a console says of itself. It has no traffic, so none of a sensor's counters. */
#include <inttypes.h>

#include "snapshot.h"

void find_console_problems(const struct console_figures *console, struct strings *problems) {
    if (console->trouble.text[0]) {
        say(problems, "no findings come in: %s", console->trouble.text);
    }
}

void find_console_warnings(const struct console_figures *console, struct strings *warnings) {
    if (console->gaps) {
        say(warnings, "%s", console->latest_gap.text);
    }
    if (console->rejected) {
        say(warnings, "%" PRIu64 " entries in Redis could not be read. The latest: %s",
            console->rejected, console->latest_rejection.text);
    }
    if (console->sensors.silent) {
        say(warnings,
            "%" PRIu64 " of %" PRIu64 " sensors are silent, so what their agents do is not known",
            console->sensors.silent, console->sensors.known);
    }
    if (console->sensors.unhealthy) {
        say(warnings, "%" PRIu64 " of %" PRIu64 " sensors say that they are unhealthy",
            console->sensors.unhealthy, console->sensors.known);
    }
}

void visit_console_figures(const struct console_figures *console, figure_visitor *visit,
                           void *context) {
    visit(context, "findings_total", "findings read from the stream", console->findings);
    visit(context, "rejected_total", "entries that could not be read", console->rejected);
    visit(context, "gaps_total", "times that entries were gone before they were read",
          console->gaps);
    visit(context, "sensors", "sensors that are known", console->sensors.known);
    visit(context, "silent_sensors", "sensors that do not announce their health",
          console->sensors.silent);
    visit(context, "unhealthy_sensors", "sensors that announce a problem",
          console->sensors.unhealthy);
}
