/* A finding as a Detection Finding of the Open Cybersecurity Schema Framework. */
#include "base/timer.h"
#include "ecs.h"

enum { CATEGORY_FINDINGS = 2, CLASS_DETECTION_FINDING = 2004, ACTIVITY_CREATE = 1 };

void ocsf_finding(struct buffer *out, const struct finding *finding,
                  const struct observer *observer) {
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_number_always(&json, "time", (uint64_t)(finding->stamp.time / (SECOND / 1000)));
    json_text(&json, "message", finding->message);
    json_number(&json, "category_uid", CATEGORY_FINDINGS);
    json_number(&json, "class_uid", CLASS_DETECTION_FINDING);
    json_number(&json, "activity_id", ACTIVITY_CREATE);
    json_number(&json, "type_uid", CLASS_DETECTION_FINDING * 100 + ACTIVITY_CREATE);
    json_number(&json, "severity_id", finding->level + 2);
    json_object(&json, "metadata");
    json_text(&json, "version", "1.3.0");
    json_text(&json, "uid", finding->id);
    json_object(&json, "product");
    json_text(&json, "name", "egret");
    json_text(&json, "vendor_name", "egret");
    json_close(&json);
    json_close(&json);
    json_object(&json, "finding_info");
    json_text(&json, "uid", finding->id);
    json_text(&json, "title", finding->rule->name);
    json_close(&json);
    json_object(&json, "unmapped");
    ecs_own_fields(&json, finding, observer);
    json_close(&json);
    json_close(&json);
}
