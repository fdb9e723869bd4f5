"""prony trigger, against the kernel's own counts."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import host
import pytest
from formula import TIME
from loads import PLUGIN, outside_count, own_calibration  # noqa: F401
from simulated_pmu import CORE_FORMATS
from simulator import Machine
from support import BUILD, PRONY, SANITIZERS, as_nobody, prony, prony_json, run, wait_for
from watchdog import Watchdog

EVENTS = """instructions flops branch-misses l2-hits l3-hits l3-misses mem-read mem-write
    context-switches page-faults interrupts syscalls user-time system-time""".split()


def trigger(*argv, **options):
    return prony_json("trigger", *argv, **options)


def test_the_list_describes_each_event():
    assert [entry["event"] for entry in trigger("--list")["triggers"]] == EVENTS
    assert [entry["variants"] for entry in trigger("--list")["triggers"][:2]] == [
        [],
        ["c", "asm", "simd"],
    ]
    assert re.search("page-faults +minor.*counted by getrusage", prony("trigger", "--list").stdout)


@pytest.mark.parametrize("workers", [1, 2, 4, 8])
@pytest.mark.parametrize("event, count", [("context-switches", 200_000), ("page-faults", 120_000)])
def test_the_kernel_counts_what_was_asked(public, event, count, workers):
    def counted(asked):
        argv = [public / "prony", "trigger", event, "--count", asked, "--workers", workers]
        return outside_count(*argv, **as_nobody())[event]

    tolerance = 1e-2 if SANITIZERS else 1e-3  # a sanitizer's own start-up varies
    assert counted(count + 1000) - counted(1000) == pytest.approx(count, rel=tolerance)


def traced_calls_per_s():
    began = time.monotonic()
    run("strace", "-f", "-c", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=5000")
    return 10_000 / (time.monotonic() - began)


@pytest.mark.parametrize("pace", [[], ["--duration", "6s"]])
def test_strace_counts_the_syscalls(tmp_path, pace):
    def counted(asked, *more):
        strace = ["strace", "-f", "-c", "-U", "calls", "-o", tmp_path / "calls"]
        argv = [PRONY, "trigger", "syscalls", "--json", "--count", asked, *more]
        report = json.loads(run(*strace, *argv, env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout)
        return int((tmp_path / "calls").read_text().split()[-2]), report

    with Watchdog() as watchdog:
        (calls, report), (start_up, _) = counted(15_001, *pace), counted(1)
    made = report["result"] or report["expected"]  # a busy machine may leave it short, and say so
    assert calls - start_up == pytest.approx(made, abs=15)
    if pace and made < report["target"]:
        if watchdog.longest_stall_s() > 0.04 or traced_calls_per_s() < 2 * 2500:
            pytest.skip("this machine is too busy to trace 2,500 calls a second")
    assert calls - start_up == pytest.approx(15_000, rel=1e-3)


@pytest.mark.parametrize("event", ["user-time", "system-time"])
def test_time_is_spent_where_it_was_asked_for(event):
    spent = outside_count(PRONY, "trigger", event, "--count", "400ms", "--workers", 2)
    assert spent[event] == pytest.approx(400e6, rel=0.2)
    assert spent["user-time"] + spent["system-time"] < 1.5 * spent[event]


def test_interrupts_reach_the_cpu():
    def total():
        return int(re.search(r"intr (\d+)", Path("/proc/stat").read_text())[1])

    before, report = total(), trigger("interrupts", "--count", "5k")
    assert total() - before >= 5000 and report["expected"] >= 1250
    assert report["result"] == pytest.approx(5000, rel=0.2)


@pytest.mark.parametrize("event, rate", [("page-faults", 5000), ("context-switches", 40)])
def test_a_rate_lasts_its_duration(event, rate):
    report = trigger(event, "--rate", rate, "--duration", "500ms")
    assert report["target"] == rate / 2 and report["wall_s"] >= 0.5
    assert report["result"] == pytest.approx(rate / 2, rel=0.2)


def test_a_rate_need_not_be_whole():
    assert trigger("syscalls", "--rate", 12.5, "--duration", "160ms")["target"] == 2


def test_every_variant_pattern_and_mode_runs():
    flags = Path("/proc/cpuinfo").read_text().split()
    sets = {"sse2": "sse2", "avx2": "avx2", "avx512": "avx512f", "neon": "asimd"}
    patterns = ["random", "stride", "random-stride", "sequential"]
    for number, variant in enumerate(["c", "asm", *(name for name in sets if sets[name] in flags)]):
        assert trigger("flops", "-n", "1M", "--variant", variant)["variant"] == variant
        for cache in "use", "bypass":
            for event, pattern in ("mem-read", "chase"), ("mem-read", None), ("mem-write", None):
                pattern = pattern or patterns[number % 4]
                choices = ["--variant", variant, "--pattern", pattern, "--cache", cache]
                report = trigger(event, "-n", "3MiB", "--working-set", "1MiB", *choices)
                assert [report[key] for key in ("variant", "pattern", "cache")] == choices[1::2]
                assert report["expected"] == 3 << 20


def test_mem_read_measures_its_variant_unless_one_is_named():
    argv = ["mem-read", "-n", "40MiB", "--working-set", "9MiB"]
    chosen, named = trigger(*argv), trigger(*argv, "--variant", "c")
    assert named["variant"] == "c" and chosen["variant"] in "avx512 avx2 sse2 neon asm c".split()
    for key in "pattern", "expected", "working_set_bytes":
        assert chosen[key] == named[key]


def test_an_uncounted_event_says_so():
    argv = [BUILD / "tests/programs/refuse_perf", PRONY, "trigger", "flops", "--count", "96k"]
    assert re.search("result +not counted +96,000 by the trigger's own", run(*argv).stdout)
    report = json.loads(run(*argv, "--json").stdout)
    assert report["result"] is report["deviation_pct"] is report["counted_by"] is None


PMU_PROBES = {
    "instructions": host.has_pmu,
    "l3-hits": host.can_count_l3_misses,
    "l3-misses": host.can_count_l3_misses,
    "mem-read": host.can_count_memory_writes,
    "mem-write": host.can_count_memory_writes,
}


@pytest.mark.parametrize("event", PMU_PROBES)
def test_the_real_pmu_agrees(event):
    # Prony knows more counters than the probes do, and those are tested too.
    listed = trigger("--list")["triggers"][EVENTS.index(event)]["counted_by"]
    if not (PMU_PROBES[event]() or listed):
        pytest.skip("needs a PMU")
    count = "5M" if event.startswith("l3") else "4G"
    assert abs(trigger(event, "--count", count)["deviation_pct"]) < 1


def test_a_counter_steers_the_trigger_within_bounds(tmp_path):
    """The simulated counts follow time, and not the work: one races, and one is dead."""
    machine = Machine(tmp_path / "m")
    machine.core_pmu().generic({"instructions": TIME * 1e15, "branch-misses": 0})
    racing = trigger("instructions", "--count", "400M", env=machine.live())
    assert racing["counted_by"] == "the PMU" and racing["expected"] == pytest.approx(1e8, rel=0.5)
    dead = trigger("branch-misses", "--count", "100k", env=machine.live())
    assert (dead["result"], dead["reached"]) == (0, False)
    assert dead["expected"] == pytest.approx(400_000, rel=0.01)


def test_the_memory_controller_counts_the_bytes(tmp_path):
    machine = Machine(tmp_path / "m")
    imc = machine.shared_pmu("uncore_imc_0", formats=CORE_FORMATS)
    imc.event("cas_count_read", "event=0x04,umask=0x03", TIME * 1e6)
    imc.event("cas_count_write", "event=0x04,umask=0x0c", TIME * 2e6)
    argv = ["mem-write", "--rate", "128M", "--duration", "400ms", "--working-set", "1MiB"]
    report = trigger(*argv, env=machine.live())
    assert "memory controller" in report["counted_by"]
    assert report["result"] == pytest.approx(128e6 * report["wall_s"], rel=0.2)


def test_cores_come_before_their_siblings(tmp_path):
    machine = Machine(tmp_path / "m", cores=3, threads=2, allowed=[0, 1, 3, 4, 5])
    assert trigger("flops", "-n", 99, "--workers", 6, env=machine.live())["cpus"] == [
        0,
        1,
        5,
        3,
        4,
        0,
    ]
    runs = trigger("--validate", "page-faults", env=machine.live())["runs"]
    assert [row["workers"] for row in runs] == [1, 3, 5]


def test_validation_prints_a_row_for_each_variant():
    text = prony("trigger", "--validate", "l2-hits", "--workers", 1).stdout
    assert re.search("workers +variant +target +result +deviation", text)
    assert [row.split()[1] for row in text.splitlines()[2:]][:2] == ["c", "asm"]


def test_an_unreachable_rate_is_said_plainly():
    text = prony("trigger", "page-faults", "--rate", "5G", "--duration", "50ms").stdout
    assert "the target for page-faults was not reached: this machine made" in text
    assert "made under 0.01%" in prony("trigger", "flops", "-n", "9e18", "--duration=1ms").stdout


def test_ctrl_c_stops_the_pinned_workers(start):
    argv = [
        "trigger",
        "context-switches",
        "--json",
        "--rate",
        "100k",
        "--duration",
        "60s",
        "--workers",
        2,
    ]
    process = start(PRONY, *argv, stdout=subprocess.PIPE)
    status = Path(f"/proc/{process.pid}/status")
    wait_for(lambda: int(re.search(r"SigCgt:\s(\w+)", status.read_text())[1], 16) & 2)
    threads = map(int, os.listdir(f"/proc/{process.pid}/task"))
    assert sum(len(os.sched_getaffinity(thread)) == 1 for thread in threads) >= 4

    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=10)[0])
    assert process.returncode == -signal.SIGINT
    assert report["stopped"] and report["result"] < report["target"] / 6


def test_a_plugin_brings_its_own_counter():
    report = trigger(
        "--plugin", PLUGIN.name, "signals", "-n", 5001, "--workers", 2, cwd=PLUGIN.parent
    )
    assert (report["result"], report["counted_by"]) == (5001, "sigtimedwait")
    for path, complaint in [
        ("/nowhere.so", "cannot load the plug-in /nowhere.so"),
        (BUILD / "libprony.so", "does not define prony_trigger_plugin"),
        (PLUGIN, "'signals' is taken"),
    ]:
        argv = ["trigger", "--list", "--plugin", PLUGIN, "--plugin", path]
        assert complaint in prony(*argv, status=1).stderr


def test_the_library_example():
    assert re.match(r"\d{5} of 50000 page-faults", run(BUILD / "examples/make_load").stdout)


@pytest.mark.parametrize(
    "argv, complaint",
    [
        ("", "name an event"),
        ("faults -n 1", "there is no event 'faults'"),
        ("page_faults -n 1", "did you mean 'page-faults'"),
        ("flops", "give either --count"),
        ("flops -n 1 --rate 1", "give either --count"),
        ("flops --rate 1", "--rate needs --duration"),
        ("flops -n -5", "--count: '-5' is not"),
        ("flops -n 0", "more than 0"),
        ("flops --rate 1 --duration 1ms", "0.001 events"),
        ("flops --rate 9000000T --duration 1h", "from 1 to"),
        ("user-time -n soon", "neither a time"),
        ("flops -n 1 --workers 5000", "at most 4096"),
        ("flops -n 1 --variant fortran", "choose among: c asm simd"),
        ("syscalls -n 1 --variant c", "does not take a variant"),
        ("mem-write -n 1 --pattern chase", "no pattern 'chase'"),
        ("l3-hits -n 1 --cache bypass", "does not take a cache mode"),
        ("l3-hits -n 1 --working-set 64", "from 16KiB to 16GiB"),
        ("--list --validate", "cannot be combined with each other"),
    ],
)
def test_wrong_usage(argv, complaint):
    assert complaint in prony("trigger", *argv.split(), status=2).stderr


def test_buffers_that_would_exhaust_memory_are_refused():
    argv = ["mem-read", "-n", 1, "--working-set", "16GiB", "--workers", 4096]
    assert "over half of the memory" in prony("trigger", *argv, status=1).stderr


def test_a_duration_alone_makes_as_many_as_it_can():
    report = trigger("page-faults", "--duration", "200ms")
    assert report["target"] is None and report["reached"] and report["wall_s"] >= 0.2
    assert report["result"] > 100
    assert "target" not in prony("trigger", "page-faults", "--duration", "10ms").stdout
