"""The build refuses an include against the order of the layers."""

import shutil
import subprocess

import pytest

from support import ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer changes nothing here")


def test_a_layer_can_include_only_those_before_it(tmp_path):
    source, build = tmp_path / "source", tmp_path / "build"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build*", ".*"))
    probe = source / "sensor/system/probe.c"
    probe.touch()
    subprocess.run(["cmake", "-S", source, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"], check=True)

    def errors(header):
        probe.write_text(f'#include "{header}"\n')
        done = subprocess.run(["ninja", "-C", build, "system"], capture_output=True, text=True)
        return done.stdout if done.returncode else ""

    assert errors("egret/url.h") == ""
    assert "scan/token.h: No such file" in errors("scan/token.h")
    assert "error: include by layer" in errors("../scan/token.h")
