import os
import subprocess
from pathlib import Path

import pytest

from support import EGRET, ROOT, SANITIZED, parse

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer build is not packaged")


def call(*args, **options):
    done = subprocess.run(list(map(str, args)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def proves_the_sample(prefix):
    lines = call(prefix / "bin/egret", "-r", prefix / "share/egret/attack.pcap", cwd="/").stdout.splitlines()
    return "exfil-chain" in [finding["rule"]["id"] for finding in parse(lines)]


def test_the_debian_package(tmp_path):
    call("cpack", "--config", Path(EGRET).parent / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    (package,), root = tmp_path.glob("*.deb"), tmp_path / "root"
    depends = call("dpkg-deb", "-f", package, "Depends").stdout
    assert [
        name
        for name in ("libpcap", "libndpi", "libhiredis", "libmicrohttpd", "libbpf", "adduser")
        if name not in depends
    ] == []
    call("dpkg-deb", "-x", package, root)
    assert sorted(os.listdir(root)) == ["etc", "usr"] and proves_the_sample(root / "usr")
    assert (
        "valid"
        in call(
            root / "usr/bin/egret", "-c", root / "etc/egret/egret.yaml", "--user", "nobody", "--check-config"
        ).stdout
    )
    manual = call("man", "--warnings", "-l", root / "usr/share/man/man1/egret.1.gz")
    assert "--baseline" in manual.stdout and manual.stderr == ""
    completion = root / "usr/share/bash-completion/completions/egret"
    assert (
        call(
            "bash", "-c", f'. {completion}; COMP_WORDS=(egret --format j) ; COMP_CWORD=2; _egret; echo "$COMPREPLY"'
        ).stdout
        == "json\n"
    )
    rotation = tmp_path / "rotation"
    rotation.write_text((root / "etc/logrotate.d/egret").read_text().replace("su egret egret", ""))
    rotation.chmod(0o644)
    assert "error" not in call("/usr/sbin/logrotate", "-d", "-s", tmp_path / "state", rotation).stderr
    unit = root / "usr/lib/systemd/system/egret.service"
    assert "ExecStart=/usr/bin/egret -c /etc/egret/egret.yaml\n" in unit.read_text()
    unit.write_text(unit.read_text().replace("/usr/bin/egret", f"{root}/usr/bin/egret"))
    assert "egret.service" not in call("systemd-analyze", "verify", "--man=no", unit).stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_a_plain_build_of_a_clone_installs_and_runs(tmp_path):
    source, build = tmp_path / "source", tmp_path / "source/build"
    call("git", "clone", "-q", f"file://{ROOT}", source)
    call("cmake", "-S", source, "-B", build)
    call("cmake", "--build", build, "--parallel", "2")
    call("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert "CMAKE_BUILD_TYPE:STRING=Release" in (build / "CMakeCache.txt").read_text()
    headers = call("readelf", "-d", "--dyn-syms", "-W", build / "egret").stdout
    assert "NOW PIE" in headers and "__stack_chk_fail" in headers
    source.rename(tmp_path / "gone")
    assert proves_the_sample(tmp_path / "prefix")
