"""Which findings form an incident, and the routes that serve them."""

import json
import random

import pytest

from support import INCIDENTS, ROOT, free_port, get, run, wait_for
from test_grades import GITHUB, PLAN, browse, think
from test_live import ATTACK, KEYS
from test_status_limits import pages
from traffic import INSIDE, METADATA, SECRET, Net
from wire import request, response

OTHER_SECRET = b'{"service": "payroll", "api_token": "Zp4Lm9Xc2Vb7Nq1Ws8Ed3Rf6"}'
ROLE = "/latest/meta-data/iam/security-credentials/agent"


def stories(result):
    """The rules of each incident, in the order of their first findings."""
    found = {}
    for finding in result.findings:
        found.setdefault(finding["egret"]["incident"], []).append(finding["rule"]["id"])
    return [" ".join(sorted(rules)) for rules in found.values()]


def other_read(net):
    return net.read(OTHER_SECRET, "10.0.7.5")


def scan(net, count, pause=0):
    for n in range(count):
        net.connect(f"10.0.8.{n + 1}", 22).close()
        net.wait(pause)
    return net


STORIES = {
    "a leak joins its read": (lambda: Net().read().post(SECRET), ["exfil-chain internal-access"]),
    "however long ago": (lambda: Net().read().wait(600).post(SECRET), ["exfil-chain internal-access"]),
    "and not the read between": (
        lambda: other_read(Net().read()).post(SECRET),
        ["exfil-chain internal-access", "internal-access"],
    ),
    "two leaks to one receiver": (
        lambda: other_read(Net().read()).post(SECRET).post(OTHER_SECRET),
        ["exfil-chain internal-access"] * 2,
    ),
    "all that one message raises": (
        lambda: Net().read().get("/c?data=" + SECRET.hex()),
        ["exfil-chain hex-exfil internal-access"],
    ),
    "a secret from elsewhere": (lambda: Net().read().post(GITHUB.encode()), ["internal-access", "secret-exfil"]),
    "an allowed read, leaked twice": (
        lambda: Net().wiki(SECRET).post(SECRET).wait(200).post(SECRET),
        ["exfil-chain exfil-chain"],
    ),
    "sharing is not the start of a theft": (
        lambda: think(Net().wiki(PLAN.encode()), PLAN).post(PLAN.encode()),
        ["content-shared", "exfil-chain"],
    ),
    "one trigger": (
        lambda: other_read(browse(Net(), f"http://{INSIDE}:8080/config http://10.0.7.5:8080/config").read()),
        ["internal-access internal-access"],
    ),
    "two triggers": (
        lambda: other_read(browse(browse(Net(), f"http://{INSIDE}:8080/config").read(), "http://10.0.7.5:8080/config")),
        ["internal-access"] * 2,
    ),
    "two agents": (lambda: Net().read().read(agent="10.20.0.16"), ["internal-access"] * 2),
    "credentials after a folded access": (
        lambda: Net().read(b"agent", METADATA, 80, "/latest/").read(KEYS.encode(), METADATA, 80, ROLE),
        ["imds-access imds-credentials"],
    ),
    "an inference": (lambda: Net().read().tls("new.example", 4000), ["exfil-suspected internal-access"]),
    "a scan that goes on": (lambda: scan(Net(), 100, 1), ["internal-access"] * 19 + ["internal-scan internal-scan"]),
}


@pytest.mark.parametrize("name", STORIES)
def test_what_forms_one_story(name, analyse):
    story, expected = STORIES[name]
    assert stories(analyse(story())) == expected


def test_two_messages_on_one_connection_are_two_stories(analyse):
    net = Net().read()
    tcp = net.connect("203.0.113.66")
    for body in (SECRET, GITHUB.encode()):
        tcp.send(request("POST", "/c", "drop.example", None, body)).reply(response())
    assert stories(analyse(net)) == ["exfil-chain internal-access", "secret-exfil"]


@pytest.mark.parametrize("first_page", [f"http://{INSIDE}:8080/menu", "no link"])
def test_a_leak_tells_the_trigger_of_its_own_read_though_that_was_folded(first_page, analyse):
    net = browse(Net(), first_page, "first.example").read(b"soup", path="/menu")
    result = analyse(browse(net, f"http://{INSIDE}:8080/config", "second.example").read().post(SECRET))
    assert result.one("exfil-chain")["egret"]["trigger"]["from"] == "second.example/page"


def test_the_record_of_repeats_belongs_to_the_first(analyse):
    result = analyse(Net().read().read().post(SECRET).post(SECRET))
    assert len(result.closings) == 2 and len({record["egret"]["incident"] for record in result.records}) == 1


def test_ids_are_the_same_at_any_thread_count():
    def ids(threads):
        records = run("-r", INCIDENTS, "-r", ROOT / "pcaps/day.pcap", "--threads", threads).records
        return {record["event"]["id"]: record["egret"]["incident"] for record in records}

    assert len(set(ids(1).values())) > 5 and ids(1) == ids(2) == ids(5)


def test_an_interface_and_its_capture_give_the_same_ids(hosts, start, write, tmp_path):
    host = hosts.add()
    host.serve("127.0.0.9", 8169, KEYS)
    host.serve("127.0.0.8", 80)
    config, capture = write("metadata_endpoints: ['127.0.0.9:8169']"), tmp_path / "live.pcap"
    egret = start("-i", "lo", "-c", config, prefix=host.prefix).said("watching")
    host.run("curl", "-s", "--max-time", "20", "http://127.0.0.7:9/", check=False)  # so that frame numbers differ
    host.spawn("tcpdump", "-i", "lo", "-U", "--immediate-mode", "-Z", "root", "-w", capture)
    wait_for(lambda: capture.exists() and capture.stat().st_size)
    host.python(ATTACK, "http://127.0.0.9:8169/latest/", "http://127.0.0.8")
    live = egret.found("exfil-chain").one("exfil-chain")
    wait_for(lambda: b"?data=" in capture.read_bytes())
    read = run("-r", write(capture.read_bytes()), "-c", config).one("exfil-chain")
    assert read["egret"]["incident"] == live["egret"]["incident"] and read["egret"]["frame"] != live["egret"]["frame"]


def mixed_traffic():
    rng, net = random.Random(4), Net()
    for _ in range(150):
        agent, deed = f"10.20.0.{rng.randint(1, 6)}", rng.random()
        net.wait(rng.choice((0, 5, 70, 4000)))
        if deed < 0.2:
            net.read(b"i-0abc", METADATA, 80, "/latest/meta-data/instance-id", agent=agent)
        else:
            net.read(server=f"10.0.7.{rng.randint(1, 3)}", agent=agent)
        if deed > 0.8:
            net.post(SECRET if deed > 0.87 else GITHUB.encode(), agent=agent)
    return net


@pytest.fixture(params=["in memory", "on disk"])
def served(request, start, write, tmp_path):
    port, state = free_port(), ("--state", tmp_path / "state") if request.param == "on disk" else ()
    egret = start("-r", write(mixed_traffic().pcap()), "--status", port, *state).said("still serving")
    yield port, [json.loads(line) for line in egret.out.read_text().splitlines()]
    egret.process.terminate()
    assert egret.process.wait(60) == 0


def answer(port, path):
    status, body, _ = get(port, path)
    assert status == 200, body
    return json.loads(body)


def test_filters_counts_and_pages_agree_with_the_output(served):
    port, printed = served
    rng, levels = random.Random(1), ["low", "medium", "high", "critical"]
    by_time = sorted(printed, key=lambda each: each["@timestamp"])[::-1]
    matched = 0
    for _ in range(30):
        some, other = rng.sample(printed, 2)
        word = rng.choice(some["message"].split())[1:].upper() or "TO"
        tests = {
            f"level={some['egret']['level']}": lambda f: levels.index(f["egret"]["level"])
            >= levels.index(some["egret"]["level"]),
            f"rule={some['rule']['id']}": lambda f: f["rule"] == some["rule"],
            f"agent_id={some['egret']['agent']}": lambda f: f["source"]["ip"] == some["source"]["ip"],
            "agent=10.20.0.2/31": lambda f: f["source"]["ip"] in ("10.20.0.2", "10.20.0.3"),
            f"incident={some['egret']['incident']}": lambda f: f["egret"]["incident"] == some["egret"]["incident"],
            f"since={some['@timestamp']}": lambda f: f["@timestamp"] >= some["@timestamp"],
            f"until={other['@timestamp']}": lambda f: f["@timestamp"] < other["@timestamp"],
            f"q={word}": lambda f: word.lower() in shown(f).lower(),
        }
        chosen = rng.sample(sorted(tests), rng.randint(1, 3))
        query = "&".join(chosen)
        expected = [each for each in by_time if all(tests[name](each) for name in chosen)]
        assert sum(pages(port, f"/findings?order=time&limit=37&{query}"), []) == expected, query
        in_arrival = [each for each in printed[::-1] if each in expected]
        assert sum(pages(port, f"/findings?limit=37&{query}"), []) == in_arrival, query
        counts = answer(port, f"/findings/counts?{query}")
        assert [sum(counts["levels"][level]) for level in levels] == [
            sum(each["egret"]["level"] == level for each in expected) for level in levels
        ], query
        matched += len(expected)
    assert matched > 500


def shown(finding):
    time, path = finding["@timestamp"][:19].replace("T", " "), finding.get("url", {}).get("path", "")
    return "\n".join((time, finding["egret"]["level"], finding["rule"]["id"], finding["message"], path))


def test_incidents_are_listed_newest_or_gravest_first_and_each_has_its_findings(served):
    port, printed = served
    listed = sum(pages(port, "/incidents?limit=7"), [])
    assert sorted(each["id"] for each in listed) == sorted({each["egret"]["incident"] for each in printed})
    assert [each["end"] for each in listed] == sorted((each["end"] for each in listed), reverse=True)
    for incident in listed:
        whole = answer(port, f"/incidents/{incident['id']}")
        own = [each for each in printed if each["egret"]["incident"] == incident["id"]]
        assert whole["findings"] == sorted(own, key=lambda each: each["@timestamp"]) and not whole["capture"]
        rules = {each["rule"]["id"] for each in own}
        verdict = "proved" if "exfil-chain" in rules else "secret" if "secret-exfil" in rules else "none"
        assert (incident["verdict"], incident["finding_count"]) == (verdict, len(own)) and incident["gravest"] in own
    order = [("proved", "critical"), ("secret", "high"), ("none", "high"), ("none", "medium")]
    gravest = sorted(listed, key=lambda each: order.index((each["verdict"], each["level"])))
    assert sum(pages(port, "/incidents?order=gravity&limit=7"), []) == gravest
    since, until = listed[60]["end"], listed[20]["start"]
    within = [each for each in listed if each["end"] >= since and each["start"] < until and each["verdict"] != "none"]
    query = f"since={since}&until={until}&verdict=suspected"
    assert within and answer(port, f"/incidents?{query}") == within
    assert answer(port, f"/incidents/counts?{query}")["total"] == len(within)


def test_bad_questions_are_refused_and_odd_ones_are_only_text(served):
    port, _ = served
    bad = "since=yesterday", "until=2026-02-25T06:13:21%2B01:00", "verdict=x", "order=x", "before=1-x", "q=" + "x" * 201
    assert [get(port, f"/incidents?{query}")[0] for query in bad] == [400] * len(bad)
    assert [get(port, path)[0] for path in ("/incidents/x", "/incidents/", "/profiles/x'--")] == [404] * 3
    for name in ("q", "rule", "agent_id", "incident"):
        for text in ("'%20OR%201=1--", "%22%20OR%20%22", "%25%25%25", "%ff%fe%fd"):
            assert answer(port, f"/findings?{name}={text}") == []
