#include "access.h"

#include "detect/triggers.h"

void describe_access(const struct scene *scene, const char *what, struct finding *finding) {
    const char *where = describe_start(scene, finding);
    if (finding->method[0]) {
        ADD_TEXT(finding->message, " sent %s %s to", finding->method, finding->path);
    } else if (scene->outcome == OUTCOME_FAILURE) {
        ADD_TEXT(finding->message, " tried in vain to connect to");
    } else if (finding->protocol[0]) {
        ADD_TEXT(finding->message, " spoke %s to", finding->protocol);
    } else {
        ADD_TEXT(finding->message, " connected to");
    }
    ADD_TEXT(finding->message, " %s %s", what, where);
    if (finding->domain[0] && !scene->target->name) {
        ADD_TEXT(finding->message, " (%s)", finding->domain);
    }
    if (scene->status) {
        ADD_TEXT(finding->message, ", which answered %d", scene->status);
    }
    trigger_explain(scene, finding);
    describe_allow(scene, finding);
}
