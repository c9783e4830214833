/* The caps on what traffic can make egret hold: the `limits` section of the configuration. */
#pragma once

#include "base/bytes.h"

/* name, default, minimum, maximum, whether the analysis threads divide it among them */
#define EGRET_LIMITS(X)                                           \
    X(flows, 262144, 16, 1 << 28, true)                           \
    X(flow_idle_seconds, 600, 1, 86400, false)                    \
    X(reassembly_bytes, 64 * MIB, MIB, 65536 * MIB, true)         \
    X(flow_reassembly_bytes, 4 * MIB, 4 * KIB, 1024 * MIB, false) \
    X(fragment_bytes, 8 * MIB, 256 * KIB, 4096 * MIB, false)      \
    X(tunnel_depth, 4, 0, 16, false)                              \
    X(header_bytes, 128 * KIB, KIB, 16 * MIB, false)              \
    X(pipelined_requests, 256, 1, 65536, false)                   \
    X(http2_streams, 256, 1, 4096, false)                         \
    X(body_bytes, MIB, KIB, 16 * MIB, false)                      \
    X(decompression_ratio, 1100, 2, 1000000, false)               \
    X(work_per_byte, 350, 50, 1000000, false)                     \
    X(work_credit, 100000000, 1000000, 100000000000, false)       \
    X(decoder_bytes, 24 * MIB, MIB, 4096 * MIB, false)            \
    X(inflation_bytes, 16 * MIB, MIB, 4096 * MIB, true)           \
    X(queue_bytes, 64 * MIB, 4 * MIB, 65536 * MIB, true)          \
    X(agents, 32768, 16, 1 << 24, true)                           \
    X(names, 131072, 64, 1 << 26, true)                           \
    X(folds, 8192, 16, 1 << 24, true)                             \
    X(proof_bytes, 128 * MIB, 64 * KIB, 262144 * MIB, true)       \
    X(agent_proof_bytes, 32 * MIB, 64 * KIB, 192 * MIB, false)    \
    X(proof_seconds, 900, 1, 86400, false)                        \
    X(credential_seconds, 86400, 1, 604800, false)                \
    X(tls_secrets, 262144, 16, 1 << 26, false)                    \
    X(tls_secret_seconds, 3600, 1, 604800, false)                 \
    X(tls_wait_milliseconds, 3000, 0, 20000, false)               \
    X(conversation_bytes, 64 * MIB, MIB, 65536 * MIB, true)       \
    X(trigger_bytes, 64 * MIB, 256 * KIB, 65536 * MIB, true)      \
    X(output_bytes, 16 * MIB, 64 * KIB, 4096 * MIB, false)

struct limits {
#define X(name, usual, least, most, divided) size_t name;
    EGRET_LIMITS(X)
#undef X
};

static inline struct limits limits_default(void) {
#define X(name, usual, least, most, divided) .name = (usual),
    return (struct limits){EGRET_LIMITS(X)};
#undef X
}
