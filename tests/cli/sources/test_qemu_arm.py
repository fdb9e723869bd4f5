"""The real binary, built for AArch64, on QEMU's emulated PMU: it counts every instruction."""

import json
import re
import shutil
from pathlib import Path

import debian
import pytest
from support import BUILD, ROOT, run, values

pytestmark = pytest.mark.heavy

LIBRARIES = "libhwloc-dev libhwloc15 libudev1 libjansson-dev libjansson4 libzstd-dev libzstd1"
LIBRARIES += " libarchive-dev libicu-dev"  # for their headers
TURNS = 20_000_000
MANY = ",".join(f"armv8_pmuv3/event=8,name=copy{i}/" for i in range(12))
REGIONS = f"+few loop 1000 -few thread {{ loop {TURNS} }} +many loop {TURNS + 1000} -many join"

# Who runs a trigger, how, and the instructions that 48M of its events take. Only root has the PMU.
TRIGGERS = {
    "steered": ("root", "instructions --workers 2", 48e6),
    "reckoned": ("nobody", "instructions", 48e6),
    "flops": ("nobody", "flops", 48e6 * 14 / 48),
    "neon": ("nobody", "mem-write --working-set 1MiB", 48e6 * 6.16 / 64),
    "plain": ("nobody", "mem-read --working-set 1MiB --variant asm", 48e6 * 8.16 / 64),
}
FIRINGS = "\n".join(
    f'fire_ {name}{count} {user} "{words} -n {count}"'
    for name, (user, words, _) in TRIGGERS.items()
    for count in ("1M", "49M")
)
STEP = {"seconds": 0.5, "instructions": 5e7, "branch-misses": 5e5, "page-faults": 2e3}
PROFILE = json.dumps({"prony_load": 1, "levels": [{"steps": [STEP]}]})

SCRIPT = f"""
echo root:x:0:0::/:/bin/sh > /etc/passwd
echo nobody:x:65534:65534::/:/bin/sh >> /etc/passwd
pmu=$(ls /sys/bus/event_source/devices | grep armv8)
case_() {{ echo "@$1"; su $2 -c "prony $3" 2>&1; echo "@end"; }}
case_ small root "stat --json -e cycles:u,instructions:u workload loop 1000"
case_ large root "stat --json -e cycles:u,instructions:u workload loop {TURNS + 1000}"
case_ tree root "stat --json -e instructions:u workload tree {TURNS}"
many=$(echo {MANY} | sed s/armv8_pmuv3/$pmu/g)
case_ many root "stat --json -e $many workload loop {10 * TURNS}"
case_ named root "stat --json -e inst_retired,r8 workload loop {TURNS}"
export NO_COLOR=1
case_ text root "stat workload loop {TURNS}"
case_ refused nobody "stat --json workload loop {TURNS}"
fire_() {{ case_ $1 root "stat --json -e instructions:u su $2 -c 'prony trigger $3' >/dev/null"; }}
{FIRINGS}
case_ steered root "trigger --json instructions -n 10M --duration 100ms"
echo '{PROFILE}' > /tmp/load.json
case_ replayed root "replay --json /tmp/load.json"
case_ selftest root "selftest --json --duration 600ms clock"
echo 2 > /proc/sys/kernel/perf_event_paranoid
case_ user nobody "stat --json workload loop {TURNS}"
regions_() {{ echo "@$1"; su nobody -c "regions $2 json" 2>&1; echo "@end"; }}
regions_ closed "+a loop 1000 -a"
regions_ syscall "setup 0 instructions {REGIONS}"
echo 1 > /proc/sys/kernel/perf_user_access
regions_ direct "{REGIONS}"
workload spin 1 &
case_ cpus root "get --json cpu0.*"
wait
# As a Neoverse V1, whose flops take two more counters. The default events must then take turns.
sed s/0xd0c/0xd40/ /proc/cpuinfo > /tmp/cpuinfo; mount --bind /tmp/cpuinfo /proc/cpuinfo
prony daemon --board /tmp/board 2>/dev/null &
sleep 1
export PRONY_BOARD=/tmp/board
beside_() {{ echo "@$1"; $2 2>&1; echo "@end"; }}
workload loop 1000000000000 & spinner=$!
sleep 0.5
beside_ before "prony get --json cpu0.*"
beside_ group "counted_group {10 * TURNS}"
beside_ after "prony get --json cpu0.*"
kill $spinner
"""


def cross_build(libraries):
    directory, folder = BUILD / "aarch64", libraries / "usr/lib/aarch64-linux-gnu"
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_FIND_ROOT_PATH": libraries,
        "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
        "CMAKE_C_FLAGS": f"-I{libraries}/usr/include -I{libraries}/usr/include/aarch64-linux-gnu",
        "CMAKE_EXE_LINKER_FLAGS": f"-L{folder} -Wl,-rpath-link,{folder}",
        "CMAKE_SHARED_LINKER_FLAGS": f"-L{folder}",
        "PRONY_WERROR": "ON",
    }
    where = {"PKG_CONFIG_LIBDIR": f"{folder}/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": str(libraries)}
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", ROOT, "-B", directory, "-GNinja", *options, env=where)
    done = run("cmake", "--build", directory, "--target", "product", timeout=500, status=None)
    assert done.returncode == 0, done.stdout
    return directory / "prony"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    try:
        libraries = debian.unpacked(*LIBRARIES.split(), architecture="arm64")
        image, _ = debian.kernel("arm64")
    except debian.NotAvailable as lack:
        pytest.skip(str(lack))

    root = tmp_path_factory.mktemp("arm") / "root"
    for directory in ("bin", "lib", "etc"):
        (root / directory).mkdir(parents=True)
    root.chmod(0o755)
    shutil.copy(cross_build(libraries), root / "bin")
    flags = ["-O2", "-static", "-w", "-D_GNU_SOURCE", f"-I{ROOT}/src"]
    source = ROOT / "tests/programs/workload.c"
    run("aarch64-linux-gnu-gcc", *flags, source, "-o", root / "bin/workload")
    source = ROOT / "tests/programs/counted_group.c"
    run("aarch64-linux-gnu-gcc", *flags, source, "-o", root / "bin/counted_group")
    flags[1:2] = f"-I{ROOT}/include", f"-L{BUILD}/aarch64", f"-Wl,-rpath-link,{root}/lib"
    system = Path("/usr/aarch64-linux-gnu/lib")
    for name in ("ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6"):
        shutil.copy(system / name, root / "lib")
    for library in libraries.glob("**/aarch64-linux-gnu/*.so.*"):
        shutil.copy(library, root / "lib")
    shutil.copy(BUILD / "aarch64/libprony.so.1", root / "lib")
    sources = ROOT / "tests/programs/regions.c", ROOT / "src/base/clock.c"
    flags += "-ffunction-sections", "-Wl,--gc-sections"  # only part of clock.c is needed
    run("aarch64-linux-gnu-gcc", *flags, *sources, "-lprony", "-o", root / "bin/regions")

    # Two cycles an instruction, so that the two counts cannot be swapped unnoticed.
    console = run(
        *"qemu-system-aarch64 -M virt -accel tcg -nic none -m 512 -nographic -no-reboot".split(),
        *"-cpu neoverse-n1 -icount shift=1,sleep=off".split(),
        *["-kernel", image, "-initrd", debian.initramfs(root, "arm64", SCRIPT)],
        *["-append", "console=ttyAMA0 quiet panic=-1"],
        input="",
        timeout=400,
    ).stdout
    return debian.cases(console, SCRIPT)


def meters_of(guest, case):
    return values(json.loads(guest[case])["meters"])


def test_instructions_and_cycles_are_right(guest):
    small, large = meters_of(guest, "small"), meters_of(guest, "large")
    for name, each_turn in ("cmd.user_instructions", 2), ("cmd.user_cycles", 4):
        assert large[name] - small[name] == pytest.approx(each_turn * TURNS, rel=1e-4)
    assert large["cmd.instructions"] == pytest.approx(2 * TURNS, rel=0.1)
    assert large["cmd.instructions_per_cycle"] == pytest.approx(0.5, rel=1e-3)


def test_threads_children_and_orphans_are_counted(guest):
    assert meters_of(guest, "tree")["cmd.user_instructions"] == pytest.approx(6 * TURNS, rel=1e-3)


def test_multiplexed_counts_are_scaled(guest):
    meters = meters_of(guest, "many")
    assert meters["cmd.counted_pct"] < 60
    for i in range(12):
        assert meters[f"cmd.copy{i}"] == pytest.approx(20 * TURNS, rel=0.02)


def test_events_by_sysfs_name_and_raw_code(guest):
    meters = meters_of(guest, "named")
    assert meters["cmd.inst_retired"] == pytest.approx(meters["cmd.instructions"], rel=1e-3)
    assert meters["cmd.r8"] == pytest.approx(meters["cmd.instructions"], rel=1e-3)


def test_the_clock_comes_from_cycles(guest):
    """An instruction takes 2 ns, and a cycle 1 ns."""
    assert meters_of(guest, "large")["cmd.clock_mhz"] == pytest.approx(1000, rel=0.01)
    assert re.search(r"real clock +(1,00\d|99\d) MHz +measured", guest["text"])
    clock = json.loads(guest["cpus"])["cpu0.clock_mhz"]
    assert clock["source"] == "perf-cycles" and clock["value"] == pytest.approx(1000, rel=0.05)


def test_a_tasks_group_counts_all_the_time_beside_the_daemon(guest):
    enabled_ns, running_ns, *counts = map(int, guest["group"].split())
    assert running_ns == enabled_ns > 5e8 and len(counts) == 4 and min(counts) > 10 * TURNS


def test_the_daemons_events_take_turns_and_are_extrapolated(guest):
    """The CPU is always busy, and runs an instruction in 2 ns."""
    before, after = (json.loads(guest[case]) for case in ("before", "after"))
    rise = {name: after[name]["value"] - before[name]["value"] for name in before.keys() & after}
    assert after["cpu0.instructions"]["note"] == "extrapolated from 50% of the time"
    assert rise["cpu0.instructions"] == pytest.approx(5e8 * rise["cpu0.online_s"], rel=0.05)
    assert rise["cpu0.cycles"] == pytest.approx(1e9 * rise["cpu0.online_s"], rel=0.05)
    assert after["cpu0.clock_mhz"]["value"] == pytest.approx(1000, rel=0.05)


def test_each_paranoid_level(guest):
    refused, user = json.loads(guest["refused"]), json.loads(guest["user"])
    assert "perf_event_paranoid is 3" in refused["unavailable"]["cmd.instructions"]
    assert user["meters"]["cmd.instructions"]["note"] == "user space only"
    assert user["meters"]["cmd.instructions"]["value"] == pytest.approx(2 * TURNS, rel=1e-3)


def test_the_probe_times_its_chains(guest):
    """Emulation runs a step in 2 ns, with two more instructions for each 64 of them."""
    clock = json.loads(guest["refused"])["meters"]["system.clock_mhz"]
    assert clock["quality"] == "probed"
    assert clock["value"] == pytest.approx(500 * 64 / 66, rel=0.01)


def test_the_core_probe_times_its_additions(guest):
    """Emulation runs independent instructions no faster than dependent ones."""
    meters = values(json.loads(guest["refused"])["meters"])
    assert meters["system.core_adds_per_cycle"] == pytest.approx(1, rel=0.02)
    assert meters["system.core_contention_pct"] == 0


def test_selftest_finds_that_an_emulated_step_is_no_cycle(guest):
    for check in (checks := json.loads(guest["selftest"])["checks"]):
        assert (check["subject"]["source"], check["reference"]["source"]) == (
            "clock-probe",
            "perf-cycles",
        )
        assert check["verdict"] == "differs"
        assert check["deviation_pct"] == pytest.approx(100 * (32 / 66 - 1), abs=3)
    assert len(checks) == 2


@pytest.mark.parametrize("case", ["syscall", "direct"])
def test_a_region_counts_its_own_thread(guest, case):
    few, many = (values(row["meters"]) for row in json.loads(guest[case])["regions"])
    assert many["instructions"] - few["instructions"] == pytest.approx(2 * TURNS, rel=1e-4)


def test_regions_count_by_default_only_where_that_needs_no_system_call(guest):
    closed, direct = (json.loads(guest[case])["regions"][0] for case in ("closed", "direct"))
    assert "cycles" not in closed["meters"] and "cycles" in direct["meters"]


@pytest.mark.parametrize("name", TRIGGERS)
def test_a_trigger_retires_what_it_should(guest, name):
    few, many = (meters_of(guest, name + count)["cmd.user_instructions"] for count in ("1M", "49M"))
    _, words, instructions = TRIGGERS[name]
    assert many - few == pytest.approx(instructions, rel=1e-3 if "instructions" in words else 0.02)


def test_the_pmu_steers_triggers_and_replays(guest):
    replayed = json.loads(guest["replayed"])["levels"][0]["events"]["instructions"]
    for report, bound_pct in (json.loads(guest["steered"]), 0.1), (replayed, 1):
        assert report["counted_by"] == "the PMU" and abs(report["deviation_pct"]) < bound_pct
