"""An incident's file proves its leak again by itself, within its bounds."""

import json
import os
import random
import re
import stat
import struct
import subprocess
import time
import urllib.request

import pytest

import wire
from real_tls import Tls
from support import ATTACK, CONFIG, INCIDENTS, ROOT, command, field, free_port, get, run, wait_for
from test_host import AGENT_V6, LOOPBACK, OUTSIDE_V6, on_host, with_direction_flags
from test_nat import CALLER, KEYS, NODE, translated
from test_tuning import WORDS, ask_model
from traffic import AGENT, INSIDE, METADATA, OUTSIDE, PROXY, RESOLVER, SECRET, WIKI, Net, over_udp, pcap, vxlan
from wire import request, response

PASSWORD = SECRET[39:63]
POST = request("POST", "/c", "drop.example", {}, SECRET)
PAGE = " ".join(random.Random(1).choices([a + b for a in WORDS for b in "aeiou"], k=200)).encode()
DOCKER = "172.17.0.2"
TOKEN = {"Authorization": "Bearer sesame"}


def essence(finding):
    paths = "rule.id source.ip egret.target egret.chain.origin egret.chain.encoding egret.trigger.kind @timestamp"
    return [field(finding, path) for path in paths.split()]


def file_of(state, finding):
    return state / "evidence" / f"{finding['egret']['incident']}.pcapng"


def replay(state, finding):
    again = run("-r", file_of(state, finding))
    assert essence(finding) in map(essence, again.findings), again.stderr
    return again


def tshark(path, *args):
    return subprocess.run(["tshark", "-n", "-r", path, *args], capture_output=True, text=True, check=True).stdout


def secrets_in(data):
    return set(re.findall(rb"(?:CLIENT|SERVER)_\w+ [0-9a-f]{64} [0-9a-f]+", data))


def noise(net, size, agent=AGENT, server=OUTSIDE):
    net.talk(server, 9000, b"x", net.rng.randbytes(size), agent=agent, mss=60000)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def record(analyse, state):
    return lambda capture, *args, **options: analyse(capture, "--state", state, "--evidence", *args, **options)


@pytest.mark.parametrize("threads", [1, 4])
def test_every_finding_of_the_sample_comes_back_from_its_file(threads, state):
    result = run("-r", INCIDENTS, "--state", state, "--evidence", "--threads", threads)
    assert result.rules.count("exfil-chain") == 2 and result.rules == run("-r", INCIDENTS).rules
    for finding in result.findings:
        again = replay(state, finding)
        assert {f["source"]["ip"] for f in again.findings} == {finding["source"]["ip"]}
        assert "warning" not in again.stderr
    files = set((state / "evidence").iterdir())
    assert files == {file_of(state, finding) for finding in result.findings}
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE((state / "evidence").stat().st_mode) == 0o700


def test_the_frames_are_those_on_the_wire_and_no_others(record, state):
    net = Net().get("/before").wiki(SECRET)
    story = net.packets[len(net.packets) // 2 :]
    start = len(net.read(b"other", agent="10.20.0.16").wiki(b"another page").packets)
    story += net.post(SECRET).packets[start:]
    path = file_of(state, record(net.get("/after")).one("exfil-chain"))
    shown = json.loads(tshark(path, "-T", "json", "-x"))
    assert [frame["_source"]["layers"]["frame_raw"][0] for frame in shown] == [wire.ethernet(p).hex() for p in story]


def in_fragments(net):
    frames = []
    for n, p in enumerate(net.packets):
        outer = vxlan(wire.ethernet(p))
        head, body = outer[14:34], outer[34:]
        for at in range(0, len(body), 64):
            fields = struct.pack("!HHH", 20 + len(body[at : at + 64]), n, (at + 64 < len(body)) << 13 | at // 8)
            frames.append((p.time, outer[:14] + head[:2] + fields + head[8:] + body[at : at + 64]))
    return pcap(frames)


def to_caller():
    net = Net()
    call = net.connect("192.0.2.10", agent=CALLER).send(request("GET", "/ask", "a.example"))
    net.read(KEYS, METADATA, 80)
    call.reply(response(KEYS)).close()
    return translated(net, "192.0.2.10", AGENT)


def by_proxy():
    net = Net()
    wire.dns_lookup(net, PROXY, RESOLVER, "vault.corp.example", INSIDE)
    net.talk(PROXY, 3128, request("GET", "http://vault.corp.example/a", "vault.corp.example"), response(SECRET))
    return net.talk(PROXY, 3128, request("POST", "http://drop.example/", "drop.example", body=SECRET))


def rebound():
    net = Net().lookup("a.example", OUTSIDE).wait(2).lookup("a.example", INSIDE)
    return net.talk(INSIDE, 80, request("GET", "/", "a.example"), response(SECRET)).post(SECRET)


def in_pieces(send):
    net = Net().wiki(SECRET)
    for at in range(0, len(PASSWORD), 8):
        send(net.wait(20), PASSWORD[at : at + 8].decode())
    return net


def in_values():
    net = Net()
    rows = [{"email": f"{w}.{n}7@corp.example", "phone": f"+1-555-01{n:02}-{n * 37}"} for n, w in enumerate(WORDS)]
    for n, row in enumerate(rows):
        net.read(json.dumps(row).encode(), WIKI, path=f"/people/{n}", headers={"Content-Type": "application/json"})
    return net.post("\n".join(f"{row['phone']};{row['email']}" for row in rows).encode())


def to_a_thiefs_account():
    net = Net()
    ask_model(net, AGENT, "own-key-0123456789", "hello")
    ask_model(net.wait(100).wiki(PAGE), AGENT, "thief-key-9876543210", PAGE.decode())
    return net


def ping(net):
    net.add(wire.ip_packet(AGENT, OUTSIDE, 1, b"\x08\0\0\0\0\1\0\1" + SECRET))
    return net


def over_ipv6(net):
    return net.talk(OUTSIDE_V6, 80, POST, agent=AGENT_V6)


def on_port_9999(packet):
    return over_udp(9999, vxlan(wire.ethernet(packet))[42:])


DEPLOYMENTS = {
    "allowed read, long before": (lambda: Net().wiki(SECRET).wait(800).post(SECRET), ""),
    "folded read": (lambda: Net().read(b"nothing").read().post(SECRET), ""),
    "longer memory": (lambda: Net().read().wait(2000).post(SECRET), "limits: {proof_seconds: 3000}"),
    "host": (lambda: on_host(Net().read(server=LOOPBACK, agent=LOOPBACK).post(SECRET)), ""),
    "host, by flags": (lambda: with_direction_flags(over_ipv6(Net().read())), ""),
    "two addresses": (lambda: over_ipv6(Net().read()), f"same_agent: [[{AGENT}, '{AGENT_V6}']]"),
    "masqueraded": (lambda: translated(Net().read().post(SECRET), AGENT, NODE), ""),
    "masqueraded stranger": (lambda: translated(Net().read(agent=DOCKER).post(SECRET, agent=DOCKER), DOCKER, NODE), ""),
    "published port": (to_caller, ""),
    "tunnel": (lambda: Net().read().post(SECRET).pcap(lambda p: vxlan(wire.ethernet(p))), "separate_tenants: true"),
    "tunnel on its own port": (lambda: Net().read().post(SECRET).pcap(on_port_9999), "tunnel_ports: {vxlan: 9999}"),
    "fragmented tunnel": (lambda: in_fragments(Net().read().post(SECRET)), ""),
    "fragmented DNS": (lambda: in_fragments(Net().read().lookup(PASSWORD.hex() + ".drop.example")), ""),
    "fragmented ping": (lambda: in_fragments(ping(Net().read())), ""),
    "own range": (lambda: Net().read(server="198.18.0.4").post(SECRET), "internal: [198.18.0.0/15]"),
    "own metadata": (lambda: Net().read(KEYS, "192.0.2.9").post(KEYS), "metadata_endpoints: ['192.0.2.9:8080']"),
    "name resolved by the proxy": (by_proxy, ""),
    "rebinding": (rebound, ""),
    "pieces in queries": (lambda: in_pieces(lambda net, piece: net.get(f"/?p={piece}")), ""),
    "pieces in names": (lambda: in_pieces(lambda net, piece: net.lookup(f"{piece}.drop.example")), ""),
    "values of several replies": (in_values, ""),
    "thief's account": (to_a_thiefs_account, ""),
}


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_the_file_alone_proves_the_leak(name, record, state):
    make, config = DEPLOYMENTS[name]
    result = record(make(), "--threads", 3, config=config)
    assert "incomplete" not in result.stderr + replay(state, result.one("exfil-chain")).stderr


def test_findings_that_are_no_proof_come_back_as_they_were(record, state):
    net = Net()
    ask_model(net, AGENT, "own-key-0123456789", "hello")
    ask_model(net.wait(100).read(PAGE), AGENT, "own-key-0123456789", PAGE.decode())
    net.tls("new.example", 4000).wait(100)
    for n in range(60):
        net.lookup(f"{net.rng.randbytes(30).hex()}.tunnel.example")
    for n in range(20):
        net.read(b"", f"10.0.8.{n}")
    result = record(net)
    for rule in ("content-shared", "exfil-suspected", "tunnel-suspected", "internal-scan"):
        assert "exfil-chain" not in replay(state, result.one(rule)).rules
    replay(state, result.findings[0])


def test_given_settings_win_and_a_file_can_set_nothing_else(record, state, write):
    path = file_of(state, record(Net().read().post(SECRET)).one("exfil-chain"))
    assert run("-r", path, "--agents", "10.9.9.9").rules == []
    forged = path.read_bytes().replace(b"agent: 10.20.0.15", b'internal: "],user')
    assert '"?" is not' in command("-r", write(forged), status=2).stderr


def over_tls(net, tls, server=OUTSIDE, **options):
    return tls.over(net.connect(server, 443, **options), "drop.example" if server == OUTSIDE else "vault.example")


@pytest.mark.parametrize("suite", ["", "ECDHE-ECDSA-AES128-GCM-SHA256"])
def test_it_has_its_own_tls_secrets_and_wireshark_reads_them(suite, record, state, tmp_path, write):
    net, own, others = Net(), Tls(tmp_path / "own", suite), Tls(tmp_path / "others", suite)
    over_tls(net, others, client_port=40000).send(request("GET", "/news", "drop.example")).reply(response()).close()
    over_tls(net, own, INSIDE).send(request("GET", "/config", "vault.example")).reply(response(SECRET)).close()
    over_tls(net, others, INSIDE, agent="10.20.0.16").send(request("GET", "/", "a")).reply(response(SECRET)).close()
    over_tls(net, own, client_port=40000).send(POST).reply(response()).close()
    over_tls(net, others).send(request("GET", "/more", "drop.example")).reply(response()).close()
    chain = record(net, "--keylog", tmp_path / "own", "--keylog", tmp_path / "others").one("exfil-chain")
    path = file_of(state, chain)
    assert "read 2 of agents' 2 TLS" in replay(state, chain).stderr
    assert secrets_in(path.read_bytes()) == secrets_in((tmp_path / "own").read_bytes()) != set()
    shown = tshark(path, "-Y", "http", "-T", "fields", "-e", "http.request.uri", "-e", "http.file_data")
    assert shown.count(PASSWORD.decode()) == 2 and "/config" in shown


def test_a_copied_hello_gets_no_secrets(record, state, tmp_path):
    net = Net()
    over_tls(net, Tls(tmp_path / "keys"), agent="10.20.0.16").send(POST).reply(response()).close()
    hello, answer = [p.ip[40:] for p in net.packets if p.payload_size][:2]
    net.connect(INSIDE, 443).send(hello).reply(answer).send((b"\x17\3\3\0\x40" + bytes(64)) * 9).close()
    result = record(net, "--keylog", tmp_path / "keys")
    data = file_of(state, result.one("internal-access")).read_bytes()
    assert "wrong secret 1" in result.stderr and hello in data and not secrets_in(data)


@pytest.mark.parametrize("size, is_whole", [(2000, True), (40000, False)])
def test_a_pooled_connection_that_is_hours_old(size, is_whole, record, state, tmp_path):
    net, tls = Net(), Tls(tmp_path / "keys")
    pooled = over_tls(net, tls, mss=60000)
    for _ in range(40):
        pooled.send(request("GET", "/poll", "drop.example")).reply(response(bytes(size)))
        noise(net.wait(300), 100_000)
    net.read()
    pooled.send(POST).reply(response())
    result = record(net, "--keylog", tmp_path / "keys", config="evidence: {memory_bytes: 2MiB}")
    again = replay(state, result.one("exfil-chain"))
    assert all(("incomplete: part of a connection" in r.stderr) != is_whole for r in (result, again))


@pytest.mark.parametrize("agent, server", [("10.20.0.16", WIKI), (AGENT, OUTSIDE), (CALLER, AGENT)])
def test_other_traffic_does_not_push_out_a_read(agent, server, record, state):
    net = Net().wiki(SECRET)
    for _ in range(40):
        noise(net, 100_000, agent, server)
    result = record(net.post(SECRET), config=f"  - {{to: {WIKI}}}\nevidence: {{memory_bytes: 1MiB}}")
    assert "forgotten early at the evidence's caps" in result.stderr
    assert "incomplete" not in replay(state, result.one("exfil-chain")).stderr


def test_a_read_that_is_gone_is_said_to_be(record, state):
    net = Net().wiki(SECRET)
    for _ in range(40):
        noise(net, 100_000, server=WIKI)
    result = record(net.post(SECRET), config=f"  - {{to: {WIKI}}}\nevidence: {{memory_bytes: 1MiB}}")
    again = run("-r", file_of(state, result.one("exfil-chain")))
    assert all("incomplete: a connection that it is about was no longer" in r.stderr for r in (result, again))
    assert "incidents whose capture is incomplete: 1" in result.stderr


def test_repeats_cannot_crowd_the_proof_out_of_its_file(record, state):
    net = Net()
    for _ in range(30):
        net.read(bytes(30_000), mss=60000)
    chain = record(net.read().post(SECRET), config="evidence: {incident_bytes: 256KiB}").one("exfil-chain")
    assert "it reached evidence.incident_bytes" in replay(state, chain).stderr
    assert file_of(state, chain).stat().st_size <= 256 << 10


def test_the_folder_keeps_to_its_size_and_age_across_runs(record, state):
    bounds = "evidence: {folder_bytes: 256KiB, days: 2}"
    chain = record(Net().read().post(SECRET), config=bounds).one("exfil-chain")
    routine = Net(2)
    for n in range(100):
        routine.wait(5).read(bytes(5000), f"10.0.8.{n}")
    (state / "evidence/unfinished").write_text("left by a kill")
    result = record(routine, config=bounds)
    kept = [file_of(state, finding).exists() for finding in result.findings]
    assert kept == sorted(kept) and 10 < sum(kept) < 50 and "captures deleted early" in result.stderr
    assert sum(path.stat().st_size for path in (state / "evidence").iterdir()) <= 256 << 10
    replay(state, chain)
    os.utime(file_of(state, chain), (0, time.time() - 3 * 86400))
    record(Net().get("/"), config=bounds)
    assert len(list((state / "evidence").iterdir())) == sum(kept) and not file_of(state, chain).exists()


def test_a_flood_of_incidents_in_a_file_loses_none(state, write):
    net = Net()
    for n in range(3000):
        wire.Tcp(net, f"10.20.0.{n % 250 + 1}", INSIDE, n // 250 + 1).segment(True, wire.SYN)
    result = command("-r", write(net.pcap()), "--state", state, "--evidence")
    assert len(list((state / "evidence").iterdir())) == result.stdout.count("\n") == 3000


def test_a_full_disk_does_not_stop_detection(state):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a file system of the test's own needs root")
    folder = state / "evidence"
    folder.mkdir(parents=True)
    script = f'mount -t tmpfs -o size=4k none {folder}; echo > {folder}/x; "$0" "$@"; ls {folder} >&2'
    result = run("-r", INCIDENTS, "--state", state, "--evidence", prefix=["unshare", "--mount", "sh", "-ec", script])
    assert result.rules == run("-r", INCIDENTS).rules and result.stderr.endswith("\nx\n")
    assert result.stderr.count("No space left on device; detection goes on") == 1
    assert "captures that could not be written" in result.stderr


def test_it_needs_a_state_folder_and_is_off_without_the_flag(state):
    assert "give --state" in command("-r", ATTACK, "--evidence", status=2).stderr
    assert run("-r", ATTACK, "--state", state).rules and not (state / "evidence").exists()


def test_the_route_needs_the_flag_and_the_token(start, state, write):
    def serve(*args, token="sesame"):
        port = free_port()
        sample = ["-r", ROOT / "pcaps/https.pcap", "--keylog", ROOT / "pcaps/https.keys", "-c", write(CONFIG)]
        environment = os.environ | {"EGRET_STATUS_TOKEN": token}
        egret = start(*sample, "--state", state, "--status", port, *args, env=environment)
        return egret.said("still serving"), port

    egret, port = serve("--evidence")
    chain = egret.result().one("exfil-chain")
    route = f"/incidents/{chain['egret']['incident']}/capture"
    asked = urllib.request.Request(f"http://127.0.0.1:{port}{route}", headers=TOKEN)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=60) as answer:
        assert (answer.headers["Egret-Capture"], answer.headers["Cache-Control"]) == ("complete", "no-store")
        assert essence(chain) in map(essence, run("-r", write(answer.read())).findings)
    assert get(port, route)[0] == get(port, route, Authorization="Bearer wrong")[0] == 401
    for other in ("0" * 32, "..", "..%2fevidence%2f" + chain["egret"]["incident"], ""):
        assert get(port, f"/incidents/{other}/capture", **TOKEN)[0] == 404
    egret.stop()
    egret, port = serve("--evidence", token="")
    assert get(port, route)[0] == 403 and "EGRET_STATUS_TOKEN" in get(port, route, **TOKEN)[1]
    egret.stop()
    assert "--evidence" in get(serve()[1], route, **TOKEN)[1]


def test_a_file_grows_with_its_incident_and_takes_a_late_secret(start, state, tmp_path, write):
    """The connection has been given up on when its secret comes."""
    net, tls, keys = Net(), Tls(tmp_path / "aside"), write("")
    late = over_tls(net.read(), tls)
    late.send(request("GET", "/a", "drop.example")).reply(response())
    first = net.wait(3).get("/").pcap()
    egret = start("-r", "-", "--keylog", keys, "--state", state, "--evidence", stdin=subprocess.PIPE)
    egret.process.stdin.write(first)
    egret.process.stdin.flush()
    path = file_of(state, egret.found("exfil-suspected").one("internal-access"))
    wait_for(path.exists)
    assert "exfil-chain" not in run("-r", path).rules
    keys.write_bytes((tmp_path / "aside").read_bytes())

    def leak_until_proved():
        nonlocal first
        late.send(POST).reply(response())
        egret.process.stdin.write(net.pcap()[len(first) :])
        egret.process.stdin.flush()
        first = net.pcap()
        time.sleep(0.3)
        return "exfil-chain" in egret.out.read_text()

    wait_for(leak_until_proved)
    egret.process.stdin.close()
    assert egret.process.wait(60) == 0 and file_of(state, egret.result().one("exfil-chain")) == path
    assert "exfil-chain" in run("-r", path).rules and secrets_in(path.read_bytes()) == secrets_in(keys.read_bytes())
