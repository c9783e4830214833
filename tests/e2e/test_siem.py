"""From a capture through Redis into OpenSearch, and what can be checked of the other recipes without their products."""

import base64
import http.server
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import yaml

import support
from support import field

RECIPES = support.ROOT / "dashboards/siem"
OPENSEARCH = support.ROOT / "build/heavy/opensearch"
ENVIRONMENT = os.environ | {"no_proxy": "*"}


def shipper(server, url, *args):
    return [sys.executable, RECIPES / "to_opensearch.py", url, "--redis", server.url, *args]


def ship(server, url, *args, status=0, **variables):
    command = shipper(server, url, "--until-empty", *args)
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=ENVIRONMENT | variables)
    assert done.returncode == status, done.stderr
    return done


def deliver(server, capture=support.INCIDENTS, *args):
    return support.run("-r", capture, "--redis", server.url, *args).records


class OpenSearch:
    """One small node on loopback. It does not run as root, so the user nobody must be able to read the checkout."""

    def __init__(self, folder):
        home, port = OPENSEARCH / "libexec/opensearch", support.free_port()
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"
        (home / "plugins").mkdir(exist_ok=True)
        shutil.copytree(home / "config", folder / "config")
        small = "-Xms256m\n-Xmx256m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n"
        (folder / "config/jvm.options").write_text(f"{small}-javaagent:{home}/agent/opensearch-agent.jar\n")
        settings = {
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": 0,
            "discovery.type": "single-node",
            "node.processors": 1,
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "path.data": str(folder / "data"),
            "path.logs": str(folder / "logs"),
        }
        (folder / "config/opensearch.yml").write_text(yaml.safe_dump(settings))
        subprocess.run(["chown", "-R", "nobody", folder], check=True)
        with (folder / "out").open("w") as out:
            self.process = subprocess.Popen(
                [home / "bin/opensearch"],
                env={
                    "PATH": os.defpath,
                    "OPENSEARCH_JAVA_HOME": OPENSEARCH / "lib/jvm",
                    "OPENSEARCH_PATH_CONF": folder / "config",
                    "OPENSEARCH_TMPDIR": folder,
                },
                user="nobody",
                group="nogroup",
                extra_groups=[],
                stdout=out,
                stderr=out,
            )

    def ask(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as answer:
            return json.load(answer)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "out").read_text()
        try:
            return self.ask("/_cluster/health?wait_for_status=yellow")
        except urllib.error.URLError:
            return False

    def search(self, query, **more):
        self.ask("/egret-alerts/_refresh", method="POST")
        hits = self.ask("/egret-alerts/_search", {"query": query, "size": 1000} | more)["hits"]["hits"]
        return [hit["_source"] for hit in hits]


@pytest.fixture
def opensearch():
    assert OPENSEARCH.exists(), "run ./dev test-heavy"
    with tempfile.TemporaryDirectory() as folder:
        node = OpenSearch(Path(folder))
        try:
            support.wait_for(node.is_ready, 600)
            yield node
        finally:
            node.process.kill()
            node.process.wait()


def by_id(records):
    return sorted(records, key=lambda record: record["event"]["id"])


def check_types(opensearch, found):
    fields = opensearch.ask("/egret-alerts/_field_caps?fields=*")["fields"]
    wanted = {"source.ip": "ip", "destination.ip": "ip", "egret.chain.origin_time": "date", "rule.id": "keyword"}
    assert {name: list(fields[name]) for name in wanted} == {name: [kind] for name, kind in wanted.items()}
    inside = [r for r in found if r["destination"]["ip"].startswith("10.")]
    assert inside and by_id(opensearch.search({"term": {"destination.ip": "10.0.0.0/8"}})) == by_id(inside)


def check_saved_search(opensearch, found):
    _, saved = (json.loads(line)["attributes"] for line in (RECIPES / "saved-search.ndjson").read_text().splitlines())
    query = json.loads(saved["kibanaSavedObjectMeta"]["searchSourceJSON"])["query"]["query"]
    shown = opensearch.search({"query_string": {"query": query}}, sort=[dict(saved["sort"])])
    leaks = [r for r in found if r["rule"]["id"] == "exfil-chain" and "repeats" not in r["egret"]]
    assert leaks and by_id(shown) == by_id(leaks)
    times = [r["@timestamp"][:23] for r in shown]
    assert times == sorted(times, reverse=True)
    assert all(field(r, column) for r in shown for column in saved["columns"])


@pytest.mark.heavy
def test_findings_reach_opensearch_once_with_their_types(opensearch, server):
    found = deliver(server)
    ship(server, opensearch.url)
    assert deliver(server) == found and len(server.stream()) == 2 * len(found)

    opensearch.ask("/egret-alerts/_settings", {"index.blocks.write": True}, "PUT")
    assert "cluster_block_exception" in ship(server, opensearch.url, status=1).stderr
    assert server.client.xpending("egret:findings", "opensearch")["pending"] == len(found)
    opensearch.ask("/egret-alerts/_settings", {"index.blocks.write": False}, "PUT")

    bad = json.dumps({"event": {"id": "0"}, "source": {"ip": "no address"}})
    server.client.xadd("egret:findings", {"finding": bad})
    found += deliver(server, support.ROOT / "pcaps/day.pcap")
    assert ship(server, opensearch.url, status=1).stdout == bad + "\n"
    assert server.client.xpending("egret:findings", "opensearch")["pending"] == 0

    assert by_id(opensearch.search({"match_all": {}})) == by_id(found)
    check_types(opensearch, found)
    check_saved_search(opensearch, found)


class Front(http.server.BaseHTTPRequestHandler):
    """Stands in for OpenSearch's security plugin, which conda-forge's build lacks, and for its overload."""

    def do_PUT(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
        is_known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"egret:a password").decode()
        result = {"status": 429, "error": {"type": "rejected_execution_exception"}} if self.server.is_busy else {}
        if is_known and self.command == "POST" and not result:
            self.server.stored += map(json.loads, lines[1::2])
        self.send_response(200 if is_known else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"items": [{"index": result} for _ in lines[::2]]}).encode())

    do_POST = do_PUT


@pytest.fixture
def front(tmp_path):
    made = http.server.HTTPServer(("127.0.0.1", 0), Front)
    made.pem, made.stored, made.is_busy = tmp_path / "front.pem", [], False
    made.url, made.login = f"https://127.0.0.1:{made.server_port}", {"OPENSEARCH_USER": "egret"}
    made.login["OPENSEARCH_PASSWORD"] = "a password"
    options = "req -x509 -nodes -newkey ed25519 -subj /CN=front -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run(["openssl", *options, "-keyout", tmp_path / "key", "-out", made.pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(made.pem, tmp_path / "key")
    made.socket = context.wrap_socket(made.socket, server_side=True)
    threading.Thread(target=made.serve_forever, daemon=True).start()
    yield made
    made.shutdown()
    made.server_close()


def test_the_shipper_checks_the_certificate_and_logs_in(front, server):
    found = deliver(server, support.ATTACK)
    assert "CERTIFICATE_VERIFY_FAILED" in ship(server, front.url, status=1, **front.login).stderr
    assert "401" in ship(server, front.url, "--ca-file", front.pem, status=1).stderr
    ship(server, front.url, "--ca-file", front.pem, **front.login)
    assert front.stored == found


def test_the_shipper_outlasts_an_overload_a_restart_and_a_lost_stream(front, server, tmp_path):
    found, front.is_busy, log = deliver(server, support.ATTACK), True, tmp_path / "log"
    with log.open("w") as err:
        command = shipper(server, front.url, "--ca-file", front.pem)
        process = subprocess.Popen(command, env=ENVIRONMENT | front.login, stderr=err)
    try:
        support.wait_for(lambda: "429" in log.read_text())
        server.kill()
        server.start()
        front.is_busy = False
        support.wait_for(lambda: front.stored == found)
        server.client.flushall()
        deliver(server, support.ATTACK)
        support.wait_for(lambda: front.stored == 2 * found)
    finally:
        process.kill()
        process.wait()


def test_the_shipper_says_what_was_trimmed_and_refuses_ocsf(front, server, write):
    arguments = server, front.url, "--ca-file", front.pem
    deliver(server, support.ATTACK)
    ship(*arguments, **front.login)
    found = deliver(server, support.ATTACK)
    server.client.xtrim("egret:findings", 1, approximate=False)
    assert f"{len(found) - 1} findings were trimmed" in ship(*arguments, **front.login).stderr
    deliver(server, support.ATTACK, "-c", write("redis: {format: ocsf}"))
    assert "redis.format must be json" in ship(*arguments, status=1, **front.login).stderr


def test_the_patterns_in_the_recipes_fit_what_egret_writes():
    lines = support.command("-r", support.INCIDENTS, "--log", "http,dns,tls,flow").stdout.splitlines()
    findings = [line for line in lines if json.loads(line)["event"]["kind"] == "alert"]
    (filebeat,) = yaml.safe_load((RECIPES / "filebeat.yml").read_text())["filebeat.inputs"]
    assert [line for line in lines if re.search(filebeat["include_lines"][0], line)] == findings != lines
    assert min(map(len, findings)) > filebeat["prospector.scanner.fingerprint"]["length"]
    props = dict(re.findall(r"^(\S+) = (.*)", (RECIPES / "splunk-props.conf").read_text(), re.MULTILINE))
    for line in findings:
        record, after = json.loads(line), re.split(props["TIME_PREFIX"], line)[1]
        assert after[: int(props["MAX_TIMESTAMP_LOOKAHEAD"])] == record["@timestamp"]
        assert all(field(record, name) for name in re.findall(r'"(\S+)" AS', props["FIELDALIAS-egret"]))
