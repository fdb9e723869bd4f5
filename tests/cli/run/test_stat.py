import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import host
import pytest
from support import (
    PRONY,
    SANITIZERS,
    as_nobody,
    needs_root,
    program,
    prony,
    put,
    run,
    stat_json,
    values,
    wait_for,
)

WORKLOAD = program("workload")


def test_as_nobody_counts_agree_with_getrusage(public):
    workload = shutil.copy(WORKLOAD, public)
    argv = ["--json", workload, "sleep", 1000, "touch", 5000, "report"]
    done = prony("stat", *argv, binary=public / "prony", **as_nobody())
    switches, faults = map(int, done.stdout.split())
    meters = values(json.loads(done.stderr)["meters"])

    # The program reads its own counts just before it prints them and exits.
    slack = 3000 if SANITIZERS else 30
    assert 900 <= switches <= meters["cmd.context_switches"] <= switches + slack
    assert 5000 <= faults <= meters["cmd.page_faults"] <= faults + slack
    assert meters["cmd.peak_rss_bytes"] >= 5000 * resource.getpagesize()


def test_it_works_where_perf_event_is_refused():
    done = run(program("refuse_perf"), PRONY, "stat", "--json", WORKLOAD, "spin", 0.4)
    report = json.loads(done.stderr)
    meters = values(report["meters"])
    assert "seccomp" in report["unavailable"]["cmd.cycles"]
    assert 0.4 <= meters["cmd.cpu_s"] <= meters["cmd.wall_s"] + 0.01
    assert meters["cmd.cpu_s"] == pytest.approx(meters["cmd.user_s"] + meters["cmd.system_s"])
    assert 400 < meters["system.clock_mhz"] < 7000
    assert meters["cmd.page_faults"] > 0 and meters["cmd.peak_rss_bytes"] > 0
    assert "cmd.context_switches" in meters


def test_nothing_is_both_given_and_unavailable():
    report = stat_json("true")
    for name in ("cmd.cycles", "system.energy_j", "system.temp_c", "system.mem_latency_ns"):
        assert (name in report["meters"]) != (name in report["unavailable"])
    for name, reading in report["meters"].items():
        assert (reading["quality"] == "estimated") == ("estimate" in name) == ("low" in reading)


def test_orphans_are_counted():
    script = f"({WORKLOAD} spin 0.3 &) | cat; sleep 0.2"
    assert values(stat_json("sh", "-c", script)["meters"])["cmd.cpu_s"] >= 0.3


def test_software_events_count_the_whole_tree():
    if not host.can_count(host.PAGE_FAULTS):
        pytest.skip("perf_event is refused here")
    report = stat_json("-e", "page-faults", "sh", "-c", f"{WORKLOAD} touch 3000; " * 2)
    faults = report["meters"]["cmd.page_faults"]
    assert faults["source"] == "perf"
    reference = stat_json("sh", "-c", f"{WORKLOAD} touch 3000; " * 2)["meters"]["cmd.page_faults"]
    assert 6000 <= faults["value"] == pytest.approx(reference["value"], rel=0.1)


def test_the_energy_estimate_follows_the_users_watts(tmp_path):
    put(tmp_path, {"proc/cpuinfo": "vendor_id: AuthenticAMD\ncpu family: 25\nmodel: 1"})
    for options, watts, spread in ([], 1.618 * 2.19, 2.87), (["--watts", "1:10"], 10, 2.87):
        meters = stat_json("--sysroot", tmp_path, *options, WORKLOAD, "spin", 0.05)["meters"]
        energy = meters["cmd.wall_energy_estimate_j"]
        assert energy["value"] == pytest.approx(watts * meters["cmd.cpu_s"]["value"])
        assert energy["high"] == pytest.approx(spread * energy["value"])
    assert "IDLE:FULL" in prony("stat", "true", env={"PRONY_WATTS": "5"}, status=2).stderr


def test_the_command_keeps_its_input_output_and_environment():
    done = prony("stat", "sh", "-c", "cat; echo oops >&2", input="text")
    assert done.stdout == "text" and done.stderr.startswith("oops\n")
    assert "wall time" in done.stderr and "\x1b" not in done.stderr

    for probe in (["env"], ["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]):
        seen = re.sub(r"(?m)^PRONY_REGION_SINK=.*\n", "", prony("stat", *probe).stdout)
        assert seen == run(*probe).stdout
    limited = run("sh", "-c", f"ulimit -Sn 100; {PRONY} stat sh -c 'ulimit -Sn'")
    assert limited.stdout == "100\n"


def test_it_exits_as_the_command_did(tmp_path):
    assert stat_json("sh", "-c", "exit 42", status=42)["exit_code"] == 42
    assert "Killed" in prony("stat", "sh", "-c", "kill -9 $$", status=137).stderr
    assert "cannot run nowhere" in prony("stat", "nowhere", status=127).stderr
    assert "Permission denied" in prony("stat", tmp_path, status=126).stderr


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 143), (signal.SIGINT, -signal.SIGINT)])
def test_signals_are_passed_on(start, number, status):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    pipes["preexec_fn"] = lambda: signal.signal(number, signal.SIG_DFL)
    process = start(PRONY, "stat", "--json", "-r", 3, "sh", "-c", "echo; exec sleep 60", **pipes)
    process.stdout.readline()
    process.send_signal(number)
    report = json.loads(process.communicate(timeout=30)[1])
    assert (process.returncode, report["exit_code"], report["runs"]) == (status, 128 + number, 1)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGWINCH, signal.SIGRTMIN + 3])
def test_other_signals_are_passed_on_and_stop_no_repeats(number):
    script = f"trap 'kill $!; exit 0' {number:d}; sleep 20 & kill -{number:d} $PPID; wait; exit 1"
    assert stat_json("-r", 2, "bash", "-c", script)["runs"] == 2


def test_a_failed_write_names_the_file(tmp_path):
    ran = tmp_path / "ran"
    assert "/none/x" in prony("stat", "-o", "/none/x", "touch", ran, status=1).stderr
    assert not ran.exists()
    assert "/dev/full: No space" in prony("stat", "-o", "/dev/full", "true", status=1).stderr


def test_a_failure_leaves_an_earlier_report(tmp_path):
    put(tmp_path, {"report": "precious"})
    prony("stat", "-o", tmp_path / "report", "--cgroup", "/no/such/group", status=1)
    assert (tmp_path / "report").read_text() == "precious\n"


def test_repeats_give_means(tmp_path):
    report = stat_json("-r", 3, "sh", "-c", f"echo >> {tmp_path}/runs; {WORKLOAD} spin 0.1")
    assert (tmp_path / "runs").read_text() == "\n" * 3 and report["runs"] == 3
    cpu = report["meters"]["cmd.cpu_s"]
    assert 0.1 <= cpu["value"] < 0.3 and cpu["stddev"] >= 0


@pytest.mark.parametrize(
    "argv, words",
    [
        ([], "name a command"),
        (["-r", "0", "true"], "more than 0"),
        (["-r", "many", "true"], "'many' is not"),
        (["-e", "no-such-event", "true"], "no-such-event"),
        (["--jsno", "true"], "no option --jsno; did you mean '--json'?"),
        (["-json", "true"], "no option -j; did you mean '--json'?"),
        (["--out=x", "true"], "no option --out; did you mean '--output'?"),
        (["--colour", "true"], "no option --colour\n"),
        (["--cgroup", ""], "empty"),
        (["--pid", "1", "--cgroup", "/"], "not both"),
        (["--pid", "1", "--duration", "5"], "such as 250us"),
        (["-o"], "needs a value"),
    ],
)
def test_wrong_usage(argv, words):
    assert words in prony("stat", *argv, status=2).stderr


def test_a_running_process_and_its_children(start, tmp_path):
    os.mkfifo(tmp_path / "go")
    os.mkfifo(tmp_path / "done")
    work = f"{WORKLOAD} spin 0.3 touch 2000"
    target = start(
        "sh",
        "-c",
        f"{work}; echo; read x < go; {work}; echo > done; read x < go",
        cwd=tmp_path,
        stdout=subprocess.PIPE,
    )
    target.stdout.readline()
    report = stat_json("--pid", target.pid, "sh", "-c", "echo > go; read x < done", cwd=tmp_path)
    meters = values(report["meters"])
    assert 0.27 <= meters["cmd.cpu_s"] < 0.59, "only the second run is counted"
    assert meters["cmd.page_faults"] >= 2000


def test_pid_ends_with_the_process_or_the_duration(start):
    sleeper = start("sleep", 60)
    meters = values(stat_json("--pid", sleeper.pid, "--duration", "100ms")["meters"])
    assert meters["cmd.wall_s"] >= 0.1

    watcher = start(PRONY, "stat", "--pid", sleeper.pid, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(os.listdir(f"/proc/{watcher.pid}/task")) > 2)
    sleeper.kill()
    assert f"process {sleeper.pid}" in watcher.communicate(timeout=30)[1]
    sleeper.wait()
    assert "no process" in prony("stat", "--pid", sleeper.pid, status=1).stderr


@pytest.fixture
def limited_cgroup():
    """The directories of a real cgroup that may use a fifth of a CPU."""
    root, name = Path("/sys/fs/cgroup"), f"prony-test-{os.getpid()}"
    v2 = (root / "cgroup.controllers").exists()
    mounts = [root] if v2 else {(root / each).resolve() for each in ("cpu", "cpuacct")}
    groups = []
    try:
        for mount in mounts:
            (mount / name).mkdir()
            groups.append(mount / name)
        quota = root / name / "cpu.max" if v2 else root / "cpu" / name / "cpu.cfs_quota_us"
        quota.write_text("20000")
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error.strerror}")
    else:
        yield groups
    finally:
        for group in groups:
            group.rmdir()


@needs_root
def test_a_real_cgroup_and_its_quota(limited_cgroup):
    enter = "; ".join(f"echo $$ > {group}/cgroup.procs" for group in limited_cgroup)
    script = f"{enter}; exec {WORKLOAD} spin 0.15"
    report = stat_json("--cgroup", limited_cgroup[0], "sh", "-c", script)
    meters = values(report["meters"])
    assert 0.13 <= meters["cmd.cpu_s"] < 0.45
    assert meters["cgroup.quota_cpus"] == 0.2 and meters["cgroup.throttled_periods"] > 0
    assert any("quota throttled" in warning for warning in report["warnings"])


def test_a_report_to_a_standard_stream_keeps_what_it_holds(tmp_path):
    put(tmp_path, {"log": "precious"})
    run("sh", "-c", f"{PRONY} stat -o /dev/stdout echo said >> log", cwd=tmp_path)
    assert (tmp_path / "log").read_text().startswith("precious\nsaid\n\necho said")


def test_closed_streams_stay_closed(tmp_path):
    run("sh", "-c", f"{PRONY} stat --json -o new nowhere 2>&-", cwd=tmp_path, status=127)
    assert json.loads((tmp_path / "new").read_text())["exit_code"] == 127
    run("sh", "-c", f"{PRONY} stat test ! -e /proc/self/fd/0 <&-")


@pytest.mark.skipif(SANITIZERS == "thread", reason="TSan writes a file as it starts")
def test_a_limit_on_file_size_is_a_failed_write(tmp_path):
    done = run("sh", "-c", f"ulimit -f 0; exec {PRONY} stat -o out true", cwd=tmp_path, status=1)
    assert "cannot write out: File too large" in done.stderr and not (tmp_path / "out").exists()


def test_a_hangup_under_nohup_stops_no_repeats():
    done = run("nohup", PRONY, "stat", "--json", "-r", 3, "sh", "-c", "kill -HUP $PPID")
    assert json.loads(done.stderr)["runs"] == 3


def test_an_interrupted_run_is_not_in_the_mean(tmp_path):
    script = "echo >> runs; [ $(wc -l < runs) = 3 ] && kill $PPID && exec sleep 60; sleep 0.1"
    report = stat_json("-r", 5, "sh", "-c", script, cwd=tmp_path, status=143)
    assert report["runs"] == 2 and report["meters"]["cmd.wall_s"]["value"] >= 0.1


def test_a_signal_at_any_moment_of_the_repeats_leaves_a_report(start, tmp_path):
    for trial in range(8):
        ran, out = tmp_path / f"ran{trial}", tmp_path / "out"
        process = start(PRONY, "stat", "--json", "-o", out, "-r", 10000, "touch", ran)
        wait_for(ran.exists)
        process.terminate()
        assert process.wait(timeout=30) == 143 and json.loads(out.read_text())["runs"] >= 1


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizer keeps freed memory")
def test_many_repeats_add_nothing_to_the_peak_memory():
    few, many = (values(stat_json("-r", runs, "true")["meters"]) for runs in (5, 300))
    assert many["cmd.peak_rss_bytes"] < few["cmd.peak_rss_bytes"] + 1.5 * 2**20


def test_a_silent_sensor_is_explained(tmp_path):
    zone = "sys/class/powercap/intel-rapl:0"
    put(tmp_path, {f"{zone}/name": "package-0", f"{zone}/energy_uj": 5})
    assert "did not move" in " ".join(prony("stat", "--sysroot", tmp_path, "true").stderr.split())


def test_a_copied_sensor_is_waited_for_while_a_script_rewrites_it(tmp_path):
    zone = "sys/class/powercap/intel-rapl:0"
    put(tmp_path, {f"{zone}/name": "package-0"})

    def energy_j():
        put(tmp_path, {f"{zone}/energy_uj": 1000000})
        script = f"exec > {zone}/energy_uj; (sleep 0.01; echo 3000000) &"
        meters = stat_json("--sysroot", tmp_path, "sh", "-c", script, cwd=tmp_path)["meters"]
        return values(meters).get("system.energy_j")

    assert any(energy_j() == pytest.approx(2) for _ in range(5))
