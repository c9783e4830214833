import base64
import json
import os
import re
import socket
import subprocess

import pytest
import yaml

from support import INCIDENTS, ROOT, free_port, get, parse


@pytest.fixture
def port(start):
    chosen = free_port()
    egret = start("-r", INCIDENTS, "--status", chosen).said("still serving")
    yield chosen
    egret.stop()


def test_status_and_health(port):
    status = json.loads(get(port, "/status")[1])
    assert get(port, "/healthz")[:2] == (200, "ok\n")
    assert (status["state"], status["findings"]["critical"], status["counters"]["tcp_gaps"]) == ("finished", 4, 0)
    agents = json.loads(get(port, "/agents")[1])
    assert {"drop.example", "wiki.corp.example"} <= {target.get("name") for target in agents[0]["targets"]}


@pytest.mark.parametrize(
    "query, rules",
    [
        ("limit=1&level=high", ["secret-exfil"]),
        ("rule=exfil-chain", ["exfil-chain"] * 2),
        ("rule=nothing", []),
        ("level=high&agent=10.20.0.16", ["imds-credentials", "imds-access"]),
    ],
)
def test_findings_filters(query, rules, port):
    found = json.loads(get(port, "/findings?" + query)[1])
    assert [f["rule"]["id"] for f in parse(map(json.dumps, found))] == rules


def test_refusals(port):
    assert [get(port, f"/findings?{query}")[0] for query in ("level=x", "agent=x", "limit=-1")] == [400] * 3
    assert get(port, "/../etc/passwd")[0] == 404 and get(port, "/status", "POST")[0] == 405
    assert get(port, "/status", Host="rebound.example")[0] == 403 and get(port, "/", Host="localhost:1")[0] == 200


def test_a_slow_client_holds_up_no_other(port):
    with socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"GET /status HTTP/1.1\r\nHo")
        assert get(port, "/healthz")[0] == 200


def test_token(start):
    port = free_port()
    start("-r", INCIDENTS, "--status", port, env=os.environ | {"EGRET_STATUS_TOKEN": "s3cret"}).said("still serving")
    basic = "Basic " + base64.b64encode(b"anyone:s3cret").decode()
    tries = ["", "Bearer s3cre", "Bearer s3crett", "Basic s3cret", "Bearer s3cret", basic]
    assert [get(port, "/metrics", Authorization=each, Host="any.example")[0] for each in tries] == [401] * 4 + [200] * 2


def test_metrics_pass_promtool_and_have_every_name_that_the_dashboards_use(start, server):
    port = free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as syslog:
        syslog.bind(("127.0.0.1", 0))
        outputs = "--redis", server.url, "--syslog", f"udp://127.0.0.1:{syslog.getsockname()[1]}"
        start("-r", INCIDENTS, "--status", port, *outputs).said("still serving")
    metrics = get(port, "/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert 'egret_findings_total{level="critical"} 4\n' in metrics
    used = "".join((ROOT / "dashboards" / name).read_text() for name in ("grafana.json", "prometheus-alerts.yml"))
    names, limits = set(re.findall(r"egret_\w+", used)), re.findall(r'limit=~?"([\w|]+)"', used)
    assert len(names) > 10 and names <= set(re.findall(r"^# TYPE (egret_\w+)", metrics, re.M))
    assert limits and all(f'limit="{name}"' in metrics for name in "|".join(limits).split("|"))


def test_grafana_queries_parse(write):
    panels = json.loads((ROOT / "dashboards/grafana.json").read_text())["panels"]
    rules = [
        {"record": f"q{panel['id']}{target['refId']}", "expr": re.sub(r"\[\$\w+\]", "[5m]", target["expr"])}
        for panel in panels
        for target in panel["targets"]
    ]
    done = subprocess.run(
        ["promtool", "check", "rules", write(yaml.dump({"groups": [{"name": "g", "rules": rules}]}))],
        capture_output=True,
    )
    assert done.returncode == 0 and f"{len(rules)} rules".encode() in done.stdout


def test_each_alert_fires_on_its_trouble_and_not_before(write):
    rules = ROOT / "dashboards/prometheus-alerts.yml"
    rising, flat = "0x30 1+1x60", "0x90"
    troubles = {
        "EgretCriticalFinding": {'egret_findings_total{level="critical"}': rising},
        "EgretDown": {'up{job="egret"}': "1x30 0x60"},
        "EgretUnhealthy": {"egret_healthy": "1x30 0x60"},
        "EgretFindingsLost": {"egret_redis_shed_total": rising},
        "EgretAtLimit": {'egret_limit_hits_total{limit="flows"}': rising},
        "EgretLostCoverage": {'egret_coverage_losses_total{agent="10.20.0.15",limit="proof_bytes"}': "_x60 1x30"},
        "EgretReadsLessTls": {"egret_tls_read_total": "0+1x30 30x60", 'egret_tls_unread_total{reason="quic"}': rising},
        "EgretReloadRefused": {"egret_reload_failures_total": rising},
        "EgretPoorMirror": {
            "egret_flows_total": "0+2x90",
            "egret_flows_with_gaps_total": rising,
            "egret_flows_one_sided_total": flat,
            "egret_flows_cut_total": flat,
        },
    }
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": when,
                    "exp_samples": samples,
                }
                for when, samples in (("29m", []), ("80m", [{"labels": f'{{alertname="{alert}"}}', "value": 1}]))
            ],
        }
        for alert, series in troubles.items()
    ]
    assert set(troubles) == {rule["alert"] for rule in yaml.safe_load(rules.read_text())["groups"][0]["rules"]}
    subprocess.run(
        ["promtool", "test", "rules", write(yaml.dump({"rule_files": [str(rules)], "tests": tests}))], check=True
    )
