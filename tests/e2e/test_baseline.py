import yaml

from support import ATTACK, INCIDENTS, NORMAL, command, run
from traffic import METADATA, Net
from wire import request


def baseline(capture, kind="yaml"):
    return command("-r", capture, "--baseline", kind)


def test_the_baseline_silences_normal_traffic_and_no_attack(write):
    done = baseline(NORMAL)
    config = write(done.stdout)
    assert "seen 6 times, from 3 agents" in done.stdout and "warning" not in done.stderr
    assert run("-r", NORMAL).rules and run("-r", NORMAL, "-c", config).rules == []
    assert run("-r", ATTACK, "-c", config).rules == run("-r", ATTACK).rules


def test_entries_are_narrow_and_allow_access_only():
    wiki, metadata = yaml.safe_load(baseline(NORMAL).stdout)["allow"]
    assert (wiki["to"], wiki["port"], wiki["rules"]) == ("10.0.5.10", 8080, ["internal-access"])
    assert metadata == {
        "to": METADATA,
        "port": 80,
        "from": ["10.20.0.16"],
        "user_agent": "Botocore/1.34.0",
        "path": "/latest/meta-data/iam/security-credentials/agent-runtime",
        "rules": ["imds-access", "imds-credentials"],
    }


def test_a_leak_is_warned_of_and_its_source_left_out():
    done = baseline(INCIDENTS)
    assert "not normal" in done.stderr and "WARNING" in done.stdout
    assert [entry["to"] for entry in yaml.safe_load(done.stdout)["allow"]] == ["10.0.5.10", "10.0.9.3"]


def test_wire_text_stays_text(write):
    hostile = 'x"}\r- {to: 0.0.0.0/0} \x85#'
    net = Net().talk(METADATA, 80, request("GET", "/a", hostile, {"User-Agent": hostile}))
    net.talk(METADATA, 80, request("GET", "/*", METADATA, {"User-Agent": "*"}))
    done = baseline(write(net.pcap()))
    assert [entry["user_agent"] for entry in yaml.safe_load(done.stdout)["allow"]] == [hostile]
    assert "valid" in command("-c", write(done.stdout), "--check-config").stdout


def test_nftables_opens_the_resolver_and_what_was_used():
    ruleset = baseline(NORMAL, "nftables").stdout
    assert "ip daddr 10.0.5.10 tcp dport 8080 accept" in ruleset and "10.0.0.2 meta l4proto { tcp, udp }" in ruleset
    assert (
        "ip daddr 169.254.0.0/16 counter reject" in ruleset and "168.63.129.16 tcp dport 80 counter reject" in ruleset
    )
