"""Triage, and the webhook."""

import json
import os
import sqlite3
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support import ATTACK, INCIDENTS, ROOT, command, free_port, get, run, wait_for
from test_console import STREAM, console, sense  # noqa: F401
from test_dashboard import Page, browser  # noqa: F401
from test_redis import refusals
from test_state import assert_whole, sql
from traffic import SECRET, Net
from wire import request

TOKEN = {"Authorization": "Bearer sesame"}
WITH_TOKEN = os.environ | {"EGRET_STATUS_TOKEN": "sesame"}


def ask(port, path):
    return json.loads(get(port, path, **TOKEN)[1])


def triage(port, incident, body, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = TOKEN | {"Content-Type": "application/json"} | headers
    asked = urllib.request.Request(f"http://127.0.0.1:{port}/incidents/{incident}/triage", data, headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=60) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


@pytest.fixture
def serve(start, tmp_path):
    def serve_capture(capture=INCIDENTS, *args, env=WITH_TOKEN):
        port = free_port()
        egret = start("-r", capture, "--state", tmp_path / "state", "--status", port, *args, env=env)
        egret.port = port
        return egret.said("still serving")

    return serve_capture


def test_triage_has_a_history_sorts_filters_and_outlasts_a_kill(serve):
    egret = serve()
    before = [each["id"] for each in ask(egret.port, "/incidents?order=gravity")]
    assert triage(egret.port, before[0], {"status": "investigating", "owner": "ana", "note": "'); --"}) == 200
    assert triage(egret.port, before[0], {"status": "false-alarm"}) == 200
    egret.process.kill()
    egret.process.wait()
    port = serve().port
    said = ask(port, f"/incidents/{before[0]}")["triage"]
    assert (said["status"], said["owner"], said["note"]) == ("false-alarm", "ana", "'); --")
    assert [change["status"] for change in said["history"]] == ["investigating", "false-alarm"]
    assert [each["id"] for each in ask(port, "/incidents?order=gravity")] == before[1:] + before[:1]
    assert [each["id"] for each in ask(port, "/incidents?status=false-alarm")] == before[:1]
    assert ask(port, "/incidents/counts?status=open")["total"] == len(before) - 1


def test_what_is_refused_changes_nothing(serve):
    egret = serve()
    port, good = egret.port, {"status": "expected"}
    incident = ask(port, "/incidents")[0]["id"]
    for status, body, headers in [
        (401, good, {"Authorization": "Bearer other"}),
        (403, good, {"Origin": "http://evil.example"}),
        (403, good, {"Sec-Fetch-Site": "same-site"}),
        (415, good, {"Content-Type": "text/plain"}),
        (413, {"note": "x" * 20000}, {}),
        *((400, bad, {}) for bad in (b"{", b"", {}, [], {"status": "done"}, {"owner": 1}, good | {"rank": "0"})),
    ]:
        assert triage(port, incident, body, **headers) == status
    assert triage(port, "0" * 32, good) == 404 and get(port, f"/incidents/{incident}/triage", **TOKEN)[0] == 405
    egret.stop()
    port = serve(env=os.environ).port
    assert triage(port, incident, good) == 403 and "triage" not in ask(port, f"/incidents/{incident}")


def test_a_triaged_incident_is_the_last_to_be_removed(server, console, write, tmp_path):  # noqa: F811
    sense(server.url, "a", write(refusals(1).pcap()))
    egret = console(server.url, "-c", write("state: {file_bytes: 8MiB}"), env=WITH_TOKEN)
    incident = wait_for(lambda: ask(egret.port, "/incidents"))[0]["id"]
    assert triage(egret.port, incident, {"owner": "ana"}) == 200
    sense(server.url, "b", write(refusals(6000).pcap()))
    wait_for(lambda: sql(tmp_path / "console", "SELECT sum(held + removed) FROM tally") == [(6001,)])
    assert ask(egret.port, "/findings/counts")["removed"] and ask(egret.port, f"/incidents/{incident}")["triage"]


def test_a_state_of_version_1_is_migrated_whole(serve, tmp_path, write):
    run("-r", INCIDENTS, "--state", tmp_path / "new")
    state = tmp_path / "state"
    state.mkdir()
    with closing(sqlite3.connect(state / "egret.db")) as old:
        old.executescript((ROOT / "sensor/state/schema.sql").read_text() + "PRAGMA user_version = 1;")
        old.execute("ATTACH ? AS new", [str(tmp_path / "new/egret.db")])
        old.execute("INSERT INTO whole_findings SELECT * FROM new.whole_findings ORDER BY number")
        old.execute("INSERT INTO whole_visits SELECT * FROM new.whole_visits")
        old.executescript("INSERT INTO hash_key VALUES (7); INSERT INTO search (search) VALUES ('rebuild')")
    tables = "records", "hash_key", "tally", "(SELECT count(*) FROM visits)", "(SELECT id, findings FROM incidents)"
    before = [sorted(sql(state, f"SELECT * FROM {table}")) for table in tables]
    egret = serve(write(Net().pcap()))
    assert triage(egret.port, ask(egret.port, "/incidents")[0]["id"], {"note": "seen"}) == 200
    assert "warning" not in egret.stop().stderr and sql(state, "PRAGMA user_version") == [(2,)]
    assert [sorted(sql(state, f"SELECT * FROM {table}")) for table in tables] == before
    assert_whole(state)


def test_triage_in_a_browser_and_logging_out(serve, browser):  # noqa: F811
    page = Page(browser, serve(ATTACK).port, "#token=sesame")
    page.follow("Open")
    browser.get_log("browser")  # the page itself came with a 401
    Select(page.find("#triage [name=status]")).select_by_value("confirmed")
    page.find("#triage [name=owner]").send_keys("ana")
    browser.execute_script("dispatchEvent(new Event('stale'))")
    page.find("#triage [name=note]").send_keys("<b>rotated")
    page.find("#save-triage").send_keys(Keys.ENTER)
    page.shows("#triage-history td:not(:first-child)", "Confirmed", "ana", "<b>rotated")
    assert page.texts(".incident .triage") == ["Confirmed: ana"] and page.has_no_errors()
    page.find("#logout").send_keys(Keys.ENTER)
    page.shows("#state", "Not logged in")
    assert page.texts("#view *") == [] and browser.execute_script("return sessionStorage.length") == 0


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = made.answers.pop(0) if made.answers else made.usual
            made.notices += [notice] * (status == 200)
            if status:
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    made = HTTPServer(("127.0.0.1", 0), Handler)
    made.notices, made.answers, made.usual = [], [], 200
    made.url = f"http://127.0.0.1:{made.server_port}/services/T0P/s3cr3t"
    threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
    yield made
    made.shutdown()
    made.server_close()


def test_each_grave_incident_gives_one_notice_however_often_the_webhook_fails(hook, tmp_path, write):
    hook.answers = [500, 200, None, 429, 404]
    config = write("webhook: {dashboard_url: 'https://egret.example'}")
    args = "-r", INCIDENTS, "--webhook", hook.url, "--state", tmp_path / "state", "-c", config
    done = command(*args)
    findings = [json.loads(line)["egret"] for line in done.stdout.splitlines()]
    grave = {each["incident"] for each in findings if each["level"] in ("high", "critical")}
    assert sorted(notice["incident"]["id"] for notice in hook.notices) == sorted(grave) and len(grave) > 1
    first = hook.notices[0]
    assert first["text"].startswith("*Proved leak* (critical), seen by egret on `")
    assert first["text"].endswith(f"\nhttps://egret.example/#incidents/{first['incident']['id']}")
    assert "answered 500" in done.stderr and "s3cr3t" not in done.stderr
    command(*args)
    assert len(hook.notices) == len(grave)


def test_the_url_is_a_secret_and_a_failure_shows(hook, serve, write):
    hook.usual = 503
    config = write("webhook: {drain_seconds: 0}")
    egret = serve(ATTACK, "--webhook", hook.url, "-c", config)
    assert "503" in wait_for(lambda: ask(egret.port, "/status")["webhook"].get("error"))
    shown = [get(egret.port, path, **TOKEN)[1] for path in ("/status", "/metrics")]
    shown += [Path(f"/proc/{egret.process.pid}/cmdline").read_text(), egret.result().stderr]
    shown += [command("-r", ATTACK, *bad, status=2).stderr for bad in (["--webhook", "ftp://h/s3cr3t"], [hook.url])]
    shown += [command("-r", ATTACK, "-c", config, status=3, env=os.environ | {"EGRET_WEBHOOK_URL": hook.url}).stderr]
    assert "s3cr3t" not in " ".join(shown)


def test_wire_text_can_mention_nobody(hook, write):
    asked = request("GET", "/`/<!here>/@all/<http://e.example|x>/&*b*", "h")
    run("-r", write(Net().talk("169.254.169.254", 80, asked).pcap()), "--webhook", hook.url, "--name", "@here\n`")
    (text,) = (notice["text"] for notice in hook.notices)
    assert "&lt;!here&gt;" in text and text.count("`") == 4 and text.count("\n") == 2
    assert not any(mark in text for mark in ("<", ">", "@", "://"))


def test_an_incident_that_grows_graver_reopens_and_is_told_again(server, console, hook, write):  # noqa: F811
    net = Net().read(server="169.254.169.254", port=80).post(SECRET)
    read, *rest = run("-r", write(net.pcap())).stdout.splitlines()
    egret = console(server.url, "--webhook", hook.url, env=WITH_TOKEN)
    server.client.xadd(STREAM, {"finding": read})
    incident = wait_for(lambda: hook.notices)[0]["incident"]["id"]
    assert triage(egret.port, incident, {"status": "expected"}) == 200
    for line in rest:
        server.client.xadd(STREAM, {"finding": line})
    wait_for(lambda: len(hook.notices) == 2)
    said = ask(egret.port, f"/incidents/{incident}")["triage"]
    assert said["status"] == "open" and "Reopened" in said["history"][1]["note"]
    assert "graver than before" in hook.notices[1]["text"] and f"{egret.port}/#incidents/" in hook.notices[1]["text"]


def test_the_consoles_unit_is_valid(tmp_path):
    unit = tmp_path / "egret-console.service"
    unit.write_text((ROOT / "packaging" / unit.name).read_text().replace("/usr/bin/egret", "/bin/true"))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr
