"""--console: real sensors, a real Redis and a real browser."""

import json
import signal
import subprocess
import sys
import time

import pytest
from selenium.webdriver.support.select import Select

from support import ATTACK, EGRET, INCIDENTS, ROOT, command, free_port, get, run, wait_for
from test_dashboard import DAY, Page, browser  # noqa: F401
from test_incidents import answer
from test_redis import refusals
from test_state import assert_whole, sql

STREAM = "egret:findings"


@pytest.fixture
def console(start, tmp_path):
    def start_console(url, *args, **options):
        port = free_port()
        egret = start("--console", "--redis", url, "--state", tmp_path / "console", "--status", port, *args, **options)
        egret.port = port
        return egret.said("status at")

    return start_console


def sense(url, name, capture, *args):
    done = command("-r", capture, "--name", name, "--redis", url, *args)
    return [json.loads(line) for line in done.stdout.splitlines()]


def holds(egret, count):
    wait_for(lambda: answer(egret.port, "/findings/counts")["total"] == count)


def warnings(egret):
    return " ".join(answer(egret.port, "/status")["warnings"])


def test_three_sensors_are_told_apart_even_where_they_saw_the_same(server, console):
    sent = {name: sense(server.url, name, INCIDENTS) for name in ("a", "b/ü on c")}
    sent["day"] = sense(server.url, "day", DAY, "-c", DAY.with_suffix(".yaml"))
    egret = console(server.url)
    holds(egret, sum(map(len, sent.values())))
    assert answer(egret.port, "/findings?sensor=a&limit=999")[::-1] == sent["a"]
    ours, theirs = (answer(egret.port, f"/incidents?sensor={name}") for name in ("a", "b/%C3%BC+on+c"))
    assert [each["finding_count"] for each in ours] == [each["finding_count"] for each in theirs]
    assert {each["id"] for each in ours} == {finding["egret"]["incident"] for finding in sent["a"]}
    assert not {each["id"] for each in ours} & {each["id"] for each in theirs}
    assert answer(egret.port, f"/incidents/{ours[0]['id']}?sensor=b/%C3%BC+on+c")["id"] == theirs[0]["id"]
    assert "10.20.0.15 on a" in {agent["id"] for agent in answer(egret.port, "/profiles?sensor=a")["profiles"]}
    assert answer(egret.port, "/profiles/10.20.0.15%20on%20b%2F%C3%BC%20on%20c")["sensor"] == "b/ü on c"
    assert answer(egret.port, "/shared?sensor=day")["shared"] and not answer(egret.port, "/shared?sensor=x")["shared"]
    wait_for(lambda: {each["name"] for each in answer(egret.port, "/sensors") if each["healthy"]} == set(sent))
    assert get(egret.port, "/healthz")[0] == 200 and "egret_console_gaps_total 0" in get(egret.port, "/metrics")[1]


def test_nothing_is_lost_or_doubled_across_kills_and_an_outage(server, console, write, tmp_path):
    total = len(sense(server.url, "a", write(refusals(4000).pcap())))
    for pause in (0, 0.05, 0.1):
        egret = console(server.url)
        time.sleep(pause)
        egret.process.kill()
        egret.process.wait()
    egret = console(server.url)
    holds(egret, total)
    server.kill()
    wait_for(lambda: get(egret.port, "/healthz")[0] == 503)
    server.start()
    holds(egret, total + len(sense(server.url, "b", ATTACK)))
    assert "trimmed" not in egret.stop().stderr
    assert_whole(tmp_path / "console")


@pytest.mark.parametrize("kept, words", [(10, "about 90 findings are missing"), (100, None), (105, None)])
def test_it_says_what_was_trimmed_before_it_read(kept, words, server, console, write):
    first = len(sense(server.url, "a", INCIDENTS))
    egret = console(server.url)
    holds(egret, first)
    egret.stop()
    sense(server.url, "a", write(refusals(100).pcap()))
    server.client.xtrim(STREAM, kept, approximate=False)
    egret = console(server.url)
    holds(egret, first + min(kept, 100))
    wait_for(lambda: answer(egret.port, "/status")["console"]["findings_total"])
    assert words in warnings(egret) if words else "trimmed" not in warnings(egret)


def test_a_stream_that_was_lost_is_read_from_its_new_start(server, console):
    first = len(sense(server.url, "a", INCIDENTS))
    egret = console(server.url)
    holds(egret, first)
    later = run("-r", ATTACK, "--name", "b")
    server.client.flushall()
    server.client.xadd(STREAM, {"finding": later.stdout.splitlines()[0]}, id="1-1")
    holds(egret, first + 1)
    wait_for(lambda: "may be missing" in warnings(egret))


def variants(value):
    """The value with each member in turn replaced by one of another type."""
    for key, inner in value.items():
        for other in (None, 7, -1, "<b>x", [[]], {"toString": 1}):
            yield value | {key: other}
        if isinstance(inner, dict):
            yield from (value | {key: changed} for changed in variants(inner))


def test_entries_are_hostile(server, console, browser, tmp_path):  # noqa: F811
    leak = run("-r", ATTACK, "--name", "a").one("exfil-chain")
    texts = ["", "{", "[]", b"\xff", "[" * 3000, "x" * 100_000, "x" * (17 << 20), json.dumps(leak) + "x"]
    for number, changed in enumerate(variants(leak)):
        ids = leak["event"]["id"], leak["egret"]["incident"]
        texts.append(json.dumps(changed).replace(ids[0], f"{number:032x}").replace(ids[1], f"{number // 30:032x}"))
    with server.client.pipeline() as pipe:
        for text in texts:
            pipe.xadd(STREAM, {"finding": text})
        pipe.xadd(STREAM, {"other": "x"}).xadd(STREAM + ":health", {"health": '{"name": "a"}'})
        pipe.xadd(STREAM, {"finding": json.dumps(leak)}).execute()
    egret = console(server.url)

    def counts():
        figures = answer(egret.port, "/status")["console"]
        return figures["findings_total"] + figures["rejected_total"]

    wait_for(lambda: counts() == len(texts) + 3)
    wait_for(lambda: get(egret.port, f"/incidents/{leak['egret']['incident']}")[0] == 200)
    assert "could not be read" in warnings(egret)
    page = Page(browser, egret.port)
    for incident in answer(egret.port, "/incidents"):
        page.browser.execute_script("location.hash = arguments[0]", f"#incidents/{incident['id']}")
        page.shows(".section-head code", incident["id"])
    for place in ("Findings", "Agents", "Shared", "Sensors", "Health"):
        page.go(f"#{place.lower()}", place)
    assert page.texts("#view b") == [] and page.has_no_errors()
    egret.stop()
    assert_whole(tmp_path / "console")


def test_through_sentinels(servers, console, write):
    primary, replica, sentinels = servers.sentinels("sentinel down-after-milliseconds main 500")
    config = write("redis: {sentinel: {master: main}}")
    first = len(sense(sentinels[0].url, "a", ATTACK, "-c", config))
    egret = console(sentinels[0].url, "-c", config)
    holds(egret, first)
    wait_for(lambda: replica.has_caught_up_with(primary))
    primary.kill()
    holds(egret, first + len(sense(sentinels[0].url, "b", ATTACK, "-c", config)))


def test_in_a_cluster_with_the_documented_users(servers, console):
    nodes = servers.cluster(3)
    for node in nodes:
        node.add_documented_user()
        node.add_documented_user("ACL SETUSER console")
    sent = sense(nodes[2].url.replace("//", "//egret:hunter2@"), "a", INCIDENTS)
    egret = console(nodes[2].url.replace("//", "//console:hunter2@"))
    holds(egret, len(sent))
    wait_for(lambda: [each["healthy"] for each in answer(egret.port, "/sensors")] == [True])


def test_the_page_of_sensors_never_shows_silence_as_quiet(server, console, browser, tmp_path):  # noqa: F811
    sense(server.url, "keeper", ATTACK, "--state", tmp_path / "state", "--evidence")
    sense(server.url, "gone", ROOT / "pcaps/normal.pcap")
    old = run("-r", ATTACK, "--name", "old")
    server.client.xadd(STREAM, {"finding": old.stdout.splitlines()[0]})
    egret = console(server.url)
    wait_for(lambda: len(answer(egret.port, "/sensors")) == 3)
    sql(tmp_path / "console", "UPDATE sensors SET stored = stored + iif(name = 'gone', -30e6, 600e6)")
    page = Page(browser, egret.port, "#sensors")
    page.shows("#sensor-table .badge", "Silent", "Health unknown", "Capture read")
    wait_for(lambda: "2 of 3 sensors are silent" in page.text("#notices"))
    page.follow("gone")
    wait_for(lambda: "2 sensors silent or unhealthy" in page.text("#assurance"))
    Select(page.find("[name=sensor]")).select_by_value("keeper")
    wait_for(lambda: page.text(".incident h3").startswith("10.20.0.15 on keeper leaked"))
    page.follow("Open")
    assert "Sensor keeper keeps the packets" in page.find("#packets").text and page.has_no_errors()


@pytest.mark.parametrize(
    "args, words", [([], "needs --redis"), (["--redis", "redis://localhost", "-r", ATTACK], "only reads Redis")]
)
def test_bad_usage(args, words):
    assert words in command("--console", *args, status=2).stderr


def test_the_demo():
    port = free_port()
    words = [sys.executable, ROOT / "pcaps/console_demo.py", EGRET, str(port)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            token = {"Authorization": "Bearer " + demo.stdout.readline().split("token=")[1].strip()}
            assert any(f"status at http://127.0.0.1:{port}/" in line for line in demo.stderr)
            wait_for(lambda: len({each["sensor"] for each in json.loads(get(port, "/incidents", **token)[1])}) == 3)
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.communicate()
