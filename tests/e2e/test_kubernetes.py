"""The manifest and egret against a real API server, through the manifest's own service account."""

import json
import os
import time
import uuid

import pytest

from kubernetes import MANIFEST, NODE, PORT, TLS_PATCH, URL, pod_object
from support import field

pytestmark = pytest.mark.heavy


class Sensor:
    def __init__(self, cluster, node, start, write):
        self.cluster, self.node, self.start, self.write = cluster, node, start, write
        self.token = write(cluster.token())

    def watch(self):
        api = {"node": NODE, "url": URL, "token_file": str(self.token), "ca_file": str(self.cluster.ca)}
        config = {"kubernetes": api}
        self.egret = self.start("-i", "any", "--workloads", self.node.tree.path, "-c", self.write(json.dumps(config)),
                                prefix=self.node.host.prefix).said("watching")

    def proof(self, pod):
        before = self.egret.result().rules.count("exfil-chain")
        self.node.leak(*pod)
        findings = self.egret.found("exfil-chain", before + 1).findings
        return [f for f in findings if f["rule"]["id"] == "exfil-chain"][-1]

    def names(self, pod, name):
        """Findings do not wait for the API, so the first may come before the name."""
        for _ in range(40):
            finding = self.proof(pod)
            if field(finding, "orchestrator.resource.name") == name:
                return finding
            time.sleep(2)
        raise AssertionError(self.egret.err.read_text())


@pytest.fixture
def sensor(cluster, node, start, write):
    return Sensor(cluster, node, start, write)


def test_the_manifest_and_its_patch_are_accepted_and_grant_little(cluster):
    assert cluster.applied.count(" created\n") == 6
    patched = cluster.kubectl("-n", "egret", "patch", "daemonset", "egret", "--patch-file", TLS_PATCH, "-o", "json")
    template = json.loads(patched)["spec"]["template"]
    assert template["spec"]["containers"][0]["securityContext"]["capabilities"]["drop"] == ["ALL"]
    # Admission judges pods, and no controller here makes one.
    template["metadata"] |= {"name": "egret", "namespace": "egret"}
    assert cluster.create({"apiVersion": "v1", "kind": "Pod", **template})
    token = cluster.token()
    asked = ["list pods", "watch pods", "get pods", "create pods", "list secrets", "list nodes", "list configmaps"]
    answers = [cluster.kubectl("auth", "can-i", "-A", *words.split(), token=token, check=False) for words in asked]
    assert [answer.strip() for answer in answers] == ["yes"] * 2 + ["no"] * 5


def test_the_consoles_pod_needs_no_privilege(cluster):
    manifest = MANIFEST.with_name("kubernetes-console.yaml")
    cluster.kubectl("label", "namespace", "egret", "pod-security.kubernetes.io/warn=restricted")
    applied = cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", manifest)
    assert applied.count(" created\n") == 2


def test_pods_are_named_from_the_last_page_and_from_the_watch(cluster, sensor):
    cluster.create(*(pod_object(f"filler-{n}") for n in range(120)))
    listed = cluster.add_pod("listed-last")
    sensor.watch()
    finding = sensor.names(listed, "listed-last")
    paths = ("orchestrator.namespace", "container.id", "container.name")
    assert [field(finding, path) for path in paths] == ["agents", listed[1], "main"]
    assert field(finding, "container.image.name").startswith("example/agent")
    sensor.names(cluster.add_pod("watched"), "watched")
    sensor.egret.stop()


def test_findings_come_while_the_api_is_down_and_names_after_its_restart(cluster, sensor):
    known = cluster.add_pod("known")
    sensor.watch()
    sensor.names(known, "known")
    cluster.stop()
    assert field(sensor.proof(known), "orchestrator.resource.name") == "known"
    stranger = str(uuid.uuid4()), os.urandom(32).hex()
    assert field(sensor.proof(stranger), "container.id") == stranger[1]
    cluster.start()
    sensor.names(cluster.add_pod("later"), "later")


def test_a_rotated_token_and_an_expired_watch(cluster, sensor, write):
    cluster.kubectl("-n", "egret", "create", "secret", "generic", "anchor")
    old = cluster.token("--bound-object-kind=Secret", "--bound-object-name=anchor")
    sensor.token.write_text(old)
    first = cluster.add_pod("first")
    sensor.watch()
    sensor.names(first, "first")
    # On another port, the cluster moves on unseen: the old token is void, and the history is gone.
    cluster.stop()
    cluster.start(PORT + 1)
    cluster.kubectl("-n", "egret", "delete", "secret", "anchor")
    write(cluster.token()).rename(sensor.token)
    missed = cluster.add_pod("missed")
    cluster.stop()
    cluster.start()
    assert cluster.kubectl("get", "pods", "-A", token=old, check=False) == ""
    version = cluster.kubectl("-n", "agents", "get", "pod", "first", "-o", "jsonpath={.metadata.resourceVersion}")
    assert '"code":410' in cluster.kubectl("get", "--raw", f"/api/v1/pods?watch=1&resourceVersion={version}")
    sensor.names(missed, "missed")
