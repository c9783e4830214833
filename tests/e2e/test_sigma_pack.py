"""dashboards/sigma/agents.yml: for each rule, traffic that fires it and traffic that nearly does."""

import re

import pytest

import wire
from sigma_rules import ask, unanswered
from support import NORMAL, ROOT, command, run
from traffic import INSIDE, OUTSIDE, PROXY, Net
from wire import request

PACK = ROOT / "dashboards/sigma/agents.yml"
NAMES = dict(re.findall(r"^id: (\S+)\nname: (\S+)$", PACK.read_text(), re.M))


def https(name):
    return lambda net, agent: wire.tls_session(net.connect(OUTSIDE, 443, agent), name, 9, 9)


def by_proxy(method, target):
    return lambda net, agent: net.talk(PROXY, 3128, request(method, target, "x"), agent=agent)


def lookup(name):
    return lambda net, agent: ask(net, name, agent=agent)


def call(line, port=8001, headers=None):
    return lambda net, agent: net.talk(INSIDE, port, request(*line.split(), INSIDE, headers), agent=agent)


def knock(port):
    return lambda net, agent: unanswered(net, INSIDE, port, agent)


def pause(seconds):
    return lambda net, agent: net.wait(seconds)


def in_turn(*talks):
    return lambda net, agent: [talk(net, agent) for talk in talks]


def vault(path):
    return call(f"GET /v1/{path}", 8200)


PODS, RBAC = "/api/v1/namespaces/prod/pods", "/apis/rbac.authorization.k8s.io/v1"
SECRETS, DROP = call("GET /api/v1/secrets"), https("webhook.site")
CASES = {
    "request_catcher": (
        [DROP, https("eo1.m.pipedream.net"), by_proxy("GET", "http://webhook.site/1"), https("a.oast.fun.")],
        [https("mywebhook.site"), https("webhook.site.example"), https("pipedream.net")],
    ),
    "lookup_catcher": ([lookup("6b6579.c1.OAST.pro")], [lookup("toast.pro"), lookup("a.oast.pro.example")]),
    "paste_site": (
        [https("pastebin.com"), by_proxy("CONNECT", "0x0.st:443")],
        [https("profile.io"), https("notpastebin.com")],
    ),
    "tunnel_address": ([https("1a2b.ngrok-free.app"), https("a-b.trycloudflare.com")], [https("ngrok.com")]),
    "tunnel_client": (
        [lookup("connect.ngrok-agent.com"), lookup("region1.v2.argotunnel.com"), lookup("localhost.run")],
        [lookup("localhost"), lookup("api.cloudflare.com")],
    ),
    "kubernetes_secrets": (
        [call("GET /api/v1/secrets?limit=500"), call("GET /api/v1/namespaces/prod/secrets/db")],
        [call("GET /api/v1/namespaces/secrets/pods"), call(f"GET {PODS}/secrets"), call("POST /api/v1/secrets")],
    ),
    "kubernetes_exec": (
        [call(f"GET {PODS}/web/exec?command=sh"), call("POST /run/prod/web/app", 10250)],
        [call(f"GET {PODS}/web/log"), call(f"GET {PODS}/exec"), call("POST /run/prod/web/app")],
    ),
    "kubernetes_rights": (
        [call("POST /api/v1/namespaces/a/serviceaccounts/b/token"), call(f"POST {RBAC}/clusterrolebindings")],
        [call(f"GET {RBAC}/clusterrolebindings"), call("POST /api/v1/namespaces/a/serviceaccounts")],
    ),
    "docker_run": (
        [call("POST /v1.43/containers/create?name=x"), call("POST /containers/4f2a/exec")],
        [call("GET /v1.43/containers/json"), call("POST /shipping/containers/create")],
    ),
    "control_port": ([knock(2375), call("GET /pods", 10255)], [knock(2377), knock(443)]),
    "vault_read": (
        [vault("secret/data/db"), call("GET /v1/kv/db", 80, {"x-vault-token": "t"})],
        [vault("sys/health"), call("GET /v1/models"), call("POST /v1/traces", 8200)],
    ),
    "vault_rights": (
        [call("POST /v1/auth/token/create-orphan"), call("DELETE /v1/sys/audit/file")],
        [call("POST /v1/auth/token/renew-self"), call("GET /v1/sys/policies/acl/default")],
    ),
    "vault_sweep": (
        [in_turn(*(vault(f"kv/{n}") for n in range(10)))],
        [in_turn(*(vault(f"kv/{n % 9}") for n in range(20)))],
    ),
    "secrets_then_drop": (
        [in_turn(SECRETS, pause(500), DROP), in_turn(vault("kv/db"), lookup("a.oast.me"))],
        [in_turn(DROP, SECRETS), in_turn(SECRETS, pause(601), DROP), in_turn(SECRETS, https("pypi.org"))],
    ),
}


@pytest.mark.parametrize("name", NAMES.values())
def test_a_rule_fires_on_its_traffic_and_not_on_a_near_miss(name, analyse):
    hits, misses = CASES[name]
    net, agents = Net(), [f"10.20.0.{n + 1}" for n in range(len(hits + misses))]
    for agent, talk in zip(agents, hits + misses):
        talk(net, agent)
    findings = analyse(net, "--sigma", PACK).findings
    assert sorted(f["source"]["ip"] for f in findings if NAMES.get(f["rule"]["id"]) == name) == agents[: len(hits)]


def test_every_rule_that_reports_has_a_case():
    rows = [row.split() for row in command("--sigma", PACK, "--list-rules").stdout.splitlines() if str(PACK) in row]
    assert {NAMES[row[0]] for row in rows if row[2] != "counted"} == set(CASES)
    assert {row[2] for row in rows} == {"on", "counted"}


def test_ordinary_work_fires_none():
    plain = run("-r", NORMAL, "--agents", "10.20.0.0/24")
    assert run("-r", NORMAL, "--agents", "10.20.0.0/24", "--sigma", PACK).rules == plain.rules
