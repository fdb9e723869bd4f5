"""Triggers and replays against valgrind's counts. Each is a long run less a short one."""

import json
import os
from pathlib import Path

import pytest
from loads import own_calibration  # noqa: F401
from loads import cache_bytes, needs_plain_build, under_cachegrind, under_valgrind, write_profile
from support import PRONY, program, run

pytestmark = [pytest.mark.heavy, needs_plain_build]


def calibrate(*argv):
    """Timing means nothing under valgrind, so what is timed is stored beforehand."""
    run(program("refuse_perf"), PRONY, *argv)

    # The buffers' sizes follow from this one, which noise moves. At a few sizes they crowd some
    # sets of cachegrind's cache, which has no hash as a real L3 does.
    store = Path(os.environ["PRONY_CALIBRATION"])
    usable = {"usable_l3_bytes": max(cache_bytes(3) // 4, 4 * cache_bytes(2))}
    store.write_text(json.dumps(json.loads(store.read_text()) | usable, indent=2))


@pytest.mark.parametrize("more", [["--workers", 2], ["--duration", "1s"]])
def test_instructions(tmp_path, more):
    def counted(count, *options):
        argv = ["trigger", "instructions", "--count", count, *options]
        return under_valgrind(tmp_path, "callgrind", [], *argv)["Ir"]

    count = 200_000_000 if "--workers" in more else 50_000_000
    start_up = counted(1000, *more * ("--workers" in more))
    assert counted(count + 1000, *more) - start_up == pytest.approx(count, rel=1e-3)


def test_branch_misses(tmp_path):
    short, long = (
        under_valgrind(tmp_path, "cachegrind", ["--branch-sim=yes", "--cache-sim=no"], *argv)
        for argv in (["trigger", "branch-misses", "-n", count] for count in (1, "1M"))
    )
    assert long["Bcm"] - short["Bcm"] == pytest.approx(1e6, rel=0.01)


@pytest.mark.parametrize(
    "event, count, options",
    [
        ("l2-hits", 2e6, ""),
        ("l3-hits", 2e6, ""),
        ("l3-hits", 2e6, "--variant c --pattern random-stride"),
        ("l3-hits", 2e6, "--variant simd --pattern stride"),
        ("l3-misses", 1e6, ""),
        ("l3-misses", 1e6, "--variant simd --pattern random"),
        ("mem-read", 128e6, "--variant simd"),
        ("mem-write", 128e6, ""),
        ("mem-write", 128e6, "--variant c --pattern stride"),
    ],
)
def test_caches_and_memory(tmp_path, event, count, options):
    calibrate("trigger", "l3-hits", "--count", 1)
    short, long = (
        under_cachegrind(tmp_path, *argv, *options.split(), upper=1 if event == "l2-hits" else 2)
        for argv in (["trigger", event, "--count", int(asked)] for asked in (1, count))
    )
    assert long[event] - short[event] == pytest.approx(count, rel=0.01)


def test_mem_read_with_the_streams_that_it_chose(tmp_path):
    """The two runs may choose differently, and so differ by a cache's worth in their start-up."""
    calibrate("trigger", "l3-hits", "--count", 1)
    count = 20 * cache_bytes(3)
    short, long = (
        under_cachegrind(tmp_path, "trigger", "mem-read", "--count", asked)["mem-read"]
        for asked in (1, count)
    )
    assert long - short == pytest.approx(count, abs=cache_bytes(3))


@pytest.mark.parametrize(
    "steps",
    [
        [{"instructions": 20e6, "l3_hits": 300e3, "l3_misses": 150e3, "mem_write": 10e6}] * 2,
        [
            {"instructions": 10e6, "l3_hits": 500e3, "l3_misses": 20e3, "mem_write": 2e6},
            {"instructions": 30e6, "l3_hits": 100e3, "l3_misses": 200e3, "mem_write": 30e6},
        ],
    ],
)
def test_a_replay_makes_the_whole_mix(tmp_path, steps):
    profile = write_profile(tmp_path / "load.json", *({"seconds": 1.5, **step} for step in steps))
    calibrate("replay", profile, "--duration", "1ms")
    short = under_cachegrind(tmp_path, "replay", profile, "--duration", "1ms")
    long = under_cachegrind(tmp_path, "replay", profile)
    for key in steps[0]:
        event, target = key.replace("_", "-"), sum(1.5 * step[key] for step in steps)
        assert long[event] - short[event] == pytest.approx(target, rel=0.03), event
