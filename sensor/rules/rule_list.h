/* The built-in rules. A rule is a file in this folder that defines rule_NAME, and a row here. Rules
 * see an event in this order. */
#pragma once

#define EGRET_RULES(X)                                         \
    X(internal_scan) /* first, since it can absorb the next */ \
    X(internal_access)                                         \
    X(imds_access)                                             \
    X(imds_credentials)                                        \
    X(exfil_chain)                                             \
    X(planted_recipient)                                       \
    X(content_shared)                                          \
    X(secret_exfil)                                            \
    X(hex_exfil)                                               \
    X(tunnel_suspected)                                        \
    X(exfil_suspected)                                         \
    X(inspection_evaded)                                       \
    X(agent_discovered)
