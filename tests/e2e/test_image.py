"""The image under crun, set up from the DaemonSet as a kubelet would."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from kubernetes import LEAK, NODE, PORT, READ, SEND, TLS_PATCH, Cluster, Node, manifest
from real_tls import certificate
from support import field, parse, wait_for

pytestmark = pytest.mark.heavy
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def bind(source, destination, read_only=True):
    return {"source": str(source), "destination": destination, "options": ["bind", "ro" if read_only else "rw"]}


def runtime_config(built, spec, volumes):
    (container,) = spec["containers"]
    security = container["securityContext"]
    capabilities = [f"CAP_{name}" for name in security["capabilities"]["add"]]
    image = json.loads(built.buildah("inspect", "--type=image", "localhost/egret"))["OCIv1"]["config"]
    assert spec["hostNetwork"] and not image.get("User")
    environment = [f"{variable['name']}={NODE}" for variable in container["env"]]
    return {
        "ociVersion": "1.0.2",
        "root": {"path": str(built.root), "readonly": security["readOnlyRootFilesystem"]},
        "process": {
            "args": image["Entrypoint"] + container["args"],
            "env": [*environment, "KUBERNETES_SERVICE_HOST=127.0.0.1", f"KUBERNETES_SERVICE_PORT={PORT}"],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
            "noNewPrivileges": not security["allowPrivilegeEscalation"],
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
            bind(volumes["account"], ACCOUNT),
            *(bind(volumes[m["name"]], m["mountPath"], m["readOnly"]) for m in container["volumeMounts"]),
        ],
        "linux": {"namespaces": [{"type": t} for t in ["mount", "ipc", "cgroup"] + ["pid"] * ("hostPID" not in spec)]},
    }


class Container:
    def __init__(self, built, spec, node, cluster, folder):
        volumes = {"config": folder / "config", "account": folder / "account", "cgroup": folder / "tree"}
        files = {"config/egret.yaml": manifest("ConfigMap")["data"]["egret.yaml"],
                 "account/token": cluster.token(), "account/ca.crt": cluster.ca.read_text(),
                 "config.json": json.dumps(runtime_config(built, spec, volumes))}
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        self.out, self.err, self.pid = folder / "out", folder / "err", folder / "pid"
        # crun refuses a machine that mixes both versions of cgroups, so it is shown the test's own.
        script = (f"cd {folder}; mkdir tree; mount --bind {node.tree.path} tree; mount -t cgroup2 none /sys/fs/cgroup;"
                  "exec crun --root state --cgroup-manager=disabled run --pid-file pid egret")
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = subprocess.Popen(
                [*node.host.prefix, *node.tree.enter("sensor"), "unshare", "--mount", "--cgroup", "sh", "-ec", script],
                stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        node.host.children.append(self.process)
        self.said("watching")

    def said(self, text):
        wait_for(lambda: text in self.err.read_text() or self.process.poll() is not None)
        assert text in self.err.read_text()

    def proof(self):
        wait_for(lambda: '"exfil-chain"' in self.out.read_text())
        return next(f for f in parse(self.out.read_text().splitlines()) if f["rule"]["id"] == "exfil-chain")


def is_ready(node, spec):
    url = "http://{host}:{port}{path}".format(**spec["containers"][0]["readinessProbe"]["httpGet"])
    return node.host.run("curl", "-s", "-m", 5, url, check=False).stdout == "ok\n"


def test_the_daemonset_proves_a_leak_and_names_the_pod(built, node, cluster, tmp_path):
    spec = manifest("DaemonSet")["spec"]["template"]["spec"]
    bystander, agent = cluster.add_pod("bystander", "other"), cluster.add_pod("agent")
    egret = Container(built, spec, node, cluster, tmp_path)
    wait_for(lambda: is_ready(node, spec))
    node.leak(*bystander)
    node.leak(*agent)
    assert field(egret.proof(), "orchestrator.resource.name") == "agent"
    status = Path(f"/proc/{egret.pid.read_text()}/status").read_text()
    assert "CapPrm:\t0000000000000000" in status and "Uid:\t0\t" not in status
    egret.process.terminate()
    assert egret.process.wait(60) == 0 and "bystander" not in egret.out.read_text()


def test_the_patch_reads_inside_tls(built, debian, hosts, tree, write, tmp_path, tmp_path_factory):
    node = Node(hosts, tree, (write(certificate()), "1.3"))
    cluster = Cluster(node.host, tmp_path_factory.mktemp("cluster"))
    patched = cluster.kubectl("-n", "egret", "patch", "daemonset", "egret", "--patch-file", TLS_PATCH, "-o", "yaml")
    spec, agent = yaml.safe_load(patched)["spec"]["template"]["spec"], cluster.add_pod("agent")
    egret = Container(built, spec, node, cluster, tmp_path)
    in_pod = node.pod(*agent, root=debian)
    wait_for(lambda: in_pod("curl", "--version") and "probing OpenSSL" in egret.err.read_text())
    in_pod("sh", "-ec", LEAK, *(url.replace("http:", "https:") for url in (READ, SEND)))
    proof = egret.proof()
    assert field(proof, "egret.decrypted") and field(proof, "orchestrator.resource.name") == "agent"
