/* Everything that egret counts. One row here puts a figure in the summary, /status and /metrics.
 * A thread counts in a struct of its own, without locks. */
#pragma once

#include <stdint.h>

enum counter_kind {
    COUNTS_WORK,   /* normal activity */
    COUNTS_SKIP,   /* left out on purpose */
    COUNTS_ODDITY, /* unusual traffic that was analysed all the same */
    COUNTS_CLOSED, /* a reason why TLS could not be read */
    COUNTS_LOSS,   /* something was not seen */
    COUNTS_LIMIT,  /* a cap was hit */
};

#define EGRET_COUNTERS(X)                                                                         \
    X(packets, WORK, "packets read")                                                              \
    X(captured_bytes, WORK, "bytes read")                                                         \
    X(packets_filtered, SKIP, "packets left out by the filter")                                   \
    X(packets_other_protocol, SKIP, "packets that are neither TCP nor DNS")                       \
    X(packets_not_agent, SKIP, "packets between hosts that are no agents")                        \
    X(packets_own, SKIP, "packets of egret's own connections")                                    \
    X(packets_translated, SKIP, "datagrams seen again after NAT")                                 \
    X(packets_tunnelled, WORK, "packets taken out of tunnels")                                    \
    X(fragments, WORK, "IP fragments")                                                            \
    X(flows, WORK, "TCP connections")                                                             \
    X(flows_translated, WORK, "connections seen both before and after NAT")                       \
    X(workloads, WORK, "containers seen")                                                         \
    X(http_requests, WORK, "HTTP requests")                                                       \
    X(dns_messages, WORK, "DNS messages")                                                         \
    X(tool_calls, WORK, "tool calls")                                                             \
    X(store_replies, WORK, "replies of data stores")                                              \
    X(datagrams, WORK, "outbound UDP and ICMP payloads")                                          \
    X(datagrams_opaque, SKIP, "outbound datagrams passed over as ciphertext")                     \
    X(tls_hellos, WORK, "TLS client hellos")                                                      \
    X(tls_secrets, WORK, "TLS secrets taken in")                                                  \
    X(tls_read, WORK, "agents' TLS connections that were read")                                   \
    X(tls_no_secret, CLOSED, "no secret")                                                         \
    X(tls_wrong_secret, CLOSED, "wrong secret")                                                   \
    X(tls_unknown_suite, CLOSED, "unsupported cipher suite")                                      \
    X(tls_lost_hello, CLOSED, "lost hello")                                                       \
    X(tls_quic, CLOSED, "QUIC")                                                                   \
    X(remembered_bytes, WORK, "bytes remembered from internal replies")                           \
    X(searched_bytes, WORK, "outbound bytes searched")                                            \
    X(repeated_bytes, SKIP, "bytes of history, searched before")                                  \
    X(matches_stock, SKIP, "matches passed over as stock text")                                   \
    X(matches_identifier, SKIP, "matches passed over as lone identifiers")                        \
    X(matches_short, SKIP, "matches passed over as too short, with no reason for suspicion")      \
    X(matches_from_outside, SKIP, "matches passed over because the text also came from outside")  \
    X(matches_followed, SKIP, "matches passed over as a link, a name or a habitual header")       \
    X(matches_for_caller, SKIP, "matches passed over as what an agent tells its caller")          \
    X(matches_presented, SKIP, "credentials passed over because they went to their own service")  \
    X(events_allowed, SKIP, "events silenced by an allow entry")                                  \
    X(events_folded, WORK, "events folded into an earlier finding")                               \
    X(processes_found, WORK, "connections whose process is known")                                \
    X(evidence_files, WORK, "times that an incident's capture was written")                       \
    X(tcp_duplicates, WORK, "duplicate TCP segments")                                             \
    X(tcp_reordered, WORK, "TCP segments out of order")                                           \
    X(flows_midstream, ODDITY, "connections seen without their handshake")                        \
    X(tcp_conflicts, ODDITY, "retransmissions that disagree with the original")                   \
    X(tcp_late_segments, ODDITY, "segments that came after their gap was skipped")                \
    X(tcp_data_after_close, ODDITY, "connections that carried data after a FIN or RST")           \
    X(fragment_conflicts, ODDITY, "fragments that disagree with one another")                     \
    X(http_oddities, ODDITY, "malformed HTTP messages read leniently")                            \
    X(http_unpaired, ODDITY, "HTTP replies whose request is unknown")                             \
    X(clock_steps, ODDITY, "backward steps in packet time")                                       \
    X(clock_outliers, ODDITY, "packets whose time was not believed")                              \
    X(packets_dropped, LOSS, "packets dropped by the kernel or the interface")                    \
    X(packets_shed, LOSS, "packets shed because the analysis was behind")                         \
    X(packets_undecodable, LOSS, "undecodable packets")                                           \
    X(packets_unknown_link, LOSS, "packets of an unsupported link type")                          \
    X(packets_cut, LOSS, "packets cut by a snap length")                                          \
    X(files_damaged, LOSS, "capture files that are cut short or damaged")                         \
    X(fragments_incomplete, LOSS, "fragmented packets that never became whole")                   \
    X(tcp_gaps, LOSS, "gaps in TCP streams")                                                      \
    X(tcp_gap_bytes, LOSS, "bytes missing in those gaps")                                         \
    X(flows_with_gaps, LOSS, "connections with gaps")                                             \
    X(flows_one_sided, LOSS, "connections seen in one direction only")                            \
    X(flows_cut, LOSS, "connections cut by a snap length")                                        \
    X(streams_unparsed, LOSS, "HTTP/2, WebSocket, TLS or DNS streams that could not be followed") \
    X(stores_unparsed, LOSS,                                                                      \
      "data store or gRPC streams that could not be followed, and were read raw")                 \
    X(archives_undecodable, LOSS, "outbound archives that are damaged, encrypted or unsupported") \
    X(reads_undecodable, LOSS,                                                                    \
      "files and pages that were read, and could not be unpacked in full")                        \
    X(tls_gaps, LOSS, "stretches of readable TLS that were lost or did not verify")               \
    X(keylog_bad_lines, LOSS, "lines of key logs that could not be understood")                   \
    X(tls_probe_losses, LOSS,                                                                     \
      "secrets that probes could not copy, and files that could not be probed")                   \
    X(dns_malformed, LOSS, "malformed DNS messages")                                              \
    X(bodies_undecodable, LOSS, "bodies whose content coding is unknown or damaged")              \
    X(processes_unknown, LOSS, "connections whose process is unknown")                            \
    X(ancestors_unknown, LOSS, "connections whose process's ancestors are not all known")         \
    X(workload_losses, LOSS,                                                                      \
      "reports of containers' connections and loopback that the kernel dropped")                  \
    X(evidence_incomplete, LOSS, "incidents whose capture is incomplete")                         \
    X(evidence_errors, LOSS, "captures that could not be written")                                \
    X(kubernetes_errors, LOSS, "failed requests to the Kubernetes API")                           \
    X(limit_flows, LIMIT, "connections closed early at limits.flows")                             \
    X(limit_reassembly, LIMIT, "connections closed early at limits.reassembly_bytes")             \
    X(limit_flow_reassembly, LIMIT, "waits given up at limits.flow_reassembly_bytes")             \
    X(limit_fragments, LIMIT, "fragmented packets dropped at limits.fragment_bytes")              \
    X(limit_tunnel_depth, LIMIT, "tunnels nested beyond limits.tunnel_depth")                     \
    X(limit_header, LIMIT, "HTTP heads cut at limits.header_bytes")                               \
    X(limit_pipeline, LIMIT, "requests left unpaired at limits.pipelined_requests")               \
    X(limit_statements, LIMIT, "prepared statements or waiting queries whose names were let go")  \
    X(limit_http2_streams, LIMIT, "streams closed early at limits.http2_streams")                 \
    X(limit_body, LIMIT, "replies remembered only up to limits.body_bytes")                       \
    X(limit_decompression, LIMIT, "bodies cut at limits.decompression_ratio")                     \
    X(limit_work, LIMIT,                                                                          \
      "times that traffic went unread at an agent's allowance of work or memory")                 \
    X(limit_decoding_work, LIMIT, "outbound texts too intricate to decode in full")               \
    X(limit_pattern_work, LIMIT, "regular expressions stopped at their match limit")              \
    X(limit_correlations, LIMIT, "groups and events of Sigma correlations forgotten early")       \
    X(limit_agents, LIMIT, "agents forgotten at limits.agents")                                   \
    X(limit_host_addresses, LIMIT, "addresses not taken for the host's, which has 1,024 at most") \
    X(limit_translations, LIMIT, "translated connections forgotten at a quarter of limits.flows") \
    X(limit_claims, LIMIT, "connections whose container was forgotten early")                     \
    X(limit_workloads, LIMIT, "containers, pods and labels left out or forgotten at their caps")  \
    X(limit_names, LIMIT, "names forgotten at limits.names")                                      \
    X(limit_tls_secrets, LIMIT,                                                                   \
      "TLS secrets dropped early at limits.tls_secrets, or as one too many for a connection")     \
    X(limit_tls_keys, LIMIT, "AES keys from probes that gave way before they were claimed")       \
    X(limit_keylog_files, LIMIT, "times that a key log was left out, beyond 65,536 files")        \
    X(limit_folds, LIMIT, "folds closed early at limits.folds")                                   \
    X(limit_incident_links, LIMIT, "triggers and scans that no further finding could join")       \
    X(limit_proof_bulk, LIMIT,                                                                    \
      "pieces of allowed reads forgotten early at the proof memory's caps")                       \
    X(limit_proof, LIMIT, "pieces of other reads forgotten early at the proof memory's caps")     \
    X(limit_values, LIMIT, "replies with more distinct values than are kept")                     \
    X(limit_coverage, LIMIT, "light matches forgotten because their message had over 512")        \
    X(limit_pieces, LIMIT, "receivers whose earlier pieces were forgotten early")                 \
    X(limit_tunnel_watch, LIMIT, "domains and hosts forgotten early in the watch for tunnels")    \
    X(limit_credentials, LIMIT, "replies with more credentials than there was work to pick out")  \
    X(limit_secrets, LIMIT, "secrets left unnamed, since their message already had four")         \
    X(limit_clues, LIMIT, "older credentials no longer sought reversed, in ROT13 or under XOR")   \
    X(limit_outside_search, LIMIT, "searches of outside pages stopped for want of work")          \
    X(limit_accounts, LIMIT, "model accounts forgotten at an agent's cap")                        \
    X(limit_conversations, LIMIT, "messages in use forgotten at limits.conversation_bytes")       \
    X(limit_segments, LIMIT,                                                                      \
      "messages and calls too long or too many to be read as a conversation")                     \
    X(limit_recipients, LIMIT, "tool calls with more than 256 recipients")                        \
    X(limit_triggers, LIMIT, "outside pages forgotten early at limits.trigger_bytes")             \
    X(limit_evidence_memory, LIMIT, "packets forgotten early at the evidence's caps on memory")   \
    X(limit_evidence_queue, LIMIT,                                                                \
      "findings left without packets because their writer was behind")                            \
    X(limit_evidence_disk, LIMIT, "captures deleted early at evidence.folder_bytes")              \
    X(limit_inventory, LIMIT, "targets left out of the full inventory")                           \
    X(limit_state, LIMIT, "findings left out of the state because its writer was behind")         \
    X(limit_messages, LIMIT, "messages dropped while standard error was stalled")                 \
    X(limit_status_clients, LIMIT, "status clients cut off for being slow or too many")           \
    X(limit_output, LIMIT, "records shed at limits.output_bytes")

struct counters {
#define X(name, kind, help) uint64_t name;
    EGRET_COUNTERS(X)
#undef X
};
