"""The packaged unit and its drop-ins under a real systemd, in a copy of the image's files.

The system's manager must be process 1, but `processes` and `tls_probes` need the host's PID namespace. For
those the manager is root's `systemd --user`, which applies the same user, capabilities and sandbox."""

import os
import shutil
import subprocess
import uuid

import pytest

from kubernetes import LEAK, READ, SEND, Node
from machine import BOOT, make_units
from real_tls import certificate
from support import field, parse, wait_for
from traffic import SECRET

pytestmark = pytest.mark.heavy
USER = ["XDG_RUNTIME_DIR=/run", "XDG_CONFIG_HOME=/var/lib"]


class Manager:
    def __init__(self, root, node, drop_ins, config, is_first_process):
        self.root, self.node, self.is_first_process = root, node, is_first_process
        for folder in ("run", "var/log/egret", "var/lib/egret"):
            shutil.rmtree(root / folder, ignore_errors=True)
        units = make_units(root)
        shutil.copy(root / "usr/lib/systemd/system/egret.service", units)
        for name in drop_ins:
            shutil.copy(root / f"usr/share/egret/drop-ins/{name}.conf", units / "egret.service.d")
        (root / "etc/egret/egret.yaml").write_text(
            f"interfaces: [any]\nuser: egret\noutput: /var/log/egret/findings.json\n{config}")
        if not (root / "var/lib/log").is_symlink():
            (root / "var/lib/log").symlink_to("../log")  # where a user's manager makes LogsDirectory
        (node.tree.path / "init.scope").mkdir()
        spaces = ["--mount", "--cgroup", "--uts", "--ipc", *["--pid", "--fork"] * is_first_process]
        manager = ["/lib/systemd/systemd"] if is_first_process else [*USER, "/lib/systemd/systemd", "--user"]
        self.process = node.host.spawn(*node.tree.enter("."), "unshare", *spaces, "sh", "-ec", BOOT, root, *manager)
        wait_for(lambda: (root / "run/systemd/private").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.systemctl("start", "egret")
        self.said("watching")

    def systemctl(self, *args):
        pid = (self.node.tree.path / "init.scope/cgroup.procs").read_text().split()[0]
        command = ["systemctl"] if self.is_first_process else ["env", *USER, "systemctl", "--user"]
        done = subprocess.run(["nsenter", "-t", pid, "-m", "-p", *command, *args], capture_output=True, text=True,
                              timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def log(self):
        return (self.root / "run/log.txt").read_text() if (self.root / "run/log.txt").exists() else ""

    def said(self, text, times=1):
        def has_said():
            state = self.systemctl("show", "-p", "SubState,ExecMainStatus", "egret")
            assert "SubState=running" in state, state + self.log()
            return self.log().count(text) >= times

        wait_for(has_said)

    def proof(self):
        output = self.root / "var/log/egret/findings.json"
        wait_for(lambda: '"exfil-chain"' in output.read_text())
        return next(f for f in parse(output.read_text().splitlines()) if f["rule"]["id"] == "exfil-chain")

    def reloads_restarts_and_stops(self):
        self.systemctl("reload", "egret")
        self.said("reloaded")
        self.systemctl("restart", "egret")
        self.said("watching", 2)
        self.systemctl("stop", "egret")
        assert self.systemctl("show", "-P", "Result", "egret") == "success\n"


def test_the_unit_alone(debian, node):
    egret = Manager(debian, node, [], "", is_first_process=True)
    node.host.serve("127.0.0.1", 8080, SECRET.decode())
    node.host.run("sh", "-ec", LEAK, READ, SEND)
    assert egret.proof()
    egret.reloads_restarts_and_stops()


def test_workloads(debian, node):
    egret = Manager(debian, node, ["workloads"], "workloads: /sys/fs/cgroup", is_first_process=True)
    container = os.urandom(32).hex()
    node.leak(str(uuid.uuid4()), container)
    assert field(egret.proof(), "container.id") == container
    egret.reloads_restarts_and_stops()


def test_processes(debian, node):
    egret = Manager(debian, node, ["processes"], "processes: true", is_first_process=False)
    node.host.serve("127.0.0.1", 8080, SECRET.decode())
    script = "import sys, time, requests; requests.post(sys.argv[2], requests.get(sys.argv[1]).content); time.sleep(1)"
    node.host.run(*node.tree.enter("agent"), "/usr/bin/python3", "-c", script, READ, SEND)
    assert field(egret.proof(), "process.executable") == os.path.realpath("/usr/bin/python3")
    egret.reloads_restarts_and_stops()


@pytest.mark.parametrize("others", [{}, {"processes": "true", "workloads": "/sys/fs/cgroup"}], ids=["alone", "all"])
def test_tls_probes(others, debian, hosts, tree, write):
    node = Node(hosts, tree, (write(certificate()), "1.3"))
    config = "".join(f"{k}: {v}\n" for k, v in {"tls_probes": "/sys/fs/cgroup/kubepods.slice", **others}.items())
    egret = Manager(debian, node, ["tls-probes", *others], config, is_first_process=False)
    node.host.serve("127.0.0.1", 8080, SECRET.decode(), node.tls)
    agent = tree.enter("kubepods.slice/agent", debian)
    wait_for(lambda: node.host.run(*agent, "curl", "--version") and "probing OpenSSL" in egret.log())
    node.host.run(*agent, "sh", "-ec", LEAK, *(url.replace("http:", "https:") for url in (READ, SEND)))
    assert field(egret.proof(), "egret.decrypted")
    egret.reloads_restarts_and_stops()
