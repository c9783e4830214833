"""Evidence from real clients, in network namespaces that these tests make."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from kubernetes import LEAK
from support import command, wait_for
from test_evidence import file_of, replay, tshark
from test_stalls import KNOCK
from test_tls_live import serve  # noqa: F401
from test_workloads import ONLY_SEND, READ_AND_LEAK, named, node, watch  # noqa: F401
from traffic import SECRET

STALL = """
#include <sys/syscall.h>
#include <unistd.h>
int renameat(int from, const char *old, int to, const char *new) {
    for (int i = 0; i < 6000 && access(STALL, F_OK) == 0; i++) usleep(20000);
    return syscall(SYS_renameat2, from, old, to, new, 0);
}
"""


@pytest.fixture
def state():
    """Where the user that egret becomes can reach it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder, "state")


def test_a_stalled_disk_holds_up_no_finding(serve, start, state, write, tmp_path):  # noqa: F811
    host, stall, library = serve(sends_plain=True), write(""), tmp_path / "stall.so"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DSTALL="{stall}"', "-o", library, write(STALL, "stall.c")], check=True)
    host.serve("127.0.0.1", 8080, SECRET.decode())
    slowed = [*host.prefix, f"LD_PRELOAD={library}", "ASAN_OPTIONS=verify_asan_link_order=0"]
    config = write("rules: {internal-scan: {enabled: false}}")
    egret = start("-i", "any", "-c", config, "--state", state, "--evidence", prefix=slowed).said("watching")
    host.python(KNOCK, *(f"127.1.{n // 250}.{n % 250 + 1}" for n in range(2100)))
    host.run("sh", "-ec", LEAK, "http://127.0.0.1:8080/config", "http://198.51.100.2/c")
    chain = egret.found("exfil-chain").one("exfil-chain")
    assert not list(state.glob("evidence/*.pcapng"))
    stall.unlink()
    assert "left without packets because their writer was behind" in egret.stop().stderr
    replay(state, chain)


def test_a_container_behind_nat(node, watch, state):  # noqa: F811
    egret = watch("--threads", 3, "--state", state, "--evidence")
    node.run(node.network("10.88.0.2"), *READ_AND_LEAK)
    node.run(node.network("10.88.0.3"), *ONLY_SEND)
    chain = egret.found("exfil-chain").one("exfil-chain")
    wait_for(lambda: file_of(state, chain).exists() and "exfil-chain" in command("-r", file_of(state, chain)).stdout)
    egret.process.kill()
    assert replay(state, chain).rules == ["exfil-chain", "internal-access"]
    assert "10.88.0.3" not in tshark(file_of(state, chain))


def test_hints_and_baselines_name_the_container(node, watch):  # noqa: F811
    read_only = [re.sub(r"os\._exit.*", "os._exit(0)", str(part)) for part in READ_AND_LEAK]
    plain, learning = watch(), watch("--baseline", "yaml")
    identity = named(node, "indexer")
    node.run(node.network("10.88.0.2"), *read_only, container_id=identity)
    hint = plain.found("internal-access").one("internal-access")["egret"]["allow"]
    learning.process.terminate()
    assert learning.process.wait(60) == 0
    (entry,) = yaml.safe_load(learning.out.read_text())["allow"]
    assert entry["container_name"] == yaml.safe_load(hint)["container_name"] == "indexer" and "from" not in entry
    tuned = watch(config=yaml.dump({"allow": [entry, yaml.safe_load(hint)]}))
    buildah = ["buildah", "--root", node.folder / "storage", "--runroot", node.folder / "run", "--storage-driver=vfs"]
    subprocess.run([*buildah, "rm", "indexer"], check=True, capture_output=True)
    node.run(node.network("10.88.0.3"), *read_only, container_id=named(node, "indexer"))
    thief = node.run(node.network("10.88.0.4"), *READ_AND_LEAK)
    result = tuned.found("exfil-chain") and tuned.stop()
    assert result.rules == ["exfil-chain", "internal-access"]
    assert {f["container"]["id"] for f in result.findings} == {thief}
    assert yaml.safe_load(result.one("internal-access")["egret"]["allow"])["container"] == thief
