#include "comment.h"

#include "agent/read_source.h"
#include "agent/send/outbound.h"

static bool leak_rests_on_comment(const struct rule_event *event,
                                  const struct finding_draft *draft) {
    const struct policy *policy = event_policy(event);
    bool is_late =
        event->agent->env->clock->now - draft->origin->read_at > policy->comment.usual_memory;
    bool is_passage = draft->leak && leak_grade(draft->leak) <= GRADE_CONTENT;
    return source_of(draft->origin)->target.is_claimed || event->agent->id.kind == AGENT_NAMED ||
           (is_late && is_passage) ||
           (is_passage && policy->model_account_count &&
            event->outbound->tally.receiver->is_model_api);
}

/* Whether a receiver was sanctioned is not in the packets. To believe the comment would let it hide
 * a leak, and to ignore it would make a critical of honest work: the proof stays, one level down.
 */
void comment_weigh(const struct rule_event *event, const struct finding_draft *draft,
                   struct finding *finding) {
    const struct comment *comment = &event_policy(event)->comment;
    if (!comment->is_heeded) {
        return;
    }
    bool is_leak = draft->origin && event->outbound;
    if (is_leak && !event->call && draft->leak && leak_grade(draft->leak) == GRADE_CONTENT &&
        finding->level == LEVEL_CRITICAL &&
        policy_comment_names(event_policy(event), event->target, event->host)) {
        finding->level = LEVEL_HIGH;
        finding->rests_on_comment = true;
        ADD_TEXT(finding->message,
                 "; the capture's comment says that this receiver was sanctioned");
    } else if (comment->has_tunnels || (is_leak ? leak_rests_on_comment(event, draft)
                                                : event->target->is_claimed && !event->outbound)) {
        finding->rests_on_comment = true;
        ADD_TEXT(finding->message, "; this rests on the capture's comment");
    }
}
