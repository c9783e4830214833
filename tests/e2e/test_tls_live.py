"""Real clients over HTTPS, with secrets from a followed key log."""

import subprocess
from pathlib import Path

import pytest

from real_tls import certificate
from support import field, free_port, get, wait_for
from traffic import SECRET, Net

CLIENTS = Path(__file__).with_name("clients")
READ, SEND = "https://127.0.0.1:8443/config", "https://198.51.100.2/c"
WGET = 'o="-q --no-check-certificate"; wget $o -O /dev/null --post-data "$(wget $o -O - "$0")" "$1"'


@pytest.fixture
def serve(hosts, write):
    def make_host(version="1.3", sends_plain=False):
        host, outside, tls = hosts.add(), hosts.add(), (write(certificate()), version)
        host.link("eth0", outside, "eth0")
        host.sh("ip address add 198.51.100.1/24 dev eth0")
        outside.sh("ip address add 198.51.100.2/24 dev eth0")
        host.serve("127.0.0.1", 8443, SECRET.decode(), tls)
        outside.serve("198.51.100.2", *((80,) if sends_plain else (443, "ok", tls)))
        return host

    return make_host


def assert_proved(egret):
    chain = egret.found("exfil-chain").one("exfil-chain")
    assert (field(chain, "egret.chain.origin"), field(chain, "source.ip")) == ("127.0.0.1:8443", "198.51.100.1")


@pytest.mark.parametrize("client", [["/usr/bin/python3", CLIENTS / "leak.py"], ["node", CLIENTS / "leak.js"],
                                    ["sh", "-ec", WGET]], ids=["python", "node", "gnutls"])
def test_a_followed_key_log(client, serve, start, tmp_path):
    host, keys = serve(), tmp_path / "keys"
    keys.mkdir()
    egret = start("-i", "any", "--keylog", keys, prefix=host.prefix).said("watching")
    host.run(f"SSLKEYLOGFILE={keys}/a", f"NODE_OPTIONS=--tls-keylog={keys}/a", *client, READ, SEND)
    assert_proved(egret)
    assert "read 2 of agents' 2 TLS" in egret.stop().stderr


@pytest.mark.parametrize("change", ["created", "rotated", "written anew", "renamed and written on"])
def test_late_secrets_keep_a_read_before_its_plain_copy(change, serve, start, write, tmp_path):
    host, keys, aside = serve(sends_plain=True), tmp_path / "keys", tmp_path / "aside"
    if change != "created":
        keys.write_text("# an earlier line\n")
    config = write("limits: {tls_wait_milliseconds: 20000}")
    egret = start("-i", "any", "-c", config, "--keylog", keys, prefix=host.prefix).said("watching")
    host.run(f"SSLKEYLOGFILE={aside}", "/usr/bin/python3", CLIENTS / "leak.py", READ, "http://198.51.100.2/c")
    if change in ("rotated", "renamed and written on"):
        keys.rename(tmp_path / "old")
    with open(tmp_path / "old" if change.startswith("renamed") else keys, "w" if "anew" in change else "a") as log:
        log.write(aside.read_text())
    assert_proved(egret)


def test_only_the_agent_concerned_waits_for_a_secret(hosts, start, write):
    server, patient, other = hosts.add(), hosts.add(), hosts.add()
    for n, client in enumerate((patient, other), 1):
        server.link(f"eth{n}", client, "eth0")
        server.sh(f"ip address add 10.9.{n}.1/24 dev eth{n}")
        client.sh(f"ip address add 10.9.{n}.2/24 dev eth0")
    server.serve("10.9.1.1", 8443, "ok", (write(certificate()), "1.3"))
    server.serve("10.9.2.1", 8080, "ok")
    config = write("agents: [10.9.1.2, 10.9.2.2]\nlimits: {tls_wait_milliseconds: 20000}")
    egret = start("-i", "any", "-c", config, "--keylog", write(""), prefix=server.prefix).said("watching")
    patient.run("curl", "-sk", "https://10.9.1.1:8443/")
    other.run("curl", "-s", "http://10.9.2.1:8080/")
    wait_for(lambda: '"10.9.2.1:8080"' in egret.out.read_text(), 10)
    assert "unread: no secret 1" in egret.stop().stderr


def test_a_folder_of_finished_logs_leaves_room_and_a_bad_log_fails_health(start, tmp_path):
    folder, port = tmp_path / "keys", free_port()
    folder.mkdir()
    for n in range(1100):
        (folder / str(n)).write_text(f"CLIENT_RANDOM {n:064x} {n:096x}\n")
    arguments = "-r", "-", "--keylog", folder, "--keylog", tmp_path / "later/log", "--status", port
    egret = start(*arguments, stdin=subprocess.PIPE)
    egret.process.stdin.write(Net().read().pcap())
    egret.process.stdin.flush()
    egret.said("127.0.0.1")
    (folder / "new").write_text(f"CLIENT_RANDOM {2000:064x} {1:096x}\n")
    with open(folder / "0", "a") as reopened:
        reopened.write(f"CLIENT_RANDOM {2001:064x} {1:096x}\n")
    wait_for(lambda: "egret_tls_secrets_total 1102\n" in get(port, "/metrics")[1], 20)
    (tmp_path / "later").write_text("no folder")
    wait_for(lambda: "cannot open the key log" in get(port, "/healthz")[1], 20)
    (tmp_path / "later").unlink()
    wait_for(lambda: get(port, "/healthz")[0] == 200, 20)


def test_without_its_secret_a_connection_is_given_up_on(serve, start, write):
    host, config = serve(), write("limits: {tls_wait_milliseconds: 200}")
    egret = start("-i", "any", "-c", config, "--keylog", write(""), prefix=host.prefix).said("watching")
    host.run("/usr/bin/python3", CLIENTS / "leak.py", READ, SEND)
    assert egret.found("internal-access") and "unread: no secret 2" in egret.stop().stderr
