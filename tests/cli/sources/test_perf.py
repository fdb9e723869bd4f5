"""The perf_event sources, on simulated PMUs. A simulated command works for exactly one second, and
three quarters of each count is in user space."""

import ctypes.util
import errno
import os
import shutil

import host
import pytest
from formula import READS, TIME, integral, sequence
from simulator import Machine, amd, arm, intel
from support import PRONY, prony, prony_json, run, stat_json, values, wait_for

RATES = {"cycles": 3e9, "instructions": 6e9, "cache-misses": 4e6, "branch-misses": 2e6}
COUNTS = {f"cmd.{name.replace('-', '_')}": rate for name, rate in RATES.items()}
UNKNOWN_MODEL = intel(0xFE)

needs_libpfm = pytest.mark.skipif(
    os.uname().machine != "x86_64" or not ctypes.util.find_library("pfm"),
    reason="needs libpfm4 with its x86 tables",
)


def with_pmu(tmp_path, processor=UNKNOWN_MODEL, shape=None, **properties):
    machine = Machine(tmp_path / "m", processor, **(shape or {}))
    pmu = machine.core_pmu(**properties)
    return machine, pmu.generic({name: TIME * rate for name, rate in RATES.items()})


def stat(machine, *events):
    options = [word for event in events for word in ("-e", event)]
    return stat_json(*options, "--", "true", env=machine.live())


def get(machine, *argv, interval="20ms"):
    return values(prony_json("get", "-i", interval, *argv, env=machine.live()))


def assert_meters(report, expected):
    meters = values(report["meters"])
    assert {name: meters.get(name) for name in expected} == pytest.approx(expected, rel=1e-6)


def test_a_command_is_counted_exactly(tmp_path):
    machine, _ = with_pmu(tmp_path)
    ratios = {"cmd.instructions_per_cycle": 2, "cmd.clock_mhz": 3000, "cmd.counted_pct": 100}
    assert_meters(stat(machine), {**COUNTS, **ratios})


def test_events_that_take_turns_are_scaled(tmp_path):
    machine, pmu = with_pmu(tmp_path, counters=4)
    for i in range(1, 5):
        pmu.event(None, i, TIME * (1e6 * i))
    raw = {f"cmd.r{i}": 1e6 * i for i in range(1, 5)}
    assert_meters(stat(machine, "r1,r2", "r3,r4"), {**COUNTS, **raw, "cmd.counted_pct": 50})


@pytest.mark.parametrize(
    "taken, events", [(3, []), (3, ["r1"]), (1, ["{r1,r2,r3,r4}"]), (0, ["{r1,r2,r3,r4,r5}"])]
)
def test_a_group_that_cannot_run_is_broken_up(tmp_path, taken, events):
    machine, pmu = with_pmu(tmp_path, counters=4, taken=taken)
    for i in range(1, 6):
        pmu.event(None, i, TIME * 1e6)
    assert_meters(stat(machine, *events), {**COUNTS, **({"cmd.r1": 1e6} if events else {})})


def test_a_cpus_group_that_cannot_run_is_broken_up(tmp_path):
    machine, pmu = with_pmu(tmp_path, counters=4, taken=1)
    pmu.generic(dict.fromkeys(RATES, sequence(0, 12000)))
    meters = get(machine, "cpu0.cycles", "cpu0.instructions", "cpu0.*_misses")
    assert list(meters.values()) == pytest.approx([12000] * 4, abs=2)


def test_a_group_that_starves_while_it_is_read_is_broken_up(tmp_path, start):
    machine = Machine(tmp_path / "m")
    machine.shared_pmu("box", counters=2, taken=1).event("a", "event=1", TIME * 1e6)
    machine.pmus["box"].event("b", "event=2", TIME * 1e6)
    start(PRONY, "daemon", "-i", "20ms", "-e", "{box/a/,box/b/}", env=machine.live())
    wait_for(lambda: list((tmp_path / "board").glob("*.board")))
    assert wait_for(lambda: any(values(prony_json("get", "cpu0.box_b", status=None)).values()))


def test_an_event_with_no_turn_is_not_zero(tmp_path):
    machine, _ = with_pmu(tmp_path, counters=4, taken=4)
    report = stat(machine)
    assert "cmd.cycles" not in report["meters"]
    assert "not counted" in report["unavailable"]["cmd.cycles"]


@pytest.mark.parametrize("events, reads", [("r1,r2", 3), ("{r1,r2}", 2), ("{cycles,r1,r2}", 1)])
def test_a_group_is_read_at_once(tmp_path, events, reads):
    machine, pmu = with_pmu(tmp_path, shape={"log": True})
    pmu.generic({"cycles": READS * 1}).event(None, 1, TIME).event(None, 2, TIME)
    samples = get(machine, "-e", events, "cpu0.cycles", "cpu0.r[12]")["cpu0.cycles"] + 1
    assert len(machine.reads(pmu.log_name, 0)) == reads * samples


def hybrid(tmp_path, processor, names):
    """A task spends a quarter of its time on CPUs 0 and 1, which are twice as fast."""
    machine = Machine(tmp_path / "m", processor, cores=4)
    for name, cpus, share, speed in zip(names, [[0, 1], [2, 3]], [0.25, 0.75], [2, 1]):
        pmu = machine.core_pmu(name, cpus=cpus, task_share=share)
        pmu.generic({event: TIME * (rate * speed) for event, rate in RATES.items()})
        pmu.event("slots", "event=0xa4", TIME * (1e6 * speed))
        pmu.event(None, 0x1C2, sequence(0, 100 * speed))
    return machine


KINDS = [
    (intel(0x97), ["cpu_core", "cpu_atom"]),
    (arm(0xD08), ["armv8_cortex_a72", "armv8_cortex_a53"]),
]


@pytest.mark.parametrize("processor, names", KINDS)
def test_hybrid_counts_are_added_and_not_scaled(tmp_path, processor, names):
    machine = hybrid(tmp_path, processor, names)
    whole = {name: 1.25 * count for name, count in {**COUNTS, "cmd.slots": 1e6}.items()}
    one_kind = {f"cmd.{names[0]}_slots": 0.5e6, "cmd.counted_pct": 100}
    assert_meters(stat(machine, "slots", f"{names[0]}/slots/"), {**whole, **one_kind})

    each = {f"cpu{id}.r1c2": count for id, count in enumerate([200, 200, 100, 100])}
    assert get(machine, "-e", "r1c2", "*.r1c2") == {**each, "system.r1c2": 600}


@pytest.mark.parametrize("level", [-1, 0, 1, 2, 3, 4])
def test_each_paranoid_level(tmp_path, level):
    machine, _ = with_pmu(tmp_path)
    machine.paranoid(level)
    report = stat(machine, "cpu-migrations")
    if level < 2:
        assert_meters(report, {**COUNTS, "cmd.cpu_migrations": 10})
    elif level == 2:
        user_space = {name: 0.75 * count for name, count in COUNTS.items()}
        assert_meters(report, {**user_space, "cmd.clock_mhz": None, "cmd.cpu_migrations": None})
        assert report["meters"]["cmd.cycles"]["note"] == "user space only"
        assert "perf_event_paranoid=1" in report["unavailable"]["cmd.cpu_migrations"]
    else:
        assert "perf_event_paranoid=2" in report["unavailable"]["cmd.cycles"]
        assert "cmd.context_switches" in report["meters"]

    done = prony("get", "-i", "20ms", "cpu0.cycles", env=machine.live(), status=int(level > 0))
    assert ("perf_event_paranoid=0" in done.stderr) == (level > 0)


@pytest.mark.parametrize("refusal", [errno.EPERM, errno.ENOSYS])
def test_a_container_that_blocks_the_call(tmp_path, refusal):
    machine, _ = with_pmu(tmp_path)
    machine.block_perf(refusal)
    assert "--cap-add PERFMON" in stat(machine)["unavailable"]["cmd.cycles"]


def test_an_offline_cpu_loses_its_counts_only_meanwhile(tmp_path, start):
    machine, _ = with_pmu(tmp_path, shape={"cores": 3})
    machine.set_online(2, False)
    start(PRONY, "daemon", "-i", "20ms", env=machine.live())
    wait_for(lambda: list((tmp_path / "board").glob("*.board")))

    def cycles():
        return values(prony_json("get", "cpu*.cycles", status=None))

    assert wait_for(cycles).keys() == {"cpu0.cycles", "cpu1.cycles"}
    machine.set_online(1, False)
    wait_for(lambda: cycles().keys() == {"cpu0.cycles"})
    machine.set_online(1, True)
    back = wait_for(lambda: cycles().get("cpu1.cycles"))
    later = wait_for(lambda: (now := cycles()).get("cpu1.cycles", 0) > back and now)
    assert later["cpu0.cycles"] > later["cpu1.cycles"]


def test_a_count_that_wraps_64_bits_loses_nothing(tmp_path, start):
    machine = Machine(tmp_path / "m")
    count = sequence(*(i * 3 * 2**61 for i in range(4)))
    machine.shared_pmu("power").event("energy-pkg", "event=2", count, scale=2**-32, unit="Joules")
    start(PRONY, "daemon", "-i", "20ms", env=machine.live())
    wait_for(lambda: list((tmp_path / "board").glob("*.board")))
    expected = {"package0.energy_j": pytest.approx(9 * 2**29)}
    wait_for(lambda: values(prony_json("get", "package0.energy_j", status=None)) == expected)


def test_events_by_sysfs_terms_raw_code_and_modifier(tmp_path):
    formats = {"event": "config:0-7,32-35", "umask": "config:8-15", "ldlat": "config1:0-15"}
    machine, pmu = with_pmu(tmp_path, formats=formats, counters=0)
    pmu.put({"events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"})
    pmu.event(None, 0x1CD, TIME * 100, config1=3).event(None, 0x1CD, TIME * 40, config1=30)
    pmu.event(None, 0x1000002C7, TIME * 200)
    events = {
        "mem-loads": ("mem_loads", 100),
        "cpu/mem-loads,ldlat=30,name=slow/": ("slow", 40),
        "cpu/event=0x1c7,umask=2/": ("cpu_event_0x1c7_umask_2", 200),
        "r1000002c7": ("r1000002c7", 200),
        "cycles:u": ("user_cycles", 2.25e9),
        "cpu/mem-loads/k": ("kernel_cpu_mem_loads", 25),
    }
    report = stat(machine, ",".join(events), "r99")
    assert_meters(report, {f"cmd.{name}": count for name, count in events.values()})
    assert "no such hardware counter" in report["unavailable"]["cmd.r99"]


@needs_libpfm
def test_events_by_libpfm4(tmp_path):
    machine, pmu = with_pmu(tmp_path)
    pmu.event(None, 0x20D1, TIME * 777)
    env = {**machine.live(), "LIBPFM_FORCE_PMU": "skx"}
    report = stat_json("-e", "MEM_LOAD_RETIRED:L3_MISS", "--", "true", env=env)
    assert_meters(report, {"cmd.mem_load_retired_l3_miss": 777})


@needs_libpfm
def test_a_libpfm4_event_of_one_kind_of_core_is_not_scaled(tmp_path):
    machine = hybrid(tmp_path, *KINDS[0])
    machine.pmus["cpu_core"].event(None, 0x20D1, TIME * 1e6)
    env = {**machine.live(), "LIBPFM_FORCE_PMU": "skx"}
    report = stat_json("-e", "MEM_LOAD_RETIRED:L3_MISS,cpu_core/config=0x20d1/", "true", env=env)
    names = "cmd.mem_load_retired_l3_miss", "cmd.cpu_core_config_0x20d1"
    assert_meters(report, dict.fromkeys(names, 250000))


@needs_libpfm
@pytest.mark.parametrize(
    "modifiers, name, share",
    [(":k=1:u=0", "_k_1_u_0", 0.25), (":u=1:k=0", "_u_1_k_0", 0.75), (":u:k", "_u_k", 1)],
)
def test_libpfm4_modifiers_are_honoured(tmp_path, modifiers, name, share):
    machine, _ = with_pmu(tmp_path)
    report = stat(machine, f"PERF_COUNT_HW_INSTRUCTIONS{modifiers}")
    assert_meters(report, {f"cmd.perf_count_hw_instructions{name}": share * 6e9})


def test_a_pmu_that_demands_exclude_guest(tmp_path):
    machine, _ = with_pmu(tmp_path, host_only=True)
    assert_meters(stat(machine), COUNTS)


@pytest.mark.parametrize("flags, count", [("hypervisor", None), ("", 0)])
def test_an_event_that_a_hypervisor_filters_is_absent(tmp_path, flags, count):
    machine, pmu = with_pmu(tmp_path, amd(0x19, 1, flags=flags))
    pmu.generic({"cache-misses": 0}).event(None, 0x0F03, 0)
    report = stat(machine)
    assert_meters(report, {**COUNTS, "cmd.cache_misses": count, "cmd.flops": count})
    assert ("hypervisor filters" in report["unavailable"].get("cmd.flops", "")) == (count is None)
    meters = get(machine, "system.cycles", "system.cache_misses")
    assert meters["system.cycles"] > 0 and meters.get("system.cache_misses") == count


def test_a_guests_command_can_have_no_flops(tmp_path):
    """The simulated command runs from 0 to 1 s, and the trial later."""
    machine, pmu = with_pmu(tmp_path, amd(0x19, 1, flags="hypervisor"))
    pmu.event(None, 0x0F03, integral(0, (1, 1e9)))
    wait_for(lambda: machine.now() > 1)
    assert_meters(stat(machine), {"cmd.flops": 0})


@pytest.mark.parametrize(
    "event, cause",
    [
        ("no-such-event", "does not list it"),
        ("nowhere/event=1/", "no PMU named nowhere"),
        ("cpu/event=0x100/", "does not fit"),
        ("cpu/colour=1/", "no event or term 'colour'"),
        ("cpu/event=one/", "needs a number"),
        ("cpu/event=1", "both slashes"),
        ("{cycles,instructions", "braces"),
        ("cycles,", "1 to 255 characters"),
        (",".join(f"r{i}" for i in range(65)), "at most 64"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_event_stops_the_run(tmp_path, event, cause):
    machine, _ = with_pmu(tmp_path)
    done = prony("stat", "-e", event, "--", "echo", "ran", env=machine.live(), status=2)
    assert cause in done.stderr and not done.stdout


def test_a_shared_pmus_event_is_counted_once_and_never_for_a_task(tmp_path):
    machine, _ = with_pmu(tmp_path, shape={"packages": 2})
    for i in range(12):
        machine.shared_pmu(f"box_{i}").event("hits", "event=1", sequence(0, 5))
    meters = get(machine, "-e", "box_1/hits/", "*.box_1_hits")
    assert meters == {"cpu0.box_1_hits": 5, "cpu2.box_1_hits": 5, "system.box_1_hits": 10}
    assert "never for a task" in stat(machine, "box_1/hits/")["unavailable"]["cmd.box_1_hits"]


@pytest.mark.parametrize(
    "processor, widths",
    [
        (intel(0x2D), {0xA010: 1, 0x1010: 2, 0x4010: 4, 0x0211: 4, 0x0111: 8}),
        (intel(0x4F), {0x03C7: 1, 0x04C7: 2, 0x18C7: 4, 0x20C7: 8}),
        (intel(0x8F), {0x03C7: 1, 0x04C7: 2, 0x18C7: 4, 0x60C7: 8, 0x80C7: 16}),
        (amd(0x17, 0x01), {0xFF03: 1}),
        (amd(0x19, 0x01), {0x0F03: 1}),
        (arm(0xD40), {0x80C1: 1, 0x80C0: 2}),
    ],
)
def test_flops_are_weighted_by_width(tmp_path, processor, widths):
    machine, pmu = with_pmu(tmp_path, processor, counters=4)
    for config in widths:
        pmu.event(None, config, TIME * (1e4 * config))
    flops = sum(1e4 * config * width for config, width in widths.items())
    assert_meters(stat(machine), {**COUNTS, "cmd.flops": flops})


def test_a_running_process_is_counted(tmp_path, start):
    machine, pmu = with_pmu(tmp_path)
    pmu.generic({"cycles": sequence(0, 500), "instructions": sequence(0, 750)})
    sleeper = start("sleep", "60")
    report = stat_json("--pid", sleeper.pid, "--", "true", env=machine.live())
    assert_meters(report, {"cmd.cycles": 500, "cmd.instructions_per_cycle": 1.5})


def test_flops_with_a_width_missing_are_absent(tmp_path):
    machine, pmu = with_pmu(tmp_path, intel(0x8F))
    pmu.event(None, 0x03C7, TIME * 1e6)
    assert_meters(stat(machine), {**COUNTS, "cmd.flops": None})


def test_the_clock_from_reference_cycles_holds_for_an_idle_cpu(tmp_path):
    machine, pmu = with_pmu(tmp_path, shape={"busy": 0.1})
    pmu.generic({"cycles": lambda cpu: TIME * (2.9e8 + 2e7 * cpu.id), "ref-cycles": TIME * 2.5e8})
    meters = prony_json("get", "-i", "100ms", "*.clock_mhz", env=machine.live())
    clocks = {"cpu0.clock_mhz": 2900, "cpu1.clock_mhz": 3100}
    assert {name: meters[name]["value"] for name in clocks} == pytest.approx(clocks, rel=1e-4)
    assert meters["system.clock_mhz"]["source"] == "perf-cycles"


def test_the_clock_from_busy_time_needs_a_busy_cpu(tmp_path):
    shape = {"busy": lambda cpu: [0.8, 0.1][cpu.id]}
    machine, pmu = with_pmu(tmp_path, amd(0x19, 1), shape)
    pmu.generic({"cycles": lambda cpu: TIME * (3e9 * shape["busy"](cpu))})
    meters = get(machine, "cpu*.clock_mhz", interval="1s")
    assert meters == {"cpu0.clock_mhz": pytest.approx(3000, rel=0.1)}


def test_on_a_real_pmu():
    if not host.has_pmu():
        pytest.skip("needs a PMU")
    work = ["awk", "BEGIN { for (i = 0; i < 5e6; i++) sum += i }"]
    report = stat_json("-e", "instructions:u", "--", *work)
    assert "cmd.user_instructions" in report["meters"], report["unavailable"]
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    lines = run("perf", "stat", "-x,", "-e", "instructions:u", "--no-scale", *work).stderr
    counts = [line.split(",")[0] for line in lines.splitlines() if "instructions" in line]
    expected = sum(int(count) for count in counts if count.isdigit())
    assert values(report["meters"])["cmd.user_instructions"] == pytest.approx(expected, rel=0.05)
