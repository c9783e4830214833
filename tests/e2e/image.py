"""The image, built from the Debian package on a base that `./dev test-heavy` made with debootstrap."""

import shutil
import subprocess
from pathlib import Path

from support import EGRET, ROOT

BASE = ROOT / "build/heavy/debian"


def call(*args):
    done = subprocess.run(list(map(str, args)), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


class Image:
    def __init__(self, folder):
        self.folder, context = folder, folder / "context"
        call("cpack", "--config", Path(EGRET).parent / "CPackConfig.cmake", "-G", "DEB", "-B", context / "build")
        shutil.copy(ROOT / ".containerignore", context)
        base = self.buildah("from", "scratch")
        self.buildah("add", base, BASE, "/")
        self.buildah("commit", "--rm", base, "localhost/base")
        self.buildah("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base",
                     "-f", ROOT / "packaging/Containerfile", "-t", "localhost/egret", context)
        self.root = self.unpack()

    def buildah(self, *args):
        return call("buildah", "--root", self.folder / "store", "--runroot", self.folder / "run",
                    "--storage-driver=vfs", *args)

    def unpack(self, *packages):
        """A private copy of the image's files, so probes may be attached to them."""
        container = self.buildah("from", "--pull-never", "localhost/egret")
        if packages:
            script = 'apt-get update -qq; apt-get install -y -qq --no-install-recommends "$@"'
            self.buildah("run", "--isolation=chroot", container, "sh", "-ec", script, "sh", *packages)
        return Path(self.buildah("mount", container))
