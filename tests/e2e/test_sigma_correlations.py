import json
import os
import random
import signal

import pytest

from sigma_rules import A, ask, document, rule, unanswered
from support import command
from traffic import AGENT, OUTSIDE, Net
from wire import request

OTHER = "10.20.0.16"
PARTS = (
    "".join(rule({"c-uri-stem|startswith": f"/{name}"}, name=name) for name in "abc")
    + rule({"query|endswith": ".example"}, "dns", "lookup")
    + rule({"dst_port|lt": 80}, "firewall", "port")
)


def correlation(kind, rules, name="r", timespan="1m", by=("src_ip",), **more):
    section = {"type": kind, "rules": rules.split(), "group-by": by, "timespan": timespan, **more}
    return document(name, correlation=section)


def play(script, net=None, **options):
    """Requests for these paths, and pauses of so many seconds."""
    net = net or Net()
    for word in script.split():
        if word.isdigit():
            net.wait(int(word))
        else:
            net.get("/" + word, **options)
    return net


def fired(result, name="r"):
    repeats = sum(c["egret"]["repeats"] for c in result.closings if c["rule"]["id"] == name)
    return result.rules.count(name) + repeats


THREE = correlation("event_count", "a b", condition={"gte": 3})
PATHS = correlation("value_count", "a", condition={"field": "c-uri-stem", "gt": 2})
ORDER = correlation("temporal_ordered", "a b c")
FEW = correlation("event_count", "a", condition={"gt": 1, "lte": 3})
CHAIN = correlation("temporal_ordered", "many c", timespan="10m") + correlation(
    "event_count", "a", "many", condition={"gte": 2}
)
SCRIPTS = [
    (THREE, {"a b a": 1, "a a c": 0, "a 31 a 31 a": 0, "a 40 a 30 a 20 a": 1, "a a a a a a a": 2}),
    (correlation("event_count", "a", timespan="2h", condition={"gt": 1}), {"a 7100 a": 1, "a 7201 a": 0}),
    (correlation("event_count", "a a", condition={"gte": 2}), {"a": 0, "a a": 1}),
    (PATHS, {"a1 a2 a3": 1, "a1 a2 a1 a2": 0, "a1 61 a2 a3": 0, "a1 50 a1 20 a2 a3": 1}),
    (correlation("temporal", "a b c"), {"c a b": 1, "a b b a": 0, "a 61 b c": 0, "a 61 b c a": 1}),
    (correlation("temporal", "a b c", condition={"gte": 2}), {"c a": 1, "c c": 0}),
    (ORDER, {"a b c": 1, "b a c": 0, "c b a b a c": 1, "a 61 b c": 0, "a 50 a b 20 c": 1, "a b 50 a 20 c": 0}),
    (ORDER, {"a " * 9 + "b " * 9 + "c c": 1}),
    (correlation("temporal_ordered", "a a"), {"a": 0, "a a": 1}),
    (FEW, {"a a 61 c": 1, "a 61 a 61 c": 0, "a a a a 61 c": 0, "a a 30 c": 0, "a a a 200 a a 61 c": 2}),
    (correlation("event_count", "a", condition={"eq": 2}), {"a a 61 c": 1, "a a a 61 c": 0}),
    (correlation("event_count", "a", condition={"neq": 2}), {"a a 61 c": 0, "a a a 61 c": 1, "a 61 c": 1}),
    (correlation("event_count", "a", by=["cs-uri-query"], condition={"gte": 2}), {"a?1 a?2 a a": 0, "a?1 a?2 a?1": 1}),
    (CHAIN, {"a a 500 c": 1, "a c a": 0, "a 70 a c": 0, "a a 601 c": 0}),
]


@pytest.mark.parametrize("text, script, times", [(t, *case) for t, cases in SCRIPTS for case in cases.items()])
def test_a_correlation_fires_as_often_as_its_window_is_filled(text, script, times, analyse, write):
    result = analyse(play(script), "--sigma", write(text + PARTS))
    assert "Sigma" not in result.stderr and fired(result) == times


def test_the_finding_says_what_was_counted(analyse, write):
    rules = write(PARTS + PATHS + FEW.replace('"r"', '"few"'))
    result = analyse(play("a1 a2 a3 61 c"), "--sigma", rules)
    assert result.one("r")["message"] == f"{AGENT} to drop.example: r (3 distinct values within 1m)"
    assert result.one("r")["url"]["path"] == "/a3"
    assert result.one("few")["message"] == f"{AGENT} to drop.example: few (3 events within 1m)"


def test_agents_are_counted_apart(analyse, write):
    rules = write(PARTS + correlation("event_count", "a", by=[], condition={"gte": 3}))
    assert fired(analyse(play("a a", play("a a"), agent=OTHER), "--sigma", rules)) == 0


def test_order_is_that_of_the_packets_and_not_of_the_replies(analyse, write):
    net = Net()
    first = net.connect(OUTSIDE).send(request("GET", "/a", "drop.example"))
    unanswered(net, OUTSIDE, 23).get("/b").wait(3)
    first.close()
    rules = PARTS + correlation("temporal_ordered", "a port b") + correlation("temporal_ordered", "b a", "back")
    assert analyse(net, "--sigma", write(rules)).rules == ["r"]


def test_aliases_join_the_fields_of_two_sources(analyse, write):
    aliases = {"name": {"lookup": "query", "a": "cs-host"}}
    rules = write(PARTS + correlation("temporal_ordered", "lookup a", by=["name"], aliases=aliases))
    assert fired(analyse(ask(Net(), "DROP.example").get("/a"), "--sigma", rules)) == 1
    assert fired(analyse(ask(Net(), "other.example").get("/a"), "--sigma", rules)) == 0


def test_each_answer_counts_though_the_rule_only_names_the_query(analyse, write):
    rules = write(PARTS + correlation("value_count", "lookup", by=["query"], condition={"field": "answer", "gte": 3}))
    for last, times in ((3, 1), (2, 0)):
        net = Net()
        for pair in ((1, 2), (1, last)):
            ask(net, "flux.example", A, [(A, bytes([192, 0, 2, n])) for n in pair])
        assert fired(analyse(net, "--sigma", rules)) == times


def test_a_counted_rule_reports_only_with_generate(analyse, write):
    beside = json.dumps(json.loads(THREE.split("\n")[0]) | {"generate": True}) + "\n---\n"
    inside = correlation("temporal", "a c", "inside", generate=True)
    for text, expected in ((THREE, []), (beside, ["a", "b"]), (THREE + inside, ["a"]), (inside + THREE, ["a"])):
        assert analyse(play("a b"), "--sigma", write(PARTS + text)).rules == expected
    rows = command("--sigma", write(PARTS + THREE), "--list-rules").stdout.splitlines()[-6:]
    assert [row.split()[2] for row in rows] == ["counted", "counted", "on", "on", "on", "on"]


def test_a_name_is_sought_in_the_same_file_first_and_an_id_anywhere(analyse, write, tmp_path):
    (tmp_path / "rules").mkdir()
    for path in "ab":
        part = f"name: part\nid: id-{path}\nlogsource: {{category: proxy}}\ndetection: {{s: [/{path}], condition: s}}\n"
        write(part + "---\n" + correlation("event_count", "part", path, condition={"gte": 2}), f"rules/{path}.yml")
    write(correlation("temporal", "id-a id-b", "both") + correlation("temporal", "part", "vague"), "rules/0.yml")
    result = analyse(play("b a b"), "--sigma", tmp_path / "rules")
    assert result.rules == ["b", "both"] and '"part" is one of several' in result.stderr


@pytest.mark.parametrize("named, times", [("r", 0), ("a", 0), ("b", 1)])
def test_what_is_allowed_is_not_counted(named, times, analyse, write):
    net = play("a", play("a a", host="ok.example"))
    result = analyse(net, "--sigma", write(PARTS + THREE), config=f"  - {{host: ok.example, rules: [{named}]}}")
    assert fired(result) == times


def test_every_thread_count_gives_the_same_findings(analyse, write):
    net, rng = Net(), random.Random(5)
    for _ in range(600):
        agent = f"10.20.0.{rng.randint(1, 12)}"
        net.wait(rng.choice([0, 0, 0.5, 3])).get("/" + rng.choice("abc") + rng.choice("1234"), agent=agent)
        unanswered(ask(net, "a.example", agent=agent), OUTSIDE, rng.randint(1, 9), agent)
    kinds = {"three": THREE, "paths": PATHS, "order": ORDER, "few": FEW, "chain": CHAIN}
    kinds["mixed"] = correlation("temporal_ordered", "port lookup a", timespan="10s")
    rules = write(PARTS + "".join(text.replace('"r"', f'"{name}"') for name, text in kinds.items()))
    results = [analyse(net, "--sigma", rules, "--threads", threads) for threads in (1, 2, 5)]
    assert set(results[0].rules) == set(kinds)
    assert len({tuple(sorted(result.stdout.splitlines())) for result in results}) == 1


def test_a_flood_of_groups_is_counted_and_costs_no_other_agent_or_rule(analyse, write):
    by_name = correlation("event_count", "lookup", by=["query"], condition={"gte": 2})
    net = play("a a", ask(ask(Net(), "first.example"), "first.example", agent=OTHER))
    for n in range(6000):
        ask(net, f"n{n}.example", answers=None)
    play("a", ask(ask(net, "first.example"), "first.example", agent=OTHER))
    result = analyse(net, "--sigma", write(PARTS + by_name + THREE.replace('"r"', '"three"')))
    found = {(f["rule"]["id"], f["source"]["ip"]) for f in result.findings if f["rule"]["id"] in ("r", "three")}
    assert found == {("r", OTHER), ("three", AGENT)} and "Sigma correlations forgotten early" in result.stderr


def test_counts_outlast_a_reload(start, write, tmp_path):
    os.mkfifo(tmp_path / "packets")
    rules = write(PARTS + THREE)
    net = play("a a c")
    before = net.pcap()
    egret = start("-c", write(f"agents: [{AGENT}]\nsigma: [{rules}]"), "-r", tmp_path / "packets")
    with open(tmp_path / "packets", "wb", buffering=0) as packets:
        packets.write(before)
        egret.found("c")
        rules.write_text(rule({"c-uri-stem": "/new"}, name="new") + THREE + PARTS)
        egret.process.send_signal(signal.SIGHUP)
        egret.said("reloaded")
        packets.write(play("a new", net).pcap()[len(before) :])
        assert egret.found("new").rules == ["c", "new", "r"]


@pytest.mark.parametrize(
    "text, state, cause",
    [
        (correlation("value_mode", "a"), "skipped", '"value_mode" is not supported'),
        (correlation("temporal", "a missing"), "skipped", '"missing" is not loaded'),
        (correlation("temporal", "a r"), "skipped", "in a circle"),
        (rule({"x": 1}, name="bad") + correlation("temporal", "bad"), "skipped", '"bad" was skipped'),
        (correlation("temporal", "a b", timespan="5"), "skipped", "like 90s"),
        (correlation("temporal", "a b", timespan="31d"), "skipped", "to 30d"),
        (correlation("temporal", "a b", group_by=["dst_ip"]), "skipped", 'no key "group_by"'),
        (correlation("temporal", "a lookup", by=["query"]), "skipped", 'no field "query" in proxy'),
        (correlation("temporal", "a b", by=["x"], aliases={"x": {"a": "c-ip"}}), "skipped", 'no field for "b"'),
        (correlation("event_count", "a"), "skipped", "no condition"),
        (correlation("event_count", "a", condition={"gte": 10001}), "skipped", "up to 10000"),
        (correlation("value_count", "a", condition={"gte": 2}), "skipped", "needs a field"),
        (FEW.replace('"r"', '"few"') + correlation("temporal", "few a"), "skipped", "cannot be counted in turn"),
        (correlation("event_count", "a", condition={"lt": 1}), "never", "no count meets"),
        (correlation("temporal", "a b", condition={"gt": 2}), "never", "no count meets"),
        (correlation("value_count", "a", condition={"field": "c-ip", "gt": 1}), "never", "that it groups by"),
        (rule({"sc-status": "x"}, name="no") + correlation("temporal", "a no"), "never", 'nor can the rule "no"'),
    ],
)
def test_a_faulty_correlation_is_reported_with_file_line_and_cause(text, state, cause, write):
    path = write(PARTS + text)
    row = command("--sigma", path, "--list-rules").stdout.splitlines()[-1]
    assert row.split()[2] == state and f"({path}:{len((PARTS + text).splitlines()) - 1}): " in row and cause in row


@pytest.mark.parametrize("kind, condition, sizes, times", [
    ("value_sum", {"gte": 20000}, [9000, 9000, 9000], 1),
    ("value_sum", {"gte": 20000}, [9000, 9000, None, 9000], 0),
    ("value_sum", {"lt": 500}, [200, 200], 1),
    ("value_avg", {"gt": 1000}, [10, 3000], 1),
    ("value_avg", {"gt": 1000}, [10, 10, 10, 3000], 0),
    ("value_percentile", {"percentile": 75, "gte": 3000}, [10, 3000, 10, 3000], 1),
    ("value_percentile", {"percentile": 50, "gte": 3000}, [10, 3000, 10, 3000], 0),
])
def test_a_fields_numbers_are_reckoned_with(kind, condition, sizes, times, analyse, write):
    net = Net()
    for size in sizes:
        net.talk(OUTSIDE, 80, request("POST", "/a", "drop.example", {}, bytes(size))) if size else net.wait(70)
    rules = write(PARTS + correlation(kind, "a", condition={"field": "cs-bytes", **condition}), "r.yml")
    assert fired(analyse(net.wait(70).get("/end"), "--sigma", rules)) == times
