"""A user's machine: systemd as process 1 of a container, in a test host with no route out."""

import subprocess

from support import wait_for

# The manager sees the test's cgroup as the root, none of the distribution's units, and no sysctl that it can set.
BOOT = """
mount --rbind "$0" "$0"; cd "$0"
mount -t proc proc proc; mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys; mount -t cgroup2 none sys/fs/cgroup
mount -t tmpfs -o mode=755 none dev
for name in null zero full random urandom tty; do touch dev/$name; mount --bind /dev/$name dev/$name; done
ln -s /proc/self/fd dev/fd
mkdir dev/pts dev/shm; mount -t devpts -o newinstance none dev/pts; ln -s pts/ptmx dev/ptmx
mount --bind run run; mkdir -p run/systemd/system; pivot_root . mnt; umount -l /mnt
echo $$ > /sys/fs/cgroup/init.scope/cgroup.procs
exec env -i container=test SYSTEMD_UNIT_PATH=/run/units "$@" --unit=basic.target --log-target=console 2>>/run/log.txt
"""


def make_units(root):
    """The only folder of units that the manager reads."""
    units = root / "run/units"
    (units / "egret.service.d").mkdir(parents=True)
    for target in ("basic", "sysinit"):
        (units / f"{target}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    (units / "egret.service.d/log.conf").write_text("[Service]\nStandardOutput=append:/run/log.txt\n")
    return units


class Machine:
    """Its one user, alice, may use sudo. `root` is changed, so it has to be a copy."""

    def __init__(self, root, host, tree, prefix):
        self.root, self.tree = root, tree
        units = make_units(root)
        for name, place in (("egret", prefix), ("egret-console", prefix), ("redis-server", "/usr")):
            (units / f"{name}.service").symlink_to(f"{place}/lib/systemd/system/{name}.service")
        (tree.path / "init.scope").mkdir()
        spaces = ["--mount", "--cgroup", "--uts", "--ipc", "--pid", "--fork"]
        process = host.spawn(*tree.enter("."), "unshare", *spaces, "sh", "-ec", BOOT, root, "/lib/systemd/systemd")
        wait_for(lambda: (root / "run/systemd/private").exists() or process.poll() is not None)
        assert process.poll() is None, self.log()
        self.run("hostname localhost; echo 127.0.0.1 localhost > /etc/hosts;"
                 "useradd -m -s /bin/bash alice; rm -f /usr/sbin/policy-rc.d;"
                 "echo 'alice ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/alice", user="root")

    def log(self):
        return (self.root / "run/log.txt").read_text() if (self.root / "run/log.txt").exists() else ""

    def shell(self, user="alice"):
        """The words before a script."""
        pid = (self.tree.path / "init.scope/cgroup.procs").read_text().split()[0]
        return ["nsenter", "-t", pid, "-m", "-p", "-n", "-u", "-i", "env", "-i", f"USER={user}",
                "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "setpriv", f"--reuid={user}", f"--regid={user}",
                "--init-groups", "bash", "-eo", "pipefail", "-c"]

    def run(self, script, user="alice"):
        done = subprocess.run([*self.shell(user), f"export HOME=~{user}; cd\n{script}"], capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr + self.log()
        return done.stdout
