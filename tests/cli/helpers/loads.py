"""What the tests of trigger, clone and replay share."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import BUILD, PRONY, ROOT, SANITIZERS, program, run

GOLDEN = ROOT / "tests/golden/load-v1.json"
PLUGIN = BUILD / "examples/trigger_plugin/signals.so"

needs_plain_build = pytest.mark.skipif(bool(SANITIZERS), reason="not under a sanitizer")


@pytest.fixture(autouse=True)
def own_calibration(monkeypatch, tmp_path_factory):
    """Import it. The tests of a run then share one calibration, which is not the user's."""
    monkeypatch.setenv("PRONY_CALIBRATION", str(tmp_path_factory.getbasetemp() / "calibration"))


def write_profile(path, *steps, **level):
    """Underscores in the steps' keys stand for dashes."""
    steps = [{key.replace("_", "-"): value for key, value in step.items()} for step in steps]
    path.write_text(json.dumps({"prony_load": 1, "levels": [{**level, "steps": steps}]}))
    return path


def outside_count(*argv, **options):
    """What the kernel tells a command's parent, by the events' names."""
    process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return Counter(
        {
            "context-switches": usage.ru_nvcsw + usage.ru_nivcsw,
            "page-faults": usage.ru_minflt + usage.ru_majflt,
            "user-time": usage.ru_utime * 1e9,
            "system-time": usage.ru_stime * 1e9,
        }
    )


def cache_bytes(level):
    """As advertised, down to a power of two, which cachegrind needs."""
    for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if int((index / "level").read_text()) == level and (index / "size").exists():
            return 1 << (int((index / "size").read_text().strip("K\n")) << 10).bit_length() - 1
    pytest.skip(f"needs the size of the L{level} cache")


def under_valgrind(directory, tool, flags, *argv):
    """Its totals for a run of prony. A real PMU would count valgrind, so there is none."""
    out = directory / "valgrind.out"
    valgrind = ["valgrind", f"--tool={tool}", f"--{tool}-out-file={out}", "--fair-sched=yes"]
    run(program("refuse_perf"), *valgrind, *flags, PRONY, *argv)
    lines = dict(line.split(":", 1) for line in out.read_text().splitlines() if ": " in line)
    totals = lines.get("summary") or lines["totals"]
    return Counter(dict(zip(lines["events"].split(), map(int, totals.split()))))


def under_cachegrind(directory, *argv, upper=2):
    """It has two levels of data cache, which stand for `upper` and the one below."""
    sizes = [f"--D1={cache_bytes(upper)},8,64", f"--LL={cache_bytes(upper + 1)},16,64"]
    flags = ["--cache-sim=yes", "--I1=32768,8,64", *sizes]
    totals = under_valgrind(directory, "cachegrind", flags, *argv)
    return Counter(
        {
            "instructions": totals["Ir"],
            f"l{upper + 1}-hits": totals["D1mr"] - totals["DLmr"],
            "l3-misses": totals["DLmr"],
            "mem-read": 64 * totals["DLmr"],
            "mem-write": 64 * totals["DLmw"],
        }
    )
