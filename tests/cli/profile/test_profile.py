"""prony profile, on the real machine but for its energy."""

import errno
import gzip
import os
import platform
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import time

import debian
import pytest
from formula import integral
from profiles import PHASES, about, function, needs_sampling, profile_json, read_folded, through
from pytest import approx
from root_daemon import GROUP, RootDaemon
from simulated_sensors import POWERCAP, zone
from simulator import Machine
from support import PRONY, ROOT, as_nobody, needs_root, program, prony, run, wait_for
from watchdog import Watchdog, gaps_in

pytestmark = needs_sampling

CPP = """
#include <ctime>
namespace shapes {
template <typename T> struct Circle {
    __attribute__((always_inline)) void grow() volatile {
        for (int i = 0; i < 100000; i++) radius = radius * radius;
    }
    T radius;
};
__attribute__((noinline)) void measure(volatile Circle<long> &circle) {
    while (clock() < CLOCKS_PER_SEC / 10) circle.grow();
}
}
int main() { shapes::Circle<long> circle{3}; shapes::measure(circle); }
"""


@pytest.fixture
def folded(tmp_path):
    def stacks(*argv, **options):
        prony("profile", "-o", tmp_path / "p.folded", *argv, **options)
        return read_folded(tmp_path / "p.folded")

    return stacks


@pytest.fixture
def nobody(public):
    """Arguments with which to run as nobody, who finds ./phases."""
    for name in ("phases", "librelay.so"):
        shutil.copy(PHASES.with_name(name), public)
    return {"binary": public / "prony", "cwd": public, **as_nobody()}


def line_with(text):
    lines = (ROOT / "tests/profiled/phases.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_a_split_of_time_is_found_as_nobody(nobody):
    report = profile_json("./phases", "split", 1, **nobody)
    first, second = (function(report, name)["total"]["cpu_s"] for name in ("first", "second"))
    assert 100 * first / (first + second) == approx(75, abs=2)
    assert report["meters"]["cmd.cpu_s"]["value"] == about(1)
    assert report["warnings"] == []

    inlined = report["functions"][0]
    assert (inlined["name"], os.path.basename(inlined["file"])) == ("churn", "phases.c")
    assert inlined["line"] in (line_with("the hottest line"), line_with("the hottest line") - 1)


def test_stacks_are_whole_without_frame_pointers(nobody, public):
    kinds = ("library", "handler", "deep", "thread", "child", "clock")
    work = " ".join(f"{kind} 0.1" for kind in kinds)
    prony("profile", "-o", "p.folded", "sh", "-c", f"./phases {work}; true", **nobody)
    stacks = read_folded(public / "p.folded")
    for path in (
        ["main", "library", "relay", "first", "churn"],
        ["main", "handler", "on_signal", "first", "churn"],
        ["main", *["descend"] * 20, "first", "churn"],
        ["in_thread", "second"],
        ["main", "child", "second"],
        ["main", "read_clock"],
    ):
        assert through(stacks, "phases", *path) == about(0.1), path
    assert through(stacks, "[incomplete]") < 0.005


def test_no_larger_copy_is_advised_than_the_largest(tmp_path):
    source = """int main(void) {
        volatile char room[1 << 17];
        for (int i = 0; i < 100000000; i++) room[i % sizeof room] = 0;
    }"""
    run("cc", "-O1", "-xc", "-", "-o", tmp_path / "a", input=source)
    warnings = " ".join(profile_json("--stack", "64KiB", tmp_path / "a")["warnings"])
    assert "deeper than the copied size" in warnings and "--stack goes" not in warnings


def test_stacks_deeper_than_the_copy_are_marked():
    report = profile_json("--stack", "4KiB", PHASES, "deep", 0.1)
    assert "--stack goes up" in report["warnings"][0]
    assert function(report, "first")["total"]["cpu_s"] == about(0.1)


@pytest.mark.parametrize(
    "compiler",
    [
        "g++",
        pytest.param("g++ -static -gdwarf-4", marks=pytest.mark.heavy),
        pytest.param("clang++ -no-pie", marks=pytest.mark.heavy),
    ],
)
def test_cpp_names(folded, tmp_path, compiler):
    run(*compiler.split(), "-O2", "-g", "-xc++", "-", "-o", tmp_path / "a", input=CPP)
    outer = "shapes::measure(shapes::Circle<long> volatile&)"
    stacks = folded(tmp_path / "a")
    assert through(stacks, "main", outer, "shapes::Circle<long>::grow() volatile") == about(0.1)


def test_a_stripped_program_is_unwound_and_its_debug_file_found(folded, tmp_path):
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    bare, debug = tmp_path / "bare", tmp_path / "bare.debug"
    run("objcopy", "--only-keep-debug", PHASES, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", PHASES, bare)
    assert through(folded(bare, "library", 0.1), "main", "relay", "first", "churn") == about(0.1)
    debug.unlink()
    assert through(folded(bare, "library", 0.1), "[bare]", "relay", "[bare]") == about(0.1)


@pytest.mark.parametrize("has_build_id", [True, False])
def test_only_the_right_debug_file_is_read(folded, tmp_path, has_build_id):
    """Without a build ID, the link's checksum tells. Opening a FIFO would block for ever."""
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    bare, beside, below = tmp_path / "bare", tmp_path / "a.dbg", tmp_path / ".debug/a.dbg"
    below.parent.mkdir()
    run("objcopy", "--only-keep-debug", PHASES, below)
    removal = [] if has_build_id else ["--remove-section=.note.gnu.build-id"]
    run("objcopy", "--strip-all", *removal, f"--add-gnu-debuglink={below}", PHASES, bare)
    for make_wrong in os.mkfifo, lambda path: shutil.copy(PHASES.with_name("generated"), path):
        make_wrong(beside)
        assert through(folded(bare, "first", 0.1), "main", "first", "churn") == about(0.1)
        beside.unlink()


@pytest.mark.skipif(not shutil.which("dwz"), reason="needs dwz")
@pytest.mark.parametrize("link", ["shared.dbg", "{}/shared.dbg"])
def test_dwarf_that_programs_share(folded, tmp_path, link):
    """As in distributions' debug packages. The name of an inlined function is only there."""
    for name in ("phases", "librelay.so"):
        shutil.copy(PHASES.with_name(name), tmp_path)
    shutil.copy(PHASES, tmp_path / "twin")
    run("dwz", "-m", "shared.dbg", "-M", link.format(tmp_path), "phases", "twin", cwd=tmp_path)
    assert through(folded(tmp_path / "phases", "first", 0.1), "first", "churn") == about(0.1)


def test_a_program_that_is_written_over(folded, tmp_path):
    """cp keeps the inode, which the profiler has mapped by the time that it has saved."""
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    shutil.copy(PHASES, tmp_path / "a")
    run("objcopy", "--redefine-sym", "first=renamed", PHASES, tmp_path / "b")
    script = """./a first 0.1; until grep -qs churn p.folded; do sleep 0.05; done
        cp b a; ./a first 0.1; until grep -q renamed p.folded || [ $((i += 1)) = 200 ]
        do sleep 0.05; done; ./a second 0.02; : >a"""
    stacks = folded("sh", "-c", script, cwd=tmp_path)
    assert (through(stacks, "first"), through(stacks, "renamed")) == (about(0.1), about(0.1))


def test_a_library_that_is_loaded_later(folded):
    stacks = folded(sys.executable, "-c", "import bz2, os; bz2.compress(os.urandom(2 << 20))")
    assert through(stacks, "Py_RunMain", "BZ2_bzCompress") > 0.5 * stacks.total()


def test_no_server_is_asked_for_debug_files(folded, tmp_path):
    env = {"DEBUGINFOD_CACHE_PATH": str(tmp_path), "DEBUGINFOD_TIMEOUT": "1", "no_proxy": "*"}
    with socket.create_server(("127.0.0.1", 0)) as server:
        env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert folded("sh", "-c", "until [ $((i += 1)) = 50000 ]; do :; done", env=env)
        assert select.select([server], [], [], 0)[0] == []


def test_the_debuginfod_client_is_not_even_loaded(tmp_path):
    """It brings libcurl and thirty other libraries."""
    run("objcopy", "--strip-all", PHASES, tmp_path / "bare")
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    loaded = prony("profile", tmp_path / "bare", "first", 0.05, env={"LD_DEBUG": "files"}).stderr
    assert "file=libdw.so" in loaded and "libdebuginfod" not in loaded


@needs_root
def test_root_sees_which_code_called_the_kernel(folded):
    stacks = folded("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    assert through(stacks, "dd", "read", "[kernel]") > 0.5 * stacks.total()


def test_a_running_process_with_threads_old_and_new(start, nobody, public):
    words = "thread", 0.5, "child", 0.1, "thread", 0.1
    process = start("./phases", *words, cwd=public, **as_nobody())
    wait_for(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 2)
    process.send_signal(signal.SIGSTOP)
    (public / "phases").unlink()
    command = nobody["binary"], "profile", "-o", "p.folded", "--pid", process.pid
    profiler = start(*command, cwd=public, **as_nobody())
    wait_for((public / "p.folded").exists)
    process.send_signal(signal.SIGCONT)
    assert profiler.wait(60) == 0
    stacks = read_folded(public / "p.folded")
    assert through(stacks, "phases", "in_thread", "second") == about(0.6)
    assert through(stacks, "phases", "main", "child", "second") == about(0.1)


def test_a_process_outlives_its_profile(start):
    process = start(PHASES, "first", 60)
    report = profile_json("--pid", process.pid, "--duration", "300ms")
    assert (
        report["meters"]["cmd.wall_s"]["value"] >= 0.3 and report["functions"][0]["name"] == "churn"
    )
    assert process.poll() is None


def test_an_interrupt_ends_the_profile_of_a_process(start, tmp_path):
    process, path = start(PHASES, "first", 60), tmp_path / "p.folded"
    profiler = start(PRONY, "profile", "-o", path, "--pid", process.pid, stderr=subprocess.PIPE)
    wait_for(path.exists)
    profiler.send_signal(signal.SIGINT)
    assert b"churn" in profiler.communicate(timeout=60)[1]
    assert profiler.returncode == 0 and process.poll() is None


def test_samples_survive_the_killing_of_the_program(folded):
    stacks = folded(PHASES, "first", 0.1, "kill", 9, status=137)
    assert through(stacks, "first") == about(0.1)


def test_samples_survive_the_killing_of_the_profiler(start, tmp_path):
    """The program ends within seconds by itself. How soon the file follows is a benchmark."""
    words = "first", 0.2, "say", 1, "sleep-until", time.monotonic() + 5
    path = tmp_path / "p.folded"
    profiler = start(PRONY, "profile", "-o", path, PHASES, *words, stdout=subprocess.PIPE)
    profiler.stdout.readline()
    wait_for(lambda: path.exists() and through(read_folded(path), "first") == about(0.2))
    assert profiler.poll() is None
    profiler.kill()
    profiler.wait()
    assert through(read_folded(path), "first") == about(0.2)


def two_phases(root, *options):
    """1 s at 100 W and then 1 s at 200 W. None if other load kept the sensor from being read in
    time, or the program from running: then the truth is not what was planned."""
    machine = Machine(root, busy=0, log=True)
    begin = machine.now() + 0.5
    microjoules = integral(0, (begin, 100e6), (begin + 1, 200e6), (begin + 2, 0))
    zone(machine, "0", "package-0", microjoules)
    at = machine.origin_ns / 1e9 + begin
    words = "sleep-until", at, "first-until", at + 1, "second-until", at + 2
    priority = {"preexec_fn": lambda: os.nice(-20)} if os.geteuid() == 0 else {}
    # The shell tells when the program started and how much CPU time it had.
    timed = "bash", "-c", 'TIMEFORMAT="%U %S"; exec 2>"$0"; echo $EPOCHREALTIME >&2; time "$@"'
    command = *timed, root / "times", PHASES, *words
    env = {**machine.sysroot(), "LC_ALL": "C"}
    with Watchdog() as watchdog:
        report = profile_json("--weight", "energy", *options, *command, env=env, **priority)

    started, user_s, system_s = map(float, (root / "times").read_text().split())
    if started - time.time() + time.monotonic() > at:
        return None
    if watchdog.explains(
        machine, gaps_in(machine.reads(f"{POWERCAP}/intel-rapl:0/energy_uj"), 0.05)
    ):
        return None
    lost_energy = report["meters"]["cmd.energy_estimate_j"]["value"] <= 299
    kept_from_running = user_s + system_s < 1.96 or watchdog.longest_stall_s() > 0.02
    return None if lost_energy and kept_from_running else report


def test_each_function_gets_its_joules(tmp_path):
    options = "--interval", "25ms", "-o", tmp_path / "p.folded"
    attempts = (two_phases(tmp_path / f"m{attempt}", *options) for attempt in range(6))
    if not (report := next(filter(None, attempts), None)):
        pytest.skip("the machine is too loaded to keep a schedule")
    joules = {f["name"]: f["total"]["energy_estimate_j"] for f in report["functions"]}
    assert (joules["first"], joules["second"]) == approx((100, 200), rel=0.03)
    assert report["functions"][0]["name"] == "second"

    total = report["meters"]["cmd.energy_estimate_j"]
    assert total["high"] == approx(300, rel=1e-6) and total["source"] == "cpu-share"
    assert total["value"] == approx(300, rel=0.01)
    own = sum(f["self"]["energy_estimate_j"] for f in report["functions"])
    assert own == approx(total["value"]) == approx(read_folded(tmp_path / "p.folded").total(), 1e-5)
    assert "cmd.contention_s" not in report["meters"]


@needs_root
@pytest.mark.heavy
def test_a_daemon_gives_nobody_the_energy_and_the_wait_for_it_is_not_counted(nobody, public, start):
    service = RootDaemon(public, start)
    service.launch("-i", "1s")
    began = time.monotonic()
    report = profile_json("./phases", "first", 1.2, **{**nobody, **service.user(GROUP)})
    assert report["meters"]["cmd.wall_s"]["value"] < time.monotonic() - began - 0.9
    energy = report["meters"]["cmd.energy_estimate_j"]
    assert energy["source"] == "cpu-share" and 0 < energy["value"] <= energy["high"]


def test_a_sensor_that_never_moves_leaves_the_model(tmp_path):
    machine = Machine(tmp_path)
    zone(machine, "0", "package-0", 1000)
    report = profile_json("--weight", "energy", PHASES, "first", 0.05, env=machine.sysroot())
    assert set(report["meters"]) == {"cmd.cpu_s", "cmd.wall_s", "cmd.wall_energy_estimate_j"}
    assert report["energy_meter"] == "system.wall_energy_estimate_j"


def test_modelled_energy_is_marked(tmp_path):
    no_sensors = Machine(tmp_path / "m").sysroot()
    totals = profile_json("--watts", "1:4", PHASES, "first", 0.05, env=no_sensors)["meters"]
    energy = totals["cmd.wall_energy_estimate_j"]
    assert energy["value"] == approx(4 * totals["cmd.cpu_s"]["value"])
    assert energy["low"] < energy["value"] < energy["high"] and energy["quality"] == "estimated"
    text = prony("profile", "--weight", "energy", PHASES, "first", 0.05, env=no_sensors).stderr
    assert re.search(r"Energy +~\S+ m?J +estimate", text)
    assert re.search(r"~\S+ m?J .* churn +phases\.c:\d+\n", text)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a timer that can time one load")
def test_memory_is_probed_as_the_program_runs():
    report = profile_json("--weight", "contention", PHASES, "split", 0.3)
    weights = [f["self"]["contention_s"] for f in report["functions"]]
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == approx(report["meters"]["cmd.contention_s"]["value"])
    assert sum(weights) < report["meters"]["cmd.cpu_s"]["value"]

    causes = {"core", "cache", "memory"}
    parts = [report["meters"].get(f"cmd.{cause}_contention_s", {"value": 0}) for cause in causes]
    assert sum(part["value"] for part in parts) == approx(sum(weights))
    assert {"cmd.core_contention_s", "cmd.memory_contention_s"} <= set(report["meters"])
    for each, weight in zip(report["functions"], weights):
        assert each.get("contention_cause") in (causes if weight else {None})
        assert weight == 0 or weight >= 1e-6


def test_the_command_is_left_alone(tmp_path):
    script = 'cat; echo "$DEBUGINFOD_URLS"; exit 3'
    done = prony(
        "profile", "sh", "-c", script, input="in\n", status=3, env={"DEBUGINFOD_URLS": " "}
    )
    assert done.stdout == "in\n \n"
    assert "function" in prony("profile", "-o", "-", PHASES, "first", 0.02).stdout
    prony("profile", "-o", tmp_path / "p.pb.gz", PHASES, "first", 0.02)
    assert b"churn" in gzip.decompress((tmp_path / "p.pb.gz").read_bytes())


def test_names_stay_text(folded, tmp_path):
    odd = tmp_path / os.fsdecode(b"a;b\n\x1b<script>\xff")
    shutil.copy(PHASES.with_name("librelay.so"), tmp_path)
    run("objcopy", "--redefine-sym", "second=</script>;\x1b[2J", PHASES, tmp_path / "plain")
    (tmp_path / "plain").rename(odd)
    done = prony("profile", "-o", tmp_path / "p.html", odd, "second", 0.05)
    assert "\x1b" not in done.stderr and "</script>;?[2J" in done.stderr
    assert (tmp_path / "p.html").read_text().count("</script>") == 2
    lines = prony("profile", "--format", "folded", "-o", "-", odd, "second", 0.05).stdout
    assert all(line.startswith(("a:b??<script>", "prony")) for line in lines.splitlines())
    assert ";</script>:?[2J " in lines


def test_refusals_name_the_remedy(tmp_path):
    marker, kept = tmp_path / "ran", tmp_path / "kept.html"
    kept.write_text("old")
    done = run(program("refuse_perf"), PRONY, "profile", "-o", kept, "touch", marker, status=1)
    assert "--cap-add PERFMON" in done.stderr

    machine = Machine(tmp_path / "m")
    machine.paranoid(4)
    machine.block_perf(errno.EACCES)
    done = prony("profile", "-o", kept, "touch", marker, env=machine.live(), status=1)
    assert "is 4" in done.stderr and "sudo sysctl kernel.perf_event_paranoid=2" in done.stderr
    done = prony(
        "profile", "--weight", "contention", "touch", marker, env=machine.sysroot(), status=1
    )
    assert "cannot weigh by contention" in done.stderr

    assert "cannot run" in prony("profile", "-o", kept, tmp_path / "none", status=127).stderr
    assert not marker.exists() and kept.read_text() == "old"


@needs_root
def test_another_users_process_is_refused(nobody):
    assert "another user's" in prony("profile", "--pid", os.getpid(), status=1, **nobody).stderr


@pytest.mark.parametrize("format", ["html", "folded", "pprof"])
def test_a_failed_write_names_the_file_and_keeps_the_table(format):
    done = prony("profile", "--format", format, "-o", "/dev/full", PHASES, "first", 0.02, status=1)
    assert "cannot write /dev/full: No space" in done.stderr and "churn" in done.stderr


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("", 2, "name a command"),
        ("--pid 1 true", 2, "not both"),
        ("-a --pid 1", 2, "only one of"),
        ("--inline --no-inline true", 2, "not both"),
        ("--cgroup /no/such/group", 1, "there is no cgroup"),
        ("--duration 1s true", 2, "is for --pid"),
        ("--weight heat true", 2, "'heat' is not time"),
        ("--format svg -o x true", 2, "'svg' is not html"),
        ("--format html true", 2, "needs -o"),
        ("-F 1M true", 2, "at most 20000"),
        ("--stack 1MiB true", 2, "64KiB"),
        ("--watts 3 true", 2, "IDLE:FULL"),
        ("-o /nonexistent/p.html true", 1, "cannot write /nonexistent/p.html"),
        ("--pid 2000000000", 1, "there is no process"),
    ],
)
def test_bad_input(words, status, message):
    assert message in prony("profile", *words.split(), status=status).stderr


@pytest.mark.heavy
def test_pprof_reads_it(tmp_path):
    try:
        pprof = next(debian.unpacked("golang-1.19-go").glob("usr/lib/*/pkg/tool/*/pprof"))
    except debian.NotAvailable as reason:
        pytest.skip(str(reason))
    path = tmp_path / "p.pb.gz"
    report = profile_json("--weight", "energy", "-o", path, PHASES, "split", 0.3, "library", 0.1)

    def rows(*options):
        done = run(pprof, "-top", *options, path)
        assert done.stderr == ""
        found = re.findall(
            r"^ *([\d.]+)\S* +\S+% +\S+% +([\d.]+)\S* +\S+% +(.*)", done.stdout, re.M
        )
        return done.stdout, {name: (float(own), float(total)) for own, total, name in found}

    text, joules = rows()
    assert "Type: energy_estimate" in text
    expected = function(report, "second")["self"]["wall_energy_estimate_j"]
    assert joules["second"][0] == approx(expected * 1e6, abs=100)

    _, times = rows("-sample_index=cpu", "-unit=ms")
    for name, shown in (("churn", "churn (inline)"), ("relay", "relay"), ("main", "main")):
        ours = function(report, name)
        expected = ours["self"]["cpu_s"] * 1e3, ours["total"]["cpu_s"] * 1e3
        assert times[shown] == approx(expected, abs=0.1)
    lines = rows("-lines")[1]
    assert any(name.endswith(f"phases.c:{line_with('''first's call''')}") for name in lines)
