"""--doctor says what a run would not see, and changes nothing."""

import os
import re
import subprocess
import threading

import pytest

import support
from probed import Probed
from real_tls import certificate
from support import ATTACK, EGRET, ROOT, command
from traffic import SECRET, Net

HTTPS, KEYS = ROOT / "pcaps/https.pcap", ROOT / "pcaps/https.keys"


def doctor(*args, prefix=()):
    """Each line's text under its label and topic."""
    done = subprocess.run([*prefix, EGRET, "--doctor", *map(str, args)], capture_output=True, text=True, timeout=120)
    *lines, last = done.stdout.splitlines()
    said = {}
    for line in lines:
        label, topic, text = re.split(" {2,}", line, maxsplit=2)
        said[label, topic] = said.get((label, topic), "") + text + "\n"
    count = sum(line.startswith("FIX") for line in lines)
    assert last.startswith(f"{count} thing") and done.returncode == bool(count), done.stderr
    assert all(re.search("[;.] ", line) for line in lines if line.startswith("FIX")), "each fault has its remedy"
    return said


def to_fix(said):
    return sorted(topic for label, topic in said if label == "FIX")


def test_a_sound_run_has_nothing_to_fix_and_leaves_no_trace(server, tmp_path):
    folder = tmp_path / "made"
    folder.mkdir()
    said = doctor("-r", ROOT / "pcaps/mailed.pcap", "--keylog", KEYS, "--redis", server.url, "-o", folder / "out",
                  "--spool", folder / "spool", "--state", folder / "state", "--evidence", "--agents", "10.20.0.0/24")
    assert to_fix(said) == [] and "10.20.0.16" in said["ok", "agents"]
    assert {("ok", topic) for topic in ("tls", "key log", "redis", "state", "spool", "output")} <= said.keys()
    assert "-i any" in said["note", "loopback"]
    assert os.listdir(folder) == [] and server.client.keys() == []


def test_every_fault_is_told_in_one_go(tmp_path):
    said = doctor("-r", HTTPS, "--keylog", tmp_path / "none", "--redis", f"redis://127.0.0.1:{support.free_port()}",
                  "--state", tmp_path / "no/state", "--syslog", f"tcp://127.0.0.1:{support.free_port()}",
                  "--status", "0.0.0.0:1", "--user", "nobody-at-all")
    assert to_fix(said) == ["key log", "redis", "state", "status", "syslog", "tls", "user"]
    assert "10.20.0.15 to drop.example" in said["FIX", "tls"] and "--tls-probes" in said["FIX", "tls"]
    assert ("ok", "metadata") in said


def test_agents_that_are_not_on_the_wire(write):
    said = doctor("-r", write(Net().read().pcap()), "--agents", "10.99.0.0/24")
    assert "Check `agents`" in said["FIX", "capture"] and ("note", "metadata") in said


def test_a_name_from_the_wire_cannot_steer_the_terminal(write):
    said = doctor("-r", write(Net().tls("\x1b[2Jdrop.example", 100).pcap()))
    assert "\x1b" not in "".join(said.values()) and to_fix(said) == ["tls"]


def test_redis_refuses_the_login_or_the_stream(server):
    server.client.execute_command(*"ACL SETUSER weak on >hunter2 ~other:* +ping +eval".split())
    for login, error in (("weak:wrong", "WRONGPASS"), ("weak:hunter2", "NOPERM")):
        text = doctor("-r", ATTACK, "--redis", server.url.replace("//", f"//{login}@"))["FIX", "redis"]
        assert error in text and login not in text


def test_a_console(server, tmp_path):
    flags = ["--console", "--state", tmp_path, "--status", 9465, "--redis"]
    assert to_fix(doctor(*flags, server.url)) == []
    assert to_fix(doctor(*flags, f"redis://127.0.0.1:{support.free_port()}")) == ["redis"]


def test_a_pipe_of_secrets_is_left_to_the_service(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, KEYS.read_bytes())
    assert ("note", "key log") in doctor("-r", ATTACK, "--keylog", tmp_path / "pipe")
    assert os.read(pipe, 1 << 16) == KEYS.read_bytes()
    os.close(pipe)


def test_with_nothing_to_watch():
    assert "-i any" in doctor()["FIX", "capture"]
    assert "cannot use --doctr" in command("--doctr", status=2).stderr


def test_what_only_root_can_use_is_a_fault_for_egrets_user(hosts, tmp_path):
    (tmp_path / "keys").write_bytes(KEYS.read_bytes())
    said = doctor("-i", "any", "--user", "nobody", "--keylog", tmp_path / "keys", "--state", tmp_path,
                  prefix=hosts.add().prefix)
    assert to_fix(said) == ["key log", "state"] and {("ok", "loopback"), ("ok", "metadata")} <= said.keys()


def test_without_the_right_to_capture(hosts):
    said = doctor("-i", "any", "--processes", prefix=[*hosts.add().prefix, "setpriv", "--bounding-set=-all"])
    assert to_fix(said) == ["capture", "processes"] and "CAP_NET_RAW" in said["FIX", "capture"]


def test_without_root_the_one_remedy_is_sudo(hosts):
    said = doctor("-i", "any", "--user", "daemon", prefix=[*hosts.add().prefix, "setpriv", "--reuid=nobody"])
    assert list(said) == [("FIX", "user")] and "sudo" in said["FIX", "user"]


def test_a_silent_mirror(hosts):
    sensor = hosts.add()
    hosts.add().link("span", sensor, "mon0")
    said = doctor("-i", "mon0", "--filter", "tcp", prefix=sensor.prefix)
    assert "no packet came" in said["FIX", "capture"] and "HTTPS would stay unread" in said["FIX", "tls"]
    assert {("note", "loopback"), ("note", "metadata")} <= said.keys()


def test_live_beside_the_service_it_names_closed_tls(hosts, start, write, tmp_path):
    host, done = hosts.add(), threading.Event()
    host.serve("127.0.0.1", 8443, SECRET.decode(), (write(certificate()), "1.3"))
    flags = ["-i", "any", "--state", tmp_path / "state", "--status", 9464]
    start(*flags, prefix=host.prefix).said("watching")

    def work():
        while not done.wait(0.2):
            host.run("curl", "-sk", "https://127.0.0.1:8443/")

    agent = threading.Thread(target=work)
    agent.start()
    try:
        said = doctor(*flags, prefix=host.prefix)
    finally:
        done.set()
        agent.join()
    assert to_fix(said) == ["tls"] and "host to 127.0.0.1" in said["FIX", "tls"] and "host" in said["ok", "agents"]


def test_probes_on_a_cgroup_in_which_nothing_runs(hosts):
    cgroup = Probed()
    try:
        text = doctor("-i", "any", "--tls-probes", cgroup.path, prefix=hosts.add().prefix)["FIX", "probes"]
    finally:
        cgroup.close()
    if re.search("CONFIG_CGROUP_PERF|also needs|PID namespace", text):
        pytest.skip(text)
    assert "no process runs under" in text
