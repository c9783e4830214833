import random
import shutil
import subprocess

import pytest

from support import CONFIG, command, run
from traffic import SECRET, Net


@pytest.fixture(params=["gzip", "zstd", "lz4"])
def tool(request):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    return request.param


def pack(tool, data):
    return subprocess.run([tool, "-c"], input=data, capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def capture():
    """Larger than a block of input, packed or not."""
    filler = random.Random(1).randbytes(400_000) + bytes(900_000)
    return Net().read().post(filler).post(SECRET).pcap()


@pytest.mark.parametrize("frames", [1, 3])
def test_files_and_pipes(tool, frames, capture, analyse, write):
    step = len(capture) // frames + 1
    packed = b"".join(pack(tool, capture[at:][:step]) for at in range(0, len(capture), step)) + pack(tool, b"")
    with subprocess.Popen(["cat", write(packed)], stdout=subprocess.PIPE) as cat:
        piped = run("-c", write(CONFIG), "-r", "-", stdin=cat.stdout)
    for result in analyse(packed), piped:
        assert result.rules == ["exfil-chain", "internal-access"] and "unpack" not in result.stderr


@pytest.mark.parametrize("damage", [lambda frame: frame[:-9], lambda frame: b"\xff" * 9 + frame], ids=["cut", "junk"])
def test_damage_is_named_and_what_came_before_counts(tool, damage, capture, analyse):
    result = analyse(pack(tool, capture[:20_000]) + damage(pack(tool, capture[20_000:])))
    assert "internal-access" in result.rules and f" as {tool}: " in result.stderr


def test_damage_at_the_start(tool, capture, write):
    said = command("-r", write(pack(tool, capture)[:4] + b"\xff" * 99), status=2).stderr
    assert "cannot unpack" in said and f" as {tool}: " in said
