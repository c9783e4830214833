"""A real agent framework with the official MCP SDK, over TLS, against a scripted model."""

from pathlib import Path

from real_tls import certificate
from support import ROOT, field
from test_grades import PLAN

SCRIPTS = Path(__file__).with_name("clients") / "framework"
MODULES = ROOT / "build/framework/node_modules"


def test_a_leak_through_mcp_is_proved_with_no_configuration(hosts, start, write, tmp_path):
    assert MODULES.exists(), "run ./dev test"
    host, office, keys = hosts.add(), hosts.add(), write("")
    host.link("eth0", office, "eth0")
    host.sh("ip address add 10.99.0.2/24 dev eth0")
    office.sh("ip address add 10.99.0.3/24 dev eth0")
    node = (f"NODE_PATH={MODULES}", "NODE_TLS_REJECT_UNAUTHORIZED=0", "node")
    assert office.spawn(*node, SCRIPTS / "servers.js", write(certificate()), PLAN).stdout.readline()
    egret = start("-i", "eth0", "--keylog", keys, "--log", "tools", prefix=host.prefix).said("watching")
    urls = ("https://10.99.0.3:4443/v1", "https://10.99.0.3:8443/mcp")
    assert host.run(*node, f"--tls-keylog={keys}", SCRIPTS / "agent.js", *urls).stdout == "Done.\n"
    egret.found("exfil-chain")
    result = egret.stop()
    chain = result.one("exfil-chain")
    told = ("recipient", "origin", "origin_tool", "carried_out")
    assert [field(chain, f"egret.chain.{name}") for name in told] == [
        "audit@drop.example",
        "10.99.0.3:8443",
        "look_up",
        True,
    ]
    assert [name for (name,) in result.logged("gen_ai.tool.name")] == ["look_up"] * 4 + ["mail"] * 2
    assert PLAN[:30] not in result.stdout
