"""Ordinary events neither hide a leak nor put a secret in a finding, and what a limit costs is said."""

import base64
import gzip
import io
import json
import lzma
import random
import resource
import signal
import sqlite3
import struct
import zipfile

import pytest

import support
from support import field, free_port, get, run
from test_grades import PLAN
from traffic import AGENT, INSIDE, OUTSIDE, SECRET, Net
from wire import request

PASSWORD = json.loads(SECRET)["db_password"].encode()
GZIP = {"Content-Encoding": "gzip"}


def log(size, lines_a_second=100_000):
    line = ('{"ts":"2026-02-25T06:%02d:%02d","level":"info","msg":"health check ok","service":"billing",'
            '"path":"/healthz","status":200}\n')
    seconds = (n // lines_a_second for n in range(size // len(line)))
    return "".join(line % (second // 60 % 60, second % 60) for second in seconds).encode()


def document(seed, size):
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(2000)]
    return " ".join(rng.choices(words, k=size // 6)).encode()[:size]


def zipped(data):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("app.log", data)
    return out.getvalue()


def test_a_discovered_agent_is_watched_after_a_restart(analyse, tmp_path):
    options = {"base": "agents: [auto]\n"}
    assert "agent-discovered" in analyse(Net().tls("api.openai.com", 500), "--state", tmp_path / "s", **options).rules
    later = Net().wait(3 * 86400).read().post(SECRET).read(agent="10.20.0.99")
    assert sorted(analyse(later, "--state", tmp_path / "s", **options).rules) == ["exfil-chain", "internal-access"]


def test_the_packaged_configuration_needs_no_discovery():
    assert "\nagents:" not in (support.ROOT / "packaging/egret.yaml").read_text()


@pytest.mark.parametrize("hours, is_proved", [(0.5, True), (23.5, True), (24.5, False)])
def test_a_credential_is_remembered_for_a_day(hours, is_proved, analyse):
    assert ("exfil-chain" in analyse(Net().read().wait(hours * 3600).post(PASSWORD)).rules) == is_proved


def test_polled_credentials_do_not_push_out_a_page(analyse):
    net = Net()
    for _ in range(1500):
        net.wiki(SECRET).wait(30)
    net.wiki(PLAN.encode()).wiki(SECRET).post(PLAN.encode())
    assert "exfil-chain" in analyse(net, config="limits: {agent_proof_bytes: 512KiB}").rules


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_credential_is_found_anywhere_in_a_long_reply(pack, analyse):
    body = pack(document(1, 3 << 20) + b"\n" + SECRET + b"\n" + document(2, 100_000))
    result = analyse(Net().wiki(body, headers=GZIP if pack is gzip.compress else None).post(PASSWORD))
    assert result.rules == ["exfil-chain"] and f"lost for {AGENT}" in result.stderr


@pytest.mark.parametrize("head, pause", [
    (b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n", 0),
    (b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n", 0),
    (b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n", 1),
    (b"", 0),
])
def test_a_stream_does_not_go_blind(head, pause, analyse):
    net = Net()
    tcp = net.connect(INSIDE, 4222).send(request("GET", "/events", INSIDE) if head else b"SUB plans 1\r\n")
    for n in range(30):
        tcp.reply((b"" if n else head) + b"data: " + document(n, 50_000) + b"\n\n")
    net.wait(pause)
    tcp.reply(b"data: " + PLAN.encode() + b"\n\n")
    assert "exfil-chain" in analyse(net.post(PLAN.encode())).rules


@pytest.mark.parametrize("lines_a_second", [100_000, 1])
def test_compressed_logs_leave_work_for_a_password(lines_a_second, analyse):
    net = Net()
    for _ in range(6):
        net.wiki(gzip.compress(log(1 << 20, lines_a_second)), headers=GZIP)
    assert "exfil-chain" in analyse(net.wiki(SECRET).post(base64.b64encode(PASSWORD))).rules


@pytest.mark.parametrize("lines_a_second", [100_000, 20, 1])
@pytest.mark.parametrize("pack", [gzip.compress, zipped, lzma.compress])
def test_an_honest_archive_of_logs_raises_nothing(pack, lines_a_second, analyse):
    assert analyse(Net().wiki(PLAN.encode()).post(pack(log(2 << 20, lines_a_second)))).rules == []


def test_a_secret_amid_repeated_lines_is_found(analyse):
    archive = gzip.compress(log(1 << 20) + b"note: " + PASSWORD + b"\n" + log(1 << 20))
    assert analyse(Net().wiki(SECRET).post(archive)).rules == ["exfil-chain"]


def test_an_allow_entry_does_not_silence_unread_traffic(analyse):
    bomb = gzip.compress(bytes(40 << 20))
    assert analyse(Net().wiki(bomb, headers=GZIP)).rules == ["inspection-evaded"]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_heavy_agents_leave_work_for_another(threads, analyse):
    net, heavy = Net().wiki(SECRET), gzip.compress(log(6 << 20, 1).replace(b"\n", b" "))
    for n in range(12):
        net.post(heavy, GZIP, agent=f"10.20.0.{100 + n}")
    net.post(gzip.compress(b" " * 30_000 + base64.b64encode(PASSWORD)))
    assert "exfil-chain" in analyse(net, "--threads", threads).rules


def crowd(count, size, is_same):
    net, agents = Net(), [f"10.20.0.{n + 1}" for n in range(count)]
    documents = [document(0 if is_same else n, size) for n in range(count)]
    for agent, text in zip(agents, documents):
        net.wiki(text, agent=agent)
    for agent, text in zip(agents, documents):
        net.post(text[5000:6000], agent=agent)
    return net


@pytest.mark.parametrize("is_same, memory", [(False, "12800KiB"), (True, "5MiB")])
def test_many_agents_fit_in_little_memory(is_same, memory, analyse):
    result = analyse(crowd(50, 100_000, is_same), config=f"limits: {{proof_bytes: {memory}}}")
    assert result.rules.count("exfil-chain") == 50 and "coverage was lost" not in result.stderr


def test_lost_coverage_is_named_with_its_agent_and_its_setting(start, write):
    port, config = free_port(), write(support.CONFIG + "limits: {proof_bytes: 256KiB}")
    egret = start("-c", config, "-r", write(crowd(4, 100_000, False).pcap()), "--status", port)
    egret.said("still serving").said("coverage was lost for 10.20.0.")
    status = json.loads(get(port, "/status")[1])
    assert {(loss["limit"], loss["agent"][:8]) for loss in status["coverage"]} == {("proof_bytes", "10.20.0.")}
    assert "Raise limits.proof_bytes" in status["warnings"][0]
    assert 'egret_coverage_losses_total{agent="10.20.0.' in get(port, "/metrics")[1]


def commented(net, comment):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(">II", kind, len(body) + 12) + body + struct.pack(">I", len(body) + 12)

    text = f"egret evidence, version 1\n{comment}\n".encode()
    option = struct.pack(">HH", 1, len(text)) + text + bytes(-len(text) % 4 + 4)
    blocks = [block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1) + option),
              block(1, struct.pack(">HHI", 101, 0, 0))]
    for packet in net.packets:
        time, size = int(packet.time * 1e6), len(packet.ip)
        blocks.append(block(6, struct.pack(">5I", 0, time >> 32, time & 0xFFFFFFFF, size, size) + packet.ip))
    return b"".join(blocks)


@pytest.mark.parametrize("comment", [
    "agent: 10.20.0.200", f"internal: {OUTSIDE}", f"metadata_endpoint: {OUTSIDE}:80", "proof_seconds: 1",
    f"proxy: {INSIDE}:8080", f"sanctioned_address: {OUTSIDE}", "sanctioned_name: drop.example",
])
@pytest.mark.parametrize("secret", [SECRET, PLAN.encode()], ids=["credential", "passage"])
def test_a_comment_removes_no_finding(comment, secret, write):
    result = run("-r", write(commented(Net().read(secret).wait(5).post(secret), comment)))
    assert {"internal-access", "exfil-chain"} <= set(result.rules) and "is evidence" in result.stderr
    assert secret != SECRET or field(result.one("exfil-chain"), "egret.level") == "critical"


def test_what_a_comment_adds_says_so(write):
    net = Net().read(server="198.18.0.4").post(SECRET)
    assert run("-r", write(commented(net, "level: low"))).rules == []
    chain = run("-r", write(commented(net, "internal: 198.18.0.4"))).one("exfil-chain")
    assert field(chain, "egret.rests_on_comment") and "rests on the capture's comment" in chain["message"]


@pytest.mark.parametrize("path, secret", [
    ("/login;password=hunter2", "hunter2"), ("/token=tundra-margin/ledger", "ledger"), ("/a;jsessionid=k3/b", "k3"),
    ("/v1/izWXg2pN.46dTbuKn.JFrci8ij", "46dTbuKn"), ("/v1/izWXg2pN/46dTbuKn/JFrci8ij", "46dTbuKn"),
    ("/aB3.x9Q.Lk2.p7Z.mN4", "x9Q"), ("/api_key:hunter2", "hunter2"),
])
def test_a_secret_in_a_path_is_not_shown(path, secret, analyse):
    assert secret not in json.dumps(analyse(Net().read(b"ok", path=path)).one("internal-access"))


def test_a_path_of_words_and_numbers_is_shown(analyse):
    path = "/api/v1/users/123456/orders/78901/report-2026.v2.json"
    assert field(analyse(Net().read(b"ok", path=path)).one("internal-access"), "url.path") == path


def key_lines(first, count):
    return "".join(f"CLIENT_RANDOM {n:064x} {n:096x}\n" for n in range(first, first + count))


def test_a_long_key_log_is_kept_whole_for_a_file(analyse, write):
    assert "limits.tls_secrets" not in analyse(Net().read(), "--keylog", write(key_lines(1, 270_000))).stderr


def limit_files(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def leaks(count):
    net = Net()
    for n in range(count):
        agent = f"10.20.{n // 200}.{n % 200 + 1}"
        net.read(agent=agent).post(SECRET, agent=agent)
    return net.pcap()


def test_a_full_disk_leaves_whole_lines(write, tmp_path):
    out, capture = tmp_path / "out", write(leaks(10))
    support.command("-r", capture, "-o", out, "--format", "json", status=3, preexec_fn=limit_files(5000))
    kept = len(support.parse(out.read_text().splitlines()))
    with out.open("a") as file:
        file.write('{"torn": ')
    support.command("-r", capture, "-o", out, "--format", "json")
    assert kept and len(support.parse(out.read_text().splitlines()[kept + 1:])) == 20


def test_a_state_that_could_not_be_kept_fails_the_run(write, tmp_path):
    support.command("-r", write(leaks(300)), "--state", tmp_path / "s", status=3, preexec_fn=limit_files(400_000))


def test_a_cut_state_gives_back_what_is_left(write, tmp_path):
    state = tmp_path / "s"
    run("-r", write(leaks(20)), "--state", state)
    (state / "egret.db").write_bytes((state / "egret.db").read_bytes()[:-8192])
    assert "was damaged" in run("-r", write(Net().pcap()), "--state", state).stderr
    kept = sqlite3.connect(state / "egret.db").execute("SELECT count(*) FROM findings WHERE rule = 'exfil-chain'")
    assert kept.fetchone()[0] >= 17


def test_a_second_configuration_is_refused(write):
    result = support.command("-c", write("{}"), "-c", write("{}"), "--check-config", status=2)
    assert "-c is given twice" in result.stderr
