"""What a probed program runs in: a root folder that holds only copies, and a cgroup of the test's own.

A probe is attached to every TLS library that a process in the cgroup loads. So a process joins the cgroup only
once it is inside that folder, and no file of this machine is ever probed."""

import ctypes
import platform
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from lab import Cgroup
from support import wait_for


class Root:
    def __init__(self, folder):
        self.path = folder
        for name in "dev", "tmp", "bin":
            (folder / name).mkdir()
        self.add_program("/bin/sh")

    def add_libraries(self, *files):
        listed = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
        for library in map(Path, set(re.findall(r"(/\S+) \(0x", listed))):
            folder = self.path / ("lib64" if library.name.startswith("ld-") else "lib")
            folder.mkdir(exist_ok=True)
            shutil.copy(library, folder)

    def add_program(self, program):
        """Returns its path inside."""
        self.add_libraries(program)
        shutil.copy(program, self.path / "bin")
        return f"/bin/{Path(program).name}"

    def add_python(self, program="/usr/bin/python3"):
        script = "import os; print(os.path.dirname(os.__file__))"
        modules = Path(subprocess.run([program, "-c", script], capture_output=True, text=True).stdout.strip())
        unused = shutil.ignore_patterns("test", "config-*", "site-packages", "sitecustomize.py")
        shutil.copytree(modules, self.path / "lib" / modules.name, ignore=unused)
        self.add_libraries(program, *modules.glob("lib-dynload/_[sh]*.so"))
        return ["PYTHONHOME=/", self.add_program(program)]


def kernel_has_probes():
    """Asked of the kernel itself, with a program that only returns, so that a fault of egret's is no reason to skip."""
    code = ctypes.create_string_buffer(struct.pack("<QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    wanted = struct.pack("<IIQQ", 2, 2, ctypes.addressof(code), ctypes.addressof(licence)).ljust(120, b"\0")
    return (platform.machine() == "x86_64" and Path("/sys/bus/event_source/devices/uprobe").exists()
            and "cgroup2" in Path("/proc/self/mounts").read_text()
            and ctypes.CDLL(None).syscall(321, 5, wanted, len(wanted)) >= 0)


class Probed(Cgroup):
    def __init__(self):
        if not kernel_has_probes():
            pytest.skip("this kernel has no uprobes or cgroup2, or refuses BPF")
        super().__init__()

    def command(self, root, *words):
        """The words may start with variables."""
        inside = 'echo $$ >&9; while case $1 in *=*) ;; *) false ;; esac; do export "$1"; shift; done; exec "$@" 9>&-'
        return ["sh", "-ec", f'exec chroot {root.path} "$@" 9> {self.path}/inner/cgroup.procs', "sh",
                "/bin/sh", "-ec", inside, "sh", "PATH=/bin", "LD_LIBRARY_PATH=/lib", "HOME=/tmp", *words]

    def watch(self, start, host, *flags):
        egret = start("-i", "any", "--tls-probes", self.path, "--user", "nobody", *flags, prefix=host.prefix)
        wait_for(lambda: egret.process.poll() is not None or "watching" in egret.err.read_text())
        if re.search("CONFIG_CGROUP_PERF|also needs|PID namespace", egret.err.read_text()):
            pytest.skip(egret.err.read_text())
        return egret.said("watching")

    def leak_until_proved(self, egret, host, root, *words):
        """A file that is new may lose its first connections. The tries are paced: while egret waits for
        a lost key, it keeps the keys of only 64 processes."""

        def is_proved():
            host.run(*self.command(root, *words), check=False)
            time.sleep(0.3)
            return "exfil-chain" in egret.out.read_text()

        wait_for(is_proved)
