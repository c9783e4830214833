"""Seeds for Sigma: each log source, modifier and kind of correlation, and DNS records behind them."""
from pathlib import Path

PACK = Path(__file__).resolve().parents[2] / "dashboards/sigma/agents.yml"
SEARCHES = {
    "category: proxy": "c-uri|wide|base64offset|contains: ab, cs-host|fieldref|contains: c-uri, cs-cookie: ''",
    "category: webserver": "'|all': ['a?', b], cs-uri-query|windash|endswith: -a, sc-status|gt: 1, cs-method: null",
    "category: dns": "answer|contains: a, record_type: TXT, parent_domain|utf16|base64: a",
    "category: dns_query": "QueryResults|re|i: a, QueryStatus: 0",
    "category: firewall": "action: drop, dst_ip: '::1', dst_port|lte: 3, blocked|neq: true",
    "product: zeek, service: http": "client_header_names: a, resp_mime_types: a, uri|cased: /a",
    "product: zeek, service: dns": "Z: 0, answers|cidr: 10.0.0.0/8, rejected|exists: true",
}
CORRELATIONS = [
    "type: event_count, condition: {gte: 3}, generate: true",
    "type: event_count, condition: {gt: 1, lte: 9}, group-by: [x], aliases: {x: {a: dst_port, b: query}}",
    "type: value_count, condition: {field: [src_ip, dst_port], neq: 2}",
    "type: temporal, group-by: [src_ip]",
    "type: temporal_ordered",
]
COUNTED = """{name: a, logsource: {category: firewall}, detection: {s: {dst_port|gt: 0}, condition: s}}
--- {name: b, logsource: {category: dns}, detection: {s: {query: '*'}, condition: s}}
--- {name: outer, correlation: {type: temporal_ordered, rules: [c, a], timespan: 1m}}
--- {name: d, correlation: {type: value_count, rules: b, timespan: 1m, condition: {field: answer, gt: 1}}}
"""
RECORDS = b"".join(
    b"\xc0\x0c\0" + bytes([kind]) + bytes(7) + bytes([len(data)]) + data
    for kind, data in ((16, b"\2ab\1c"), (5, b"\1a\0"), (1, bytes(4)), (15, b"\0\1\1a\0"))
)


def seeds() -> dict[str, list[bytes]]:
    rules = [
        f"{{title: t, logsource: {{{source}}}, detection: {{s: {{{search}}}, condition: not s}}}}\n"
        for source, search in SEARCHES.items()
    ] + [COUNTED + f"--- {{name: c, correlation: {{rules: [a, b], timespan: 9s, {rest}}}}}\n" for rest in CORRELATIONS]
    return {"sigma": [text.encode() + b"\0" + RECORDS for text in [PACK.read_text(), *rules]]}
