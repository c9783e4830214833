#include "access.h"

#include "report/triggers.h"

void describe_access(const struct rule_event *event, const char *what, struct finding *finding) {
    const char *where = describe_start(event, finding);
    if (finding->method[0]) {
        ADD_TEXT(finding->message, " sent %s %s to", finding->method, finding->path);
    } else if (event->outcome == OUTCOME_FAILURE) {
        ADD_TEXT(finding->message, " tried in vain to connect to");
    } else if (finding->protocol[0]) {
        ADD_TEXT(finding->message, " spoke %s to", finding->protocol);
    } else {
        ADD_TEXT(finding->message, " connected to");
    }
    ADD_TEXT(finding->message, " %s %s", what, where);
    if (finding->domain[0] && !event->target->name) {
        ADD_TEXT(finding->message, " (%s)", finding->domain);
    }
    if (event->status) {
        ADD_TEXT(finding->message, ", which answered %d", event->status);
    }
    trigger_explain(event, finding);
    describe_allow(event, finding);
}
