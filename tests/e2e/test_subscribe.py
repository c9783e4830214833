"""dashboards/siem/subscribe.py, through what happens to a Redis."""

import signal
import subprocess

import pytest

from servers import BOTH
from support import ROOT, wait_for

SCRIPT, STREAM = ROOT / "dashboards/siem/subscribe.py", "egret:findings"
pytestmark = pytest.mark.parametrize("kind", BOTH)


def add(node, numbers):
    together = node.client.pipeline()
    for number in numbers:
        together.xadd(STREAM, {"finding": number})
    together.execute()


def read_all(url, *args, status=0):
    done = subprocess.run([SCRIPT, "--url", url, "--until-empty", *args], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return list(map(int, done.stdout.split())), done.stderr


def test_it_outlives_restarts_and_the_loss_of_its_group(kind, servers, tmp_path):
    node, out, err = servers.redis(kind=kind), tmp_path / "out", tmp_path / "err"
    with out.open("w") as stdout, err.open("w") as stderr:
        hearing = ["env", "--default-signal=INT"]  # which a shell has its background jobs ignore
        member = subprocess.Popen([*hearing, SCRIPT, "--url", node.url], stdout=stdout, stderr=stderr)

    def prints(*numbers):
        wait_for(lambda: list(map(int, out.read_text().split())) == [*numbers])
        wait_for(lambda: node.do("XPENDING", STREAM, "siem")[0] == 0)

    try:
        add(node, [1])
        prints(1)
        node.kill()
        wait_for(lambda: "waiting for Redis" in err.read_text())
        node.start()  # empty
        add(node, [2])
        prints(1, 2)
        node.do("SAVE")
        node.kill()
        node.start()  # with the group
        add(node, [3])
        prints(1, 2, 3)
        node.do("XGROUP", "DESTROY", STREAM, "siem")
        prints(1, 2, 3, 2, 3)
        node.do("DEL", STREAM)
        add(node, [4])
        prints(1, 2, 3, 2, 3, 4)
        assert err.read_text().count("the group siem was lost") == 3 and "trimmed" not in err.read_text()
        member.send_signal(signal.SIGINT)
        assert member.wait(60) == 0
    finally:
        member.kill()
        member.wait()


def test_abandoned_entries_are_found_behind_many_that_are_not(kind, servers):
    node = servers.redis(kind=kind)
    add(node, range(2505))
    node.do("XGROUP", "CREATE", STREAM, "siem", 0)
    ((_, entries),) = node.do("XREADGROUP", "GROUP", "siem", "busy", "STREAMS", STREAM, ">")
    node.do("XCLAIM", STREAM, "siem", "dead", 0, *(entry[0] for entry in entries[2500:]), "IDLE", 7_200_000)
    assert read_all(node.url, "--take-over", "3600") == ([*range(2500, 2505)], "")


def test_it_says_what_was_trimmed_and_only_then(kind, servers):
    node = servers.redis(kind=kind)
    add(node, range(10))
    assert read_all(node.url) == ([*range(10)], "")
    add(node, range(10, 20))
    node.do("XTRIM", STREAM, "MAXLEN", 10)  # exactly those that were read
    assert read_all(node.url) == ([*range(10, 20)], "")
    add(node, range(20, 300))
    node.do("XTRIM", STREAM, "MAXLEN", 250)
    printed, said = read_all(node.url)
    assert printed == [*range(50, 300)] and said.count("trimmed") == 1 and "up to 30 findings" in said
    add(node, [300])
    assert read_all(node.url) == ([300], "")


@pytest.mark.parametrize("holder", ["me", "dead"])
def test_pending_entries_are_finished_or_reported(holder, kind, servers):
    node = servers.redis(kind=kind)
    add(node, range(10))
    node.do("XGROUP", "CREATE", STREAM, "siem", 0)
    node.do("XREADGROUP", "GROUP", "siem", holder, "STREAMS", STREAM, ">")
    node.do("XTRIM", STREAM, "MAXLEN", 6)
    printed, said = read_all(node.url, "--consumer", "me", "--take-over", "0" if holder == "dead" else "3600")
    assert printed == [*range(4, 10)] and "4 findings were trimmed before they were acknowledged" in said
    assert node.do("XPENDING", STREAM, "siem")[0] == 0


def test_tls_the_documented_user_and_a_wrong_password(kind, servers):
    node = servers.redis("tls-auth-clients no", kind=kind, certificate=servers.certificate("redis"))
    node.add_documented_user("ACL SETUSER reader")
    add(node, [7])
    url = f"rediss://reader:%s@localhost:{node.port}?ssl_ca_certs={servers.authority.file}&ssl_check_hostname=true"
    assert read_all(url % "hunter2") == ([7], "")
    assert "invalid username-password" in read_all(url % "wrong", status=1)[1]
