/* From a capture file to rendered findings, with small limits so that they are reached. */
#include "engine/engine.h"
#include "fuzz.h"
#include "output/render.h"

static const struct strings no_sources;
static const struct observer observer = {"fuzz", &no_sources, false};

static void on_finding(void *out, const struct finding *finding) {
    ecs_finding(out, finding, &observer);
    text_finding(out, finding, true);
}

static void on_transaction(void *out, const struct transaction *transaction) {
    ecs_transaction(out, transaction, &observer);
    text_transaction(out, transaction);
}

static void on_visit(void *out, const struct visit *visit) {
    buffer_add_text(out, visit->name);
}

static void analyse(void *engine, const struct frame *frame) {
    engine_frame(engine, frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct limits limits = limits_default();
    struct ruleset *ruleset = ruleset_new();
    struct buffer out = {0};
    struct counters counters;
    struct gauges gauges;
    limits.flows = limits.agents = limits.folds = limits.names = 3;
    limits.proof_bytes = limits.trigger_bytes = limits.flow_reassembly_bytes = 4 * KIB;
    limits.reassembly_bytes = 64 * KIB;
    ruleset->policy->discovers_agents = size % 8 == 0;
    struct engine *engine =
        engine_new(&(struct engine_setup){{&limits,
                                           {on_finding, on_transaction, on_visit, &out},
                                           NULL,
                                           LOG_HTTP | LOG_DNS | LOG_TLS | LOG_FLOW,
                                           0x1234567887654321},
                                          1},
                   ruleset);
    read_as_capture(slice_make(data, size), analyse, engine);
    engine_finish(engine);
    engine_figures(engine, &counters, &gauges);
    if (gauges.flows || gauges.agents || gauges.reassembly_bytes || gauges.proof_bytes) {
        abort();
    }
    engine_free(engine);
    ruleset_release(ruleset);
    buffer_free(&out);
    return 0;
}
