import os
import random
import shutil
from pathlib import Path

import pytest
from support import PRONY, prony_json, run

CACHE = Path(f"/dev/shm/prony-{os.geteuid()}/topology-1")
UNCACHED = {"HWLOC_HIDE_ERRORS": "2"}
KEY_SIZE = 320


def topology(**options):
    return prony_json("info", **options)["topology"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_second_command_reads_no_topology_files():
    def opened(**env):
        command = "strace", "-e", "trace=openat", PRONY, "stat", "true"
        return run(*command, env={"ASAN_OPTIONS": "detect_leaks=0", **env}).stderr

    assert topology() == topology() == topology(env=UNCACHED)
    assert "/topology/" not in opened()
    assert "/topology/" in opened(**UNCACHED)


def test_hwloc_can_still_be_told_of_another_machine():
    topology()
    assert topology(env={"HWLOC_SYNTHETIC": "package:2 core:3 pu:2"})["cores"] == 6
    assert topology() == topology(env=UNCACHED)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: b"0-511\n".ljust(KEY_SIZE, b"\0") + data[KEY_SIZE:],
        lambda data: data[:KEY_SIZE] + random.Random(1).randbytes(len(data) - KEY_SIZE),
        lambda data: data[:-24] + b"\x7f" * 24,
    ],
    ids=["empty", "short", "other CPUs online", "noise", "index out of range"],
)
def test_a_stale_or_damaged_cache_is_replaced(spoil):
    expected = topology()
    spoilt = spoil(CACHE.read_bytes())
    CACHE.with_suffix(".new").write_bytes(spoilt)
    CACHE.with_suffix(".new").rename(CACHE)
    assert topology() == expected
    assert CACHE.read_bytes() != spoilt
