import pytest

from floods import FLOODS, write_flood_then_leak
from support import SANITIZED, run

MEMORY_CAP = 512 * 2**20


@pytest.mark.parametrize("flood", FLOODS, ids=lambda flood: flood.__name__)
def test_a_flood_stays_under_a_memory_cap_and_hides_no_attack(flood, tmp_path):
    capture = tmp_path / "flood.pcap"
    is_large_file = flood.__name__ in ("endless_header", "unfinished_uploads")
    write_flood_then_leak(flood, 0.3 if SANITIZED or is_large_file else 1, capture)
    # A sanitizer reserves terabytes of address space, so no cap can be set on it.
    result = run(
        "-r", capture, "--agents", "10.20.0.0/24", prefix=[] if SANITIZED else ["prlimit", f"--as={MEMORY_CAP}"]
    )
    capture.unlink()
    assert result.one("exfil-chain")["egret"]["chain"]["origin"] == "10.0.7.4:8080"
    assert FLOODS[flood] in result.stderr
