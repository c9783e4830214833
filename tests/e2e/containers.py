"""Real containers, run by crun, on a test host that routes and masquerades for them."""

import json
import os
import subprocess

from lab import Cgroup

OUTSIDE, GATEWAY = "198.51.100.2", "10.88.0.1"


class Node:
    def __init__(self, hosts, folder):
        self.hosts, self.folder, self.cgroup = hosts, folder, Cgroup()
        self.host, self.outside, self.running, self.links = hosts.add(), hosts.add(), [], 0
        self.host.link("eth0", self.outside, "eth0")
        self.outside.sh(f"ip address add {OUTSIDE}/24 dev eth0")
        self.outside.serve(OUTSIDE, 80)
        self.host.sh(
            "ip address add 198.51.100.1/24 dev eth0; echo 1 > /proc/sys/net/ipv4/ip_forward;"
            f"ip link add br0 type bridge; ip address add {GATEWAY}/24 dev br0; ip link set br0 up;"
            "nft 'add table ip nat; add chain ip nat out { type nat hook postrouting priority 100; };"
            "add chain ip nat in { type nat hook prerouting priority -100; };"
            "add rule ip nat out oifname eth0 masquerade random'"
        )

    def network(self, address):
        made, self.links = self.hosts.add(), self.links + 1
        self.host.link(f"veth{self.links}", made, "eth0")
        self.host.sh(f"ip link set veth{self.links} master br0; ip neighbour flush dev br0")
        made.sh(f"ip address add {address}/24 dev eth0; ip route add default via {GATEWAY}")
        return made

    def start(self, network, *args, container_id=None):
        """Its programs are this machine's, mounted read-only. Returns its id and its crun."""
        container_id = container_id or os.urandom(32).hex()
        bundle, group = self.folder / container_id, self.cgroup.path / f"libpod-{container_id}.scope"
        (bundle / "rootfs").mkdir(parents=True)
        group.mkdir()
        shared = [path for path in ("/usr", "/bin", "/lib", "/lib64") if os.path.exists(path)]
        config = {
            "ociVersion": "1.0.0",
            "root": {"path": "rootfs"},
            "process": {"args": [*map(str, args)], "cwd": "/", "env": ["PATH=/usr/bin"], "user": {"uid": 1, "gid": 1}},
            "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}]
            + [{"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}]
            + [{"destination": path, "type": "bind", "source": path, "options": ["bind", "ro"]} for path in shared],
            "linux": {
                "namespaces": [{"type": "pid"}, {"type": "mount"}]
                + [{"type": "network", "path": f"/run/netns/{network.name}"}]
            },
        }
        (bundle / "config.json").write_text(json.dumps(config))
        # crun refuses a machine with cgroups of both versions, so it is shown only the second.
        enter = f'echo $$ > {group}/cgroup.procs; mount -t cgroup2 none /sys/fs/cgroup; exec "$@"'
        crun = ["crun", "--cgroup-manager=disabled", "--root", self.folder / "crun"]
        process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", enter, "sh", *crun, "run", "-b", bundle, container_id],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.running.append((process, group))
        return container_id, process

    def run(self, network, *args, **options):
        container_id, process = self.start(network, *args, **options)
        assert process.wait(120) == 0
        return container_id

    def close(self, wait_for):
        for process, group in self.running:
            (group / "cgroup.kill").write_text("1")
            process.communicate()
            wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text())
            group.rmdir()
        self.cgroup.close()
