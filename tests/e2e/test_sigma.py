from base64 import b64encode

import pytest

from sigma_rules import rule
from support import ROOT, command
from traffic import INSIDE, METADATA, OUTSIDE, Net

ADVISORY = ROOT / "dashboards/sigma/cve-2026-2654.yml"

COOKIE = f"a={b64encode('x whoami /all'.encode('utf-16le')).decode()}; b={b64encode(b'my password!').decode()}"
A, B = {"cs-method": "GET"}, {"cs-method": "PUT"}
PROXY_CASES = [
    (True, {"cs-method": "get", "sc-status": 200}),
    (False, {"cs-method": "GE"}),
    (False, {"cs-method|cased": "get"}),
    (True, {"c-uri": "http://drop.example/a*b/File.PS1?x=1&y=*"}),
    (True, {"cs-uri-query": "x=1&y=2"}),
    (True, {"c-uri-stem": "/a\\*b/f?le.*"}),
    (False, {"c-uri-stem": "/\\*b/*"}),
    (False, {"c-uri-stem": "/a\\?b/*"}),
    (True, {"c-uri-extension": ["exe", "ps1"]}),
    (True, {"cs-host|endswith": ".example"}),
    (False, {"cs-host|startswith": "example"}),
    (True, {"c-uri|contains|all": ["file", "drop"]}),
    (False, {"c-uri|contains|all": ["file", "absent"]}),
    (True, {"c-uri|re": r"File\.PS\d"}),
    (False, {"c-uri|re": "file"}),
    (False, {"c-uri|re": "^(?!http://drop)"}),
    (True, {"c-uri|re|i": "file"}),
    (True, {"dst_ip|cidr": "203.0.113.0/24"}),
    (False, {"dst_ip|cidr": "::/0"}),
    (True, {"cs-referrer": None}),
    (False, {"cs-cookie": None}),
    (True, {"cs-cookie|exists": True}),
    (True, {"sc-status|gte": 200, "sc-status|lt": 300}),
    (False, {"sc-status|gt": 200}),
    (True, {"cs-method|neq": "PUT"}),
    (False, {"cs-referrer": ""}),
    (False, {"cs-referrer": "*"}),
    (False, {"cs-referrer|re": "^$"}),
    (True, {"cs-referrer|neq": "x"}),
    (True, {"cs-cookie|base64offset|contains": "password"}),
    (False, {"cs-cookie|base64offset|contains": "passw0rd"}),
    (True, {"cs-cookie|wide|base64offset|contains": "whoami"}),
    (True, {"cs-cookie|utf16be|base64offset|contains": "whoami"}),
    (False, {"cs-cookie|utf16|base64offset|contains": "whoami"}),
    (True, {"cs-cookie|base64|endswith": "my password!"}),
    (False, {"cs-cookie|base64": "my password!"}),
    (True, {"c-uri|windash|contains": "-a\\*"}),
    (False, {"c-uri|windash|contains": "-x"}),
    (True, {"c-uri|fieldref|contains": "cs-host"}),
    (False, {"c-uri|fieldref|endswith": "cs-host"}),
    (True, {"r-dns|fieldref": "cs-host"}),
    (False, {"c-uri|fieldref|contains": "cs-referrer"}),
    (True, ["absent", "python-requests"]),
    (False, {"|all": ["absent", "python-requests"]}),
    (True, [B, A]),
    (True, {"a": A, "b": B, "condition": "a and not b"}),
    (True, {"a": A, "b": B, "condition": "a or b and b"}),
    (False, {"a": A, "b": B, "condition": "(a or b) and b"}),
    (False, {"a": A, "b": B, "condition": "not a or b"}),
    (True, {"x1": A, "x2": B, "condition": "1 of x*"}),
    (False, {"x1": A, "x2": B, "condition": "all of x*"}),
    (True, {"a": A, "_b": B, "condition": "all of them"}),
    (True, {"a": A, "b": B, "condition": ["b", "a"]}),
    (True, {"a": {"c-uri|contains": "absent"}, "condition": "not a"}),
]


def test_the_language(analyse, write):
    rules = write("".join(rule(detection, name=f"r{n}") for n, (_, detection) in enumerate(PROXY_CASES)))
    result = analyse(Net().get("/a*b/File.PS1?x=1&y=2", headers={"Cookie": COOKIE}), "--sigma", rules)
    assert "skipped" not in result.stderr
    assert [case for n, case in enumerate(PROXY_CASES) if (f"r{n}" in result.rules) != case[0]] == []


def test_dns_and_connections_of_agents_only(analyse, write):
    rules = write(
        rule({"query|endswith": ".oast.example", "record_type": "A"}, "dns", "q")
        + rule({"answer": OUTSIDE}, "dns", "answer")
        + rule({"Initiated": True, "DestinationPort": 443, "DestinationHostname": "b.*"}, "network_connection", "c")
    )
    assert analyse(Net().lookup("a.oast.example", OUTSIDE).tls("b.example", 9), "--sigma", rules).rules == [
        "answer",
        "c",
        "q",
    ]
    assert analyse(Net().lookup("a.oast.example", OUTSIDE, agent="10.9.9.9"), "--sigma", rules).rules == []


def test_a_match_is_an_ordinary_finding(analyse):
    name, target = "5c9e3a7b-2d4f-4c8a-b1e9-4f6d2c8a0b3e", "/?data=" + "00ff" * 8
    net = Net().get(target).get(target).get(target, "ok.example", agent="10.20.0.16")
    result = analyse(net, "--sigma", ADVISORY, config=f"  - {{host: ok.example, rules: [{name}]}}")
    finding = result.one(name)
    assert (finding["rule"]["uuid"], finding["url"]["query"]) == (name, "data=[32 characters masked]")
    assert finding["threat"]["technique"] == {"id": ["T1048", "T1190"], "subtechnique": {"id": ["T1048.003"]}}
    assert "RAXE" in finding["rule"]["author"][0] and name in [c["rule"]["id"] for c in result.closings]


def test_the_advisorys_rules_agree_with_the_built_in_ones(analyse, write):
    net = Net()
    for n, server in enumerate(
        [INSIDE, "172.16.0.1", "172.32.0.1", "192.168.1.1", "127.0.0.1", "169.254.1.1", METADATA, OUTSIDE]
    ):
        net.read(server=server, port=80, agent=f"10.20.0.{n + 1}")
    for n, query in enumerate(
        ["data=" + "0f" * 16, "a=1&DATA=" + "0F" * 20, "data=" + "0f" * 15, "metadata=" + "0f" * 16]
    ):
        net.get("/?" + query, agent=f"10.20.0.{n + 50}")
    # A capture has no processes, so the address stands in for that half of the rules.
    result = analyse(
        net,
        "--sigma",
        write(
            "\n".join(
                "    SourceIp|cidr: 10.20.0.0/24" if "Image|" in line else line
                for line in ADVISORY.read_text().splitlines()
                if "CommandLine" not in line
            )
        ),
    )
    named = [f for f in result.findings if "uuid" in f["rule"]]
    built_in = {(f["rule"]["uuid"], f["source"]["ip"]) for f in named if f["rule"]["id"] != f["rule"]["uuid"]}
    loaded = {(f["rule"]["uuid"], f["source"]["ip"]) for f in named if f["rule"]["id"] == f["rule"]["uuid"]}
    # The advisory counts the metadata address under its first rule too; egret reports it once.
    assert len(built_in) == 8 and loaded == built_in | {("7a3f1c2d-4b8e-4f0a-9c6d-1e2a5b3d8f4c", "10.20.0.7")}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    "text, reason",
    [
        (rule({"time-taken": 1}), 'no field "time-taken"'),
        (rule({"c-uri|expand": "%x%"}), '"expand" is not supported'),
        (rule({"c-uri|base64": "x*"}), "wildcard cannot be encoded"),
        (rule({"c-uri|re|base64": "x"}), "together"),
        (rule({"c-uri|fieldref": "x"}), 'no field "x" in proxy'),
        (rule({"Image": "x"}, "dns_query"), "process behind a DNS query"),
        (rule({"uri": "/"}, "zeek ssl"), "nor Zeek's http or dns"),
        (rule({"Image": "x"}, "network_connection"), "needs --processes"),
        (rule(A, "process_creation"), "category"),
        (rule({"c-uri|re": "("}), "regular expression"),
        (rule({"dst_ip|cidr": "x"}), "no CIDR"),
        (rule({"a": A, "condition": "a | count() > 5"}), "aggregations"),
        (rule({"a": A, "condition": "a and b"}), '"b"'),
        (rule({"a": A, "condition": "(" * 99 + "a"}), "too deeply"),
        (rule({"c-uri|re|contains": "x"}), "together"),
        (rule(A, name="good"), "same id"),
        ("title: [", "rest of the file"),
        (LAUGHS, "too large"),
    ],
)
def test_what_cannot_be_evaluated_is_skipped_with_file_line_and_reason(text, reason, write, tmp_path):
    write(rule(A, name="good") + text, "rules.yml")
    good, bad = command("--sigma", tmp_path, "--list-rules").stdout.splitlines()[-2:]
    assert good.split()[:3] == ["good", "medium", "on"]
    assert "skipped" in bad and f"{tmp_path}/rules.yml:" in bad and reason in bad


def test_a_runaway_expression_stops_at_its_limit(analyse, write):
    result = analyse(Net().get("/" + "a" * 60 + "!b"), "--sigma", write(rule({"c-uri|re": "(a|aa)+b"})))
    assert result.rules == [] and "match limit: 1" in result.stderr
