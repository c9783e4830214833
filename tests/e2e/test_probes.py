"""Real clients over HTTPS, with secrets from probes. probed.py keeps the probes to copies."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from probed import Probed, Root
from support import EGRET, ROOT, field, free_port, wait_for
from test_doctor import doctor
from test_evidence import PASSWORD, file_of, replay, tshark
from test_tls_live import CLIENTS, READ, SEND, WGET, assert_proved, serve  # noqa: F401

ADDRESSES = "127.0.0.1:8443", "198.51.100.2:443"
RUNTIMES = ROOT / "build/heavy/runtimes"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    built, made = tmp_path_factory.mktemp("built"), Root(tmp_path_factory.mktemp("root"))
    building = os.environ | {"CGO_ENABLED": "0", "GOCACHE": str(built / "cache"), "GOPATH": str(built / "path")}
    subprocess.run(["go", "build", "-ldflags=-s -w", "-o", built / "go", CLIENTS / "leak.go"], env=building, check=True)
    subprocess.run(["cc", "-s", "-o", built / "bare", CLIENTS / "leak.c", "-l:libssl.a", "-l:libcrypto.a"], check=True)
    for script in "leak.py", "leak.js":
        shutil.copy(CLIENTS / script, made.path)
    for name in "undici", "cjs-module-lexer", "acorn", "acorn-walk":  # Debian's node keeps these apart
        if (modules := Path("/usr/share/nodejs", name)).exists():
            shutil.copytree(modules, made.path / modules.relative_to("/"), ignore_dangling_symlinks=True)
    made.add_program(shutil.which("wget"))
    made.bare = made.add_program(built / "bare")
    made.clients = {
        "python": [*made.add_python(), "/leak.py"],
        "node": [made.add_program(shutil.which("node")), "/leak.js"],
        "gnutls": ["sh", "-ec", WGET],
        "go": [made.add_program(built / "go")],
    }
    return made


@pytest.fixture
def cgroup(hosts):
    made = Probed()
    yield made
    made.close()


@pytest.fixture
def state():
    """A folder that the user nobody can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder, "state")


@pytest.mark.parametrize("version", ["1.3", "1.2", "retry"])
@pytest.mark.parametrize("client", ["python", "node", "gnutls", "go"])
def test_a_library_with_symbols(client, version, cgroup, root, serve, start):  # noqa: F811
    host = serve(version)
    egret = cgroup.watch(start, host)
    cgroup.leak_until_proved(egret, host, root, *root.clients[client], READ, SEND)
    assert_proved(egret)
    probed = re.findall(r"probing (.+) in (\S+)", egret.stop().stderr)
    assert probed and all("AES" not in kind and (root.path / path[1:]).exists() for kind, path in probed)


@pytest.mark.parametrize("mode, version", [
    ("plain", "1.3"), ("plain", "1.2"), ("plain", "retry"), ("update", "1.3"), ("resume", "1.3"), ("resume", "1.2"),
])
def test_a_program_without_symbols(mode, version, cgroup, root, serve, start, state):  # noqa: F811
    host = serve(version)
    egret = cgroup.watch(start, host, "--state", state, "--evidence")
    cgroup.leak_until_proved(egret, host, root, root.bare, mode, *ADDRESSES)
    result = egret.stop()
    assert "probing AES keys in /bin/bare" in result.stderr
    assert "Wireshark cannot" in replay(state, result.one("exfil-chain")).stderr


def test_a_million_keys_cost_another_program_nothing(cgroup, root, serve, start):  # noqa: F811
    host = serve()
    egret = cgroup.watch(start, host, "--log", "http")
    cgroup.leak_until_proved(egret, host, root, root.bare, "plain", *ADDRESSES)
    flood = host.spawn(*cgroup.command(root, root.bare))
    for _ in range(10):
        host.run(*cgroup.command(root, root.bare, "plain", ADDRESSES[0], "127.0.0.1:8443"))
    flood.wait(60)
    assert egret.stop().logged("url.original", "destination.ip").count(("/c", "127.0.0.1")) == 10


def test_what_stays_closed_is_named(cgroup, root, serve, start, write):  # noqa: F811
    host, port = serve(), free_port()
    egret = cgroup.watch(start, host, "--status", port, "-c", write("limits: {tls_wait_milliseconds: 200}"))
    host.run(*cgroup.command(root, root.bare, "chacha", *ADDRESSES))
    egret.found("internal-access")
    closed = json.loads(host.run("curl", "-s", f"127.0.0.1:{port}/status").stdout)["tls"]["closed"]
    assert (closed[0]["agent"], closed[0]["reason"]) == ("host", "ChaCha20") and "AES-GCM" in closed[0]["remedy"]
    assert "unread TLS: host to 198.51.100.2, 1 connection (ChaCha20)" in egret.stop().stderr


def test_evidence_has_secrets_that_wireshark_can_use(cgroup, root, serve, start, state):  # noqa: F811
    host = serve()
    egret = cgroup.watch(start, host, "--state", state, "--evidence")
    cgroup.leak_until_proved(egret, host, root, *root.clients["python"], READ, SEND)
    chain = egret.stop().one("exfil-chain")
    assert "Wireshark cannot" not in replay(state, chain).stderr and file_of(state, chain).stat().st_uid == 65534
    posted = tshark(file_of(state, chain), "-Y", "http.request", "-T", "fields", "-e", "http.file_data")
    assert PASSWORD.decode() in posted


def test_a_process_outside_the_cgroup_keeps_its_secrets(cgroup, root, serve, start):  # noqa: F811
    host, python = serve(), root.clients["python"]
    egret = cgroup.watch(start, host)
    host.run(*cgroup.command(root, *python[:2], "-c", "import ssl, time; time.sleep(1)"))
    egret.said("probing OpenSSL")
    host.run("LD_LIBRARY_PATH=/lib", python[0], shutil.which("chroot"), root.path, *python[1:], READ, SEND)
    assert "unread: no secret 2; see --keylog" in egret.stop().stderr


def test_the_doctor_sees_that_probes_work(cgroup, root, serve):  # noqa: F811
    host, (home, *client) = serve(), root.clients["python"]
    again = 'n=0; while [ $((n += 1)) -lt 1000 ]; do "$@"; done'
    agent = host.spawn(*cgroup.command(root, home, "/bin/sh", "-c", again, "sh", *client, READ, SEND))
    said = doctor("-i", "any", "--tls-probes", cgroup.path, "--user", "nobody", prefix=host.prefix)
    (cgroup.path / "cgroup.kill").write_text("1")
    agent.wait()
    wait_for(lambda: "populated 0" in (cgroup.path / "cgroup.events").read_text())
    assert {("ok", "probes"), ("ok", "tls")} <= said.keys()


def test_what_is_missing_for_probes_is_named(cgroup, hosts):
    host = hosts.add()
    restricted = ["setpriv", "--bounding-set=-bpf,-perfmon"]
    lacking = host.run(*restricted, EGRET, "-i", "lo", "--tls-probes", cgroup.path, check=False)
    assert lacking.returncode == 2 and "needs CAP_PERFMON, CAP_BPF;" in lacking.stderr
    assert "no folder of a cgroup2 mount" in host.run(EGRET, "-i", "lo", "--tls-probes", "/tmp", check=False).stderr


@pytest.mark.heavy
@pytest.mark.parametrize("version", ["1.3", "1.2"])
@pytest.mark.parametrize("program, words", [
    ("node_modules/@oven/bun-linux-x64/bin/bun", ["NODE_TLS_REJECT_UNAUTHORIZED=0", "{}", "/leak.js"]),
    ("bin/deno", ["{}", "run", "-A", "--unsafely-ignore-certificate-errors", "/leak.js"]),
])
def test_bun_and_rustls(program, words, version, cgroup, serve, start, tmp_path):  # noqa: F811
    (tmp_path / "root").mkdir()
    host, root = serve(version), Root(tmp_path / "root")
    shutil.copy(CLIENTS / "leak.js", root.path)
    inside = root.add_program(RUNTIMES / program)
    devices = f"mkdir {root.path}/proc; mount -t proc proc {root.path}/proc; mknod {root.path}/dev/urandom c 1 9"
    holder = host.spawn("unshare", "--mount", "sh", "-ec", devices + "; echo; exec sleep 600")
    assert holder.stdout.readline()
    egret = cgroup.watch(start, host)
    host.prefix = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", *host.prefix[1:]]
    cgroup.leak_until_proved(egret, host, root, *(word.format(inside) for word in words), READ, SEND)
    assert field(egret.stop().one("exfil-chain"), "egret.decrypted")
