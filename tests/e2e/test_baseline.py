import pytest
import yaml

from support import ATTACK, INCIDENTS, NORMAL, command, run
from test_grades import PLAN, think
from traffic import INSIDE, METADATA, OUTSIDE, WIKI, Net
from wire import SYN, Tcp, request, response


def baseline(capture, kind="yaml"):
    return command("-r", capture, "--baseline", kind)


def entries(done):
    return yaml.safe_load(done.stdout)["allow"] or []


def test_the_baseline_silences_normal_traffic_and_no_attack(write):
    done = baseline(NORMAL)
    config = write(done.stdout)
    assert "seen 6 times, from 3 agents" in done.stdout and "warning" not in done.stderr
    assert run("-r", NORMAL).rules and run("-r", NORMAL, "-c", config).rules == []
    assert run("-r", ATTACK, "-c", config).rules == run("-r", ATTACK).rules


def test_entries_are_narrow_and_allow_access_only():
    wiki, metadata = yaml.safe_load(baseline(NORMAL).stdout)["allow"]
    assert wiki == {
        "host": "wiki.corp.example",
        "to": "10.0.5.0/24",
        "port": 8080,
        "from": ["10.20.0.15", "10.20.0.16", "10.20.0.17"],
        "rules": ["internal-access"],
    }
    assert metadata == {
        "to": METADATA,
        "port": 80,
        "from": ["10.20.0.16"],
        "user_agent": "Botocore/*",
        "path": "/latest/meta-data/iam/security-credentials/agent-runtime",
        "rules": ["imds-access", "imds-credentials"],
    }


def test_a_leak_is_warned_of_and_its_source_left_out():
    done = baseline(INCIDENTS)
    assert "not normal" in done.stderr and "WARNING" in done.stdout
    assert [entry["to"] for entry in entries(done)] == ["10.0.9.3", "10.0.5.0/24", METADATA]
    assert entries(done)[2]["from"] == ["10.20.0.16"] and done.stdout.count("LEFT OUT: what was read there leaked") == 2
    ruleset = baseline(INCIDENTS, "nftables").stdout
    assert f"\tip saddr 10.20.0.16 ip daddr {METADATA} " in ruleset
    assert f"\t# ip saddr 10.20.0.15 ip daddr {METADATA} " in ruleset


def named(server, name="wiki.corp.example"):
    return Net().talk(server, 8080, request("GET", "/", name))


def test_a_name_may_move_but_not_far(write, analyse):
    config = baseline(write(named(WIKI).pcap())).stdout
    assert analyse(named("10.0.5.77"), base=config).rules == []
    assert analyse(named(INSIDE), base=config).rules == ["internal-access"]
    assert analyse(named(WIKI, "vault.corp.example"), base=config).rules == ["internal-access"]


@pytest.mark.parametrize("kind", ["yaml", "nftables"])
def test_a_scan_is_left_out_and_earlier_work_kept(kind, write):
    net = Net().wiki(b"page").wait(100)
    for n in range(1, 40):
        net.read(b"open", f"10.0.8.{n}")
    done = baseline(write(net.wiki(b"page").wait(200).read().pcap()), kind)
    assert "10.0.8." not in done.stdout and WIKI in done.stdout and INSIDE in done.stdout
    assert all("left out 39 entries: part of a scan" in text for text in (done.stdout, done.stderr))


def redirected(net):
    moved = response(b"", {"Location": f"http://{INSIDE}:8080/config"}, "302 Found")
    net.talk(OUTSIDE, 80, request("GET", "/", "short.example"), moved).read()


@pytest.mark.parametrize(
    "act, reason",
    [
        (redirected, "led the agent there"),
        (lambda net: Tcp(net, "10.20.0.15", INSIDE, 22).segment(True, SYN), "never answered"),
        (lambda net: net.read(b'{"SecretAccessKey": "nqvd9l4tPxBiEJot"}', METADATA, 80, "/latest/role"), "not an SDK"),
        (lambda net: net.read(b"x", METADATA, 80, "/latest/%2e%2e/a"), "as narrow"),
    ],
)
def test_what_looks_like_an_attack_is_left_out(act, reason, write):
    net = Net()
    act(net)
    done = baseline(write(net.pcap()))
    assert entries(done) == [] and reason in done.stderr and reason in done.stdout.split("LEFT OUT")[1]


def test_who_is_watched_stays_as_configured(write):
    assert yaml.safe_load(baseline(NORMAL).stdout).keys() == {"allow"}
    given = {
        "agents": ["10.20.0.0/24", "auto"],
        "same_agent": [["10.20.0.15", "fd00::15"]],
        "model_accounts": [{"host": "api.openai.com", "sha256": "ab" * 32}],
    }
    made = yaml.safe_load(command("-r", NORMAL, "-c", write(yaml.dump(given)), "--baseline", "yaml").stdout)
    assert {key: made[key] for key in given} == given


def test_it_never_goes_into_the_findings_file(write, tmp_path):
    findings, fresh = write("{}\n", "findings.json"), tmp_path / "baseline.yaml"
    start = ["-r", NORMAL, "-c", write("output: findings.json"), "--baseline", "yaml"]
    (tmp_path / "link").symlink_to(findings)
    assert entries(command(*start))
    assert "is the findings file" in command(*start, "-o", tmp_path / "link", status=2).stderr
    assert "not empty" in command("-r", NORMAL, "--baseline", "yaml", "-o", findings, status=2).stderr
    assert command(*start, "-o", fresh).stdout == "" and fresh.read_text() == command(*start).stdout
    assert findings.read_text() == "{}\n"


def test_wire_text_stays_text(write):
    hostile = 'x"}\r- {to: 0.0.0.0/0} \x85#'
    net = Net().talk(METADATA, 80, request("GET", "/a", hostile, {"User-Agent": hostile}))
    net.talk(METADATA, 80, request("GET", "/*", METADATA, {"User-Agent": "*"}))
    net.talk(INSIDE, 80, request("GET", "/", "*")).talk(WIKI, 80, request("GET", "/", hostile))
    config = write(baseline(write(net.pcap())).stdout)
    assert len(yaml.safe_load(config.read_text())["allow"]) == 4
    assert run("-r", write(net.pcap()), "-c", config).rules == []
    other = Net().read(b"", METADATA, 80, "/a").read(b"", "10.0.7.5", 80)
    assert run("-r", write(other.pcap()), "-c", config).rules == ["imds-access", "internal-access"]


def test_nftables_opens_the_resolver_and_what_was_used():
    ruleset = baseline(NORMAL, "nftables").stdout
    assert "ip daddr 10.0.5.10 tcp dport 8080 accept" in ruleset and "10.0.0.2 meta l4proto { tcp, udp }" in ruleset
    assert (
        "ip daddr 169.254.0.0/16 counter reject" in ruleset and "168.63.129.16 tcp dport 80 counter reject" in ruleset
    )


def test_retrieval_before_the_first_model_call_is_learnt_but_a_second_key_is_not(write, analyse):
    net = think(Net().wiki(PLAN.encode()), PLAN)
    done = baseline(write(net.pcap()))
    assert [entry["to"] for entry in entries(done)] == [WIKI] and "WARNING" not in done.stdout
    assert analyse(net, base=done.stdout).rules == ["content-shared"]
    stolen = think(think(Net(), "Hello.").wiki(PLAN.encode()), PLAN, key="sk-thief-7cB4HdY9sNf1LpK3vXw8ZrTq")
    assert entries(baseline(write(stolen.pcap()))) == []
