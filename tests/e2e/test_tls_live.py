"""Real clients over HTTPS, with secrets from a followed key log and from probes.

A probe is attached to a file. So every process in the probed cgroup runs private copies of its TLS library."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import Cgroup
from real_tls import certificate
from support import EGRET, field, free_port, get, wait_for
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


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """The folder of the copies, and the command of each client."""
    folder = tmp_path_factory.mktemp("private")
    listed = subprocess.run(["ldd", *map(shutil.which, ("openssl", "wget", "node"))], capture_output=True, text=True)
    for library in set(re.findall(r"=> (\S+lib(?:crypto|ssl|gnutls|nettle|node)\.so\S*)", listed.stdout)):
        shutil.copy(library, folder)
    shutil.copy(shutil.which("node"), folder)
    building = os.environ | {"CGO_ENABLED": "0", "GOCACHE": str(folder / "cache"), "GOPATH": str(folder / "path")}
    command = ["go", "build", "-ldflags=-s -w", "-o", folder / "go", CLIENTS / "leak.go"]
    subprocess.run(command, env=building, check=True)
    return folder, {
        "python": ["/usr/bin/python3", CLIENTS / "leak.py"],
        "node": [folder / "node", CLIENTS / "leak.js"],
        "gnutls": ["sh", "-ec", WGET],
        "go": [folder / "go"],
    }


@pytest.fixture
def cgroup(hosts):
    if platform.machine() != "x86_64" or "cgroup2" not in Path("/proc/self/mounts").read_text():
        pytest.skip("probes need x86-64 and a cgroup2 mount")
    made = Cgroup()
    yield made
    made.close()


def probing(start, host, cgroup):
    egret = start("-i", "any", "--tls-probes", cgroup.path, "--user", "nobody", prefix=host.prefix)
    wait_for(lambda: egret.process.poll() is not None or "watching" in egret.err.read_text())
    if re.search("they need Linux|CONFIG_CGROUP_PERF|also needs|PID namespace", egret.err.read_text()):
        pytest.skip(egret.err.read_text())
    return egret.said("watching")


def assert_proved(egret):
    chain = egret.found("exfil-chain").one("exfil-chain")
    assert (field(chain, "egret.chain.origin"), field(chain, "source.ip")) == ("127.0.0.1:8443", "198.51.100.1")


@pytest.mark.parametrize("client", ["python", "node", "gnutls"])
def test_a_followed_key_log(client, private, serve, start, tmp_path):
    host, keys = serve(), tmp_path / "keys"
    keys.mkdir()
    egret = start("-i", "any", "--keylog", keys, prefix=host.prefix).said("watching")
    host.run(f"SSLKEYLOGFILE={keys}/a", f"NODE_OPTIONS=--tls-keylog={keys}/a", *private[1][client], READ, SEND)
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


@pytest.mark.parametrize("version", ["1.3", "1.2", "retry"])
@pytest.mark.parametrize("client", ["python", "node", "gnutls", "go"])
def test_probes(client, version, cgroup, private, serve, start):
    host, (folder, commands) = serve(version), private
    egret = probing(start, host, cgroup)

    def leak_until_proved():  # a file that is new may lose its first connections
        host.run(f"LD_LIBRARY_PATH={folder}", *cgroup.prefix, *commands[client], READ, SEND)
        return "exfil-chain" in egret.out.read_text()

    wait_for(leak_until_proved)
    assert_proved(egret)
    probed = re.findall(r"probing \w+ in (\S+)", egret.stop().stderr)
    assert probed and all(path.startswith(str(folder)) for path in probed)


def test_a_process_outside_the_cgroup_keeps_its_secrets(cgroup, private, serve, start):
    host, (folder, commands) = serve(), private
    egret = probing(start, host, cgroup)
    host.run(f"LD_LIBRARY_PATH={folder}", *cgroup.prefix, "/usr/bin/python3", "-c", "import ssl, time; time.sleep(1)")
    egret.said("probing OpenSSL")
    host.run(f"LD_LIBRARY_PATH={folder}", *commands["python"], READ, SEND)
    assert "unread: no secret 2; see --keylog" in egret.stop().stderr


def test_what_is_missing_for_probes_is_named(cgroup, hosts):
    host = hosts.add()
    restricted = ["setpriv", "--bounding-set=-bpf,-perfmon"]
    lacking = host.run(*restricted, EGRET, "-i", "lo", "--tls-probes", cgroup.path, check=False)
    assert lacking.returncode == 2 and "needs CAP_PERFMON, CAP_BPF;" in lacking.stderr
    assert "no folder of a cgroup2 mount" in host.run(EGRET, "-i", "lo", "--tls-probes", "/tmp", check=False).stderr
