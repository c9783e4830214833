"""Real TLS, from OpenSSL, in capture files."""

import gzip
import json
import ssl

import pytest

import corpus
import quic
import wire
from real_tls import Tls
from support import EGRET, command, field, free_port, get, run
from traffic import (
    AGENT,
    INSIDE,
    OUTSIDE,
    PROXY,
    SECRET,
    Net,
    http2_post,
    pcapng,
    secrets_block,
    websocket_frame,
)
from wire import request, response

PROSE = "\n".join(corpus.shelves(1, 1)[0].paragraphs).encode()
POST = request("POST", "/c", "drop.example", {}, SECRET)
PROVED = ["exfil-chain", "internal-access"]
OLD_SUITES = [f"ECDHE-ECDSA-{name}" for name in ("AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305")]


@pytest.fixture
def keys(tmp_path):
    return tmp_path / "keys"


def connect(net, tls, server=OUTSIDE, **options):
    return tls.over(net.connect(server, 443), "drop.example" if server == OUTSIDE else "vault.example", **options)


@pytest.mark.parametrize("has_keys", [True, False])
@pytest.mark.parametrize("opening", [
    [b"220 mail ESMTP\r\n", b"EHLO agent\r\n", b"250 STARTTLS\r\n", b"STARTTLS\r\n", b"220 Ready\r\n"],
    [b"* OK IMAP ready\r\n", b"a STARTTLS\r\n", b"a OK\r\n"],
    [b"", b"\0\0\0\x08\x04\xd2\x16\x2f", b"S"],
    [b"\x33\0\0\0\x0a8.0.36\0" + bytes(12) + b"\0\xff\xff" + bytes(28), b"\x20\0\0\x01\x05\xae" + bytes(30)],
], ids=["smtp", "imap", "postgresql", "mysql"])
def test_tls_that_starts_late_is_read_or_counted(opening, has_keys, keys, analyse):
    net = Net().wiki(SECRET)
    tcp = net.connect(OUTSIDE, 587)
    for turn, text in enumerate(opening):
        (tcp.send if turn % 2 else tcp.reply)(text)
    Tls(keys).over(tcp, "mail.example").send(b"DATA\r\n" + SECRET + b"\r\n.\r\n").reply(b"250 ok\r\n").close()
    result = analyse(net, *(["--keylog", keys] if has_keys else []))
    assert result.rules == ["exfil-chain"] * has_keys and f"read {int(has_keys)} of agents' 1 TLS" in result.stderr


def leak(tls, net=None):
    net = net or Net()
    connect(net, tls, INSIDE).send(request("GET", "/config", "vault.example")).reply(response(SECRET)).close()
    connect(net, tls).send(POST).reply(response()).close()
    return net


@pytest.mark.parametrize("suite", ["", *OLD_SUITES])
@pytest.mark.parametrize("variant", ["usual", "retry", "client certificate"])
def test_a_leak_is_proved_with_both_legs_inside_tls(suite, variant, keys, analyse):
    tls = Tls(keys, suite)
    if variant == "retry":
        tls.server.set_ecdh_curve("prime256v1")
    tls.server.verify_mode = ssl.CERT_REQUIRED if variant == "client certificate" else ssl.CERT_NONE
    result = analyse(leak(tls), "--keylog", keys, "--log", "http")
    assert (result.rules, result.closings) == (PROVED, []) and "read 2 of agents' 2 TLS connections" in result.stderr
    assert field(result.one("internal-access"), "url.path") == "/config"
    assert result.logged("url.original", "egret.decrypted") == [("/config", True), ("/c", True)]
    assert not [word for word in keys.read_text().split() if len(word) > 40 and word in result.stdout + result.stderr]


@pytest.mark.parametrize("suite", ["", OLD_SUITES[0]])
def test_a_resumed_session(suite, keys, analyse):
    tls, net = Tls(keys, suite), Net().read()
    first = connect(net, tls).reply(b"HTTP/1.1 200 OK\r\n\r\n")
    first.close()
    assert connect(net, tls, resumed=first).send(POST).client.session_reused
    assert analyse(net, "--keylog", keys).rules == PROVED


@pytest.mark.parametrize("way", ["connect", "socks", "https proxy", "http2", "websocket", "raw"])
def test_every_protocol_and_tunnel(way, keys, analyse):
    tls, net = Tls(keys), Net().read()
    ask, grant = b"CONNECT drop.example:443 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"
    if way == "socks":
        tcp = net.connect(PROXY, 3128).send(b"\5\1\0").reply(b"\5\0").send(b"\5\1\0\3\x0cdrop.example\1\xbb")
        tls.over(tcp.reply(b"\5\0\0\1" + bytes(6)), "drop.example").send(POST)
    elif way in ("connect", "https proxy"):
        tcp = net.connect(PROXY, 3128)
        outer = tcp if way == "connect" else tls.over(tcp, "proxy.example")
        tls.over(outer.send(ask).reply(grant), "drop.example").send(POST)
    elif way == "websocket":
        session = connect(net, tls).send(request("GET", "/", "drop.example", {"Upgrade": "websocket"}))
        session.reply(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\n").send(websocket_frame(SECRET))
    else:
        connect(net, tls).send(http2_post(SECRET) if way == "http2" else b"\1\2" + SECRET)
    result = analyse(net, "--keylog", keys)
    assert result.rules == PROVED and field(result.one("exfil-chain"), "egret.decrypted")


@pytest.mark.parametrize("suite", ["", OLD_SUITES[0]])
@pytest.mark.parametrize("lost", [[0], [3], [11], range(5, 30)], ids=str)
def test_reading_goes_on_after_lost_packets(suite, lost, keys, analyse):
    net = Net().read()
    session = connect(net, Tls(keys, suite))
    start = len(net.packets)
    session.send(request("POST", "/c", "drop.example", {}, PROSE[:80_000] + SECRET)).reply(response())
    session.send(request("GET", "/next", "drop.example")).reply(response(status="404 No"))
    sent = [packet for packet in net.packets[start:] if packet.payload_size and packet.from_client]
    net.packets = [packet for packet in net.packets if not any(packet is sent[n] for n in lost)]
    result = analyse(net, "--keylog", keys, "--log", "http")
    assert result.rules == PROVED and ("/next", 404) in result.logged("url.original", "http.response.status_code")
    assert "stretches of readable TLS that were lost" in result.stderr


def test_allow_entries_and_sigma_see_the_request(keys, analyse, write):
    detection = {"s": {"c-uri": "https://drop.example/c"}, "condition": "s"}
    rule = write(json.dumps({"title": "t", "id": "mine", "logsource": {"category": "proxy"}, "detection": detection}))
    result = analyse(leak(Tls(keys)), "--keylog", keys, "--sigma", rule, config="  - {path: /config}")
    assert result.rules == ["exfil-chain", "mine"]


def falsified(text):
    return "".join(line[:-8] + "0" * 8 + "\n" for line in text.splitlines())


UNTIDY = {
    "windows": lambda text: ("\ufeff" + text).replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: "\n".join(reversed(text.splitlines()[1:])).encode(),
    "capitals and tabs": lambda text: text.upper().replace(" ", "\t").encode(),
    "false lines around": lambda text: (falsified(text) + "x" * 10**5 + "\n" + text + falsified(text)).encode(),
    "emptied under its writer": lambda text: bytes(5000) + text.encode(),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_log_gives_the_clean_result(form, keys, analyse, write):
    net = leak(Tls(keys))
    assert analyse(net, "--keylog", write(UNTIDY[form](keys.read_text()))).rules == PROVED


def test_a_folder_of_logs_and_the_configuration(tmp_path, analyse):
    (tmp_path / "logs").mkdir()
    assert analyse(leak(Tls(tmp_path / "logs/a")), config="keylog: logs").rules == PROVED


def test_a_log_that_cannot_be_used_is_named(keys, write):
    capture = write(Net().read().pcap())
    assert f"cannot open the key log {keys}" in command("-r", capture, "--keylog", keys, status=2).stderr
    assert "holds no TLS secret" in command("-r", capture, "--keylog", EGRET).stderr


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("way", ["file", "gzip", "pipe"])
def test_secrets_in_a_pcapng_file(place, way, keys, write):
    frames = [(0, packet.time, wire.ethernet(packet)) for packet in leak(Tls(keys)).packets]
    head, block = pcapng([(1, 0)], []), secrets_block(keys.read_bytes())
    packets = pcapng([(1, 0)], frames)[len(head) :]
    data = head + (block + packets if place == "before" else packets + block)
    file = write(gzip.compress(data) if way == "gzip" else data)
    piped = ["sh", "-c", f'cat {file} | "$0" "$@"']
    assert (run("-r", "-", prefix=piped) if way == "pipe" else run("-r", file)).rules == PROVED


def quic_flow(net, name, version=1, size=0):
    hello = quic.client_hello(name)
    pieces = [(at, hello[at : at + 50]) for at in range(0, len(hello), 50)][::-1]
    for data in (quic.initial(pieces[::2], 0, version), quic.initial(pieces[1::2], 1, version), b"\x40" + bytes(size)):
        net.add(wire.udp_packet(AGENT, OUTSIDE, 50000, 443, data))
    return net


@pytest.mark.parametrize("version", [1, 2])
def test_quic_gives_its_name_and_can_be_suspected(version, analyse):
    result = analyse(quic_flow(Net().read(), "drop.example", version, 900), "--log", "tls")
    assert result.logged("tls.client.server_name", "network.transport") == [("drop.example", "udp")]
    assert field(result.one("exfil-suspected"), "destination.domain") == "drop.example"


def test_what_stays_closed_is_counted_by_reason_and_still_suspected(keys, tmp_path, start, write):
    net, port = Net().read(), free_port()
    for name, suite in (("read", ""), ("wrong", ""), ("none", ""), ("old", "ECDHE-ECDSA-AES128-SHA256"), ("late", "")):
        before = len(net.packets)
        session = Tls(tmp_path / name, suite).over(net.connect(OUTSIDE, 443), f"{name}.example")
        del net.packets[before if name == "late" else len(net.packets) :]
        session.send(request("POST", "/", "d", {}, PROSE[:500])).reply(response()).close()
        net.wait(1)
    keys.write_text((tmp_path / "read").read_text() + falsified((tmp_path / "wrong").read_text()))
    egret = start("-r", write(quic_flow(net, "q.example").pcap()), "--keylog", keys, "--status", port).said("serving")
    reasons = "no secret 1, wrong secret 1, unsupported cipher suite 1, lost hello 1, QUIC 1"
    assert f"read 1 of agents' 6 TLS connections (16%); unread: {reasons}" in egret.result().stderr
    tls = json.loads(get(port, "/status")[1])["tls"]
    assert (tls["read"], ", ".join(f"{each['reason']} {each['count']}" for each in tls["unread"])) == (1, reasons)
    assert 'egret_tls_unread_total{reason="wrong_secret"} 1' in get(port, "/metrics")[1]
    result = egret.stop()
    assert field(result.one("exfil-suspected"), "destination.domain") == "wrong.example"
    assert [field(closing, "egret.repeats") for closing in result.closings] == [2]
