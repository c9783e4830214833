"""The manual's links lead somewhere, and its first guide works as it is written."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from machine import Machine
from support import EGRET, ROOT, SANITIZED, parse

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
GUIDE = (ROOT / "docs/getting-started.md").read_text()
STEPS = ["".join(re.findall(r"```sh\n(.*?)```", step, re.S)) for step in GUIDE.split("\n## ")[1:8]]
BUILD = Path(EGRET).parent
NEXT_STEP = "@@ next step"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page_and_the_source_names_only_those():
    assert [page.name for page in PAGES if page.name not in "README.md" + (ROOT / "README.md").read_text()] == []
    found = subprocess.run(["grep", "-rhoIE", r"docs/[a-z-]+\.md", "sensor", "dissectors", "packaging", "dashboards"],
                           cwd=ROOT, capture_output=True, text=True).stdout.split()
    assert found and [path for path in found if not (ROOT / path).exists()] == []


@pytest.fixture
def copy_of_this_machine(tmp_path):
    """What is written to it stays in memory. It has no egret, and no sight of the checkout."""
    root, scratch = tmp_path / "root", tmp_path / "scratch"
    script = f"""mkdir {root} {scratch}; mount -t tmpfs -o mode=755 none {scratch}; mkdir {scratch}/up {scratch}/work
        mount -t overlay -o lowerdir=/,upperdir={scratch}/up,workdir={scratch}/work none {root}"""
    is_mounted = subprocess.run(["sh", "-ec", script], capture_output=True).returncode == 0
    for folder in ("run", "home", "etc/egret", ROOT.relative_to("/")) if is_mounted else ():
        (root / folder).mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", root / folder], check=True)
    yield root if is_mounted else None
    subprocess.run(["umount", "--lazy", root, scratch], capture_output=True)


@pytest.fixture
def fresh_debian(built):
    """Only the package's dependencies, and what the guide installs from a mirror that the test host cannot reach."""
    root = built.unpack("systemd", "sudo", "curl", "python3", "openssl", "logrotate", "redis-server")
    subprocess.run(["chroot", root, "sh", "-ec", "dpkg --purge egret; deluser egret; rm -rf /var/*/egret"], check=True)
    return root


def by_package(root):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", root / "home/alice"],
                   check=True, capture_output=True)
    return STEPS


def by_cmake(root):
    subprocess.run(["env", f"DESTDIR={root}", "cmake", "--install", BUILD], check=True, capture_output=True)
    return ["sudo adduser --system --group egret\n", *STEPS[1:]]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer build is not packaged")
@pytest.mark.parametrize("files, install, prefix", [
    ("copy_of_this_machine", by_package, "/usr"),
    ("copy_of_this_machine", by_cmake, "/usr/local"),
    pytest.param("fresh_debian", by_package, "/usr", marks=pytest.mark.heavy),
])
def test_getting_started(files, install, prefix, request, hosts):
    root = request.getfixturevalue(files) or pytest.skip("this kernel mounts no overlay of the root")
    machine = Machine(root, hosts.add(), request.getfixturevalue("tree"), prefix)
    steps = install(root)
    _, _, doctor, leak, incidents, baseline, sent = machine.run(f"echo {NEXT_STEP}\n".join(steps)).split(NEXT_STEP)

    assert re.search(r"^ok +tls ", doctor, re.M) and "0 things to fix" in doctor
    assert [len(re.findall(r"to drop-\d+\.example", text)) for text in (leak, baseline, sent)] == [1, 2, 1]
    assert {incident["verdict"] for incident in json.loads(incidents)} == {"proved"}
    assert "port: 18401" in baseline and "port: 18403" not in baseline

    def rules():
        records = parse((root / "var/log/egret/findings.json").read_text().splitlines())
        return [record["rule"]["id"] for record in records if "repeats" not in record["egret"]]

    machine.run("sudo systemctl restart egret; until curl -sf 127.0.0.1:9464/healthz; do sleep 0.1; done")
    before = len(rules())
    machine.run("SSLKEYLOGFILE=/run/egret-keys/agent egret-drill work; sleep 1; sudo systemctl stop egret")
    assert rules()[before:] == []
    assert "not running" in machine.run("! sudo egret -c /etc/egret/egret.yaml --doctor")
    machine.run("sudo systemctl start egret; sleep 1; sudo tee -a /etc/egret/egret.yaml < baseline.yaml")
    machine.run("! sudo systemctl reload egret && sudo systemctl is-active egret")
