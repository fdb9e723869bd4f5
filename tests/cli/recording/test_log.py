import fcntl
import os
import random

import resource
import shutil
import signal
import statistics
import subprocess
import termios
import time
from datetime import datetime

import pytest
from recordings import (
    WATTS,
    App,
    column,
    parse,
    powered_machine,
    read,
    start_daemon,
    stop,
    wait_for_rows,
)
from root_daemon import GROUP, RootDaemon
from support import PRONY, ROOT, as_nobody, needs_root, program, prony, run, wait_for

needs_zstd = pytest.mark.skipif(not shutil.which("zstd"), reason="needs zstd")
both_kinds = pytest.mark.parametrize("name", ["r.csv", pytest.param("r.csv.zst", marks=needs_zstd)])
ENERGY = ["package0.energy_j", "package0.power_w"]


@pytest.fixture
def logger(start):
    return lambda *argv, **options: start(
        PRONY, "log", *argv, stderr=subprocess.PIPE, text=True, **options
    )


@pytest.fixture
def powered(tmp_path):
    return powered_machine(tmp_path / "machine").sysroot()


def test_a_recording_describes_itself_as_the_golden_one_does(powered):
    before = time.time(), time.monotonic_ns()
    recording = parse(prony("log", "-i", "20ms", "-n", 15, *ENERGY, env=powered).stdout)
    golden = read(ROOT / "tests/golden/recording-v1.csv")
    version, origin, machine, energy, _ = recording.comments
    assert version == golden.comments[0] and energy == golden.comments[6]
    assert before[0] <= datetime.fromisoformat(origin[1]).timestamp() <= time.time()
    assert before[1] <= int(origin[2]) <= time.monotonic_ns()
    assert machine[:4] == ["# machine", "Intel(R) Xeon(R) CPU @ 2.50GHz", "2", "2500"]
    assert len(recording.rows) == 15 and list(recording.rows[0].values()) == ["0", "0", ""]
    assert statistics.median(column(recording, ENERGY[1])) == pytest.approx(WATTS, rel=0.1)


def test_pandas_opens_what_nobody_records(public):
    pandas = pytest.importorskip("pandas")
    command = ["sh", "-c", "sleep 0.4", "\"a,\n b'", "\udcff"]
    options = {"binary": public / "prony", "env": {"PRONY_BOARD": str(public / "none")}}
    prony("log", "-f", public / "r.csv", "--", *command, **options, **as_nobody())
    frame = pandas.read_csv(public / "r.csv", comment="#")
    assert {"time_s", "system.busy_pct", "cmd.cpu_s"} <= set(frame.columns)
    assert all(kind.kind in "fiu" for kind in frame.dtypes) and frame.time_s.max() >= 0.4


def test_a_bare_interval_is_microseconds(powered):
    done = prony("log", "--plain", "-i", 5000, "-n", 30, ENERGY[0], env=powered)
    times = column(parse(done.stdout), "time_s")
    assert "microseconds" in done.stderr and done.stdout.startswith("time_s,")
    assert 0.004 < statistics.median(b - a for a, b in zip(times, times[1:])) < 0.05


@pytest.mark.parametrize(
    "argv, status, message",
    [
        (["-f", "r.csv.gz"], 2, "only zstd"),
        (["-f", "r.csv", "sleep", "1"], 1, "a command goes after --"),
        (["-i", "1"], 2, "a bare number is microseconds"),
        (["-i", "soon"], 2, "not a duration"),
        (["-d"], 2, "needs -o FILE"),
        (["--rotate-size", "1M"], 2, "needs -o FILE"),
        (["-f", "r.csv", "--rotate-keep", "2"], 2, "needs --rotate-size"),
        (["--"], 2, "name a command"),
        (["-f", "r.csv", "no.such"], 1, "no.such: no source"),
        (["-d", "-f", "none/r.csv"], 1, "cannot write none/r.csv"),
        (["-f", "/dev/null", "--rotate-time", "1s"], 1, "not a regular file"),
        (["-f", "/dev/full", "-n", "1"], 1, "/dev/full: No space left"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(tmp_path, argv, status, message):
    assert message in prony("log", *argv, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_it_exits_as_its_command_did(tmp_path):
    options = ["log", "--force", "-f", tmp_path / "r.csv", "system.busy_s"]
    assert prony(*options, "--", "sh", "-c", "echo hi; exit 7", status=7).stdout == "hi\n"
    assert "cannot run" in prony(*options, "--", "/no/such", status=127).stderr
    assert prony(*options, "-n", 1, "--", "sh", "-c", "sleep 0.5; echo late").stdout == "late\n"


def test_a_command_that_cannot_run_leaves_the_file_as_it_was(tmp_path):
    (old := tmp_path / "old.csv").write_text("kept")
    for path in old, tmp_path / "new.csv":
        done = prony("log", "--force", "-f", path, "--", "no-such-command", status=127)
        assert done.stderr.count("\n") == 1
    assert old.read_text() == "kept" and not (tmp_path / "new.csv").exists()


def test_the_last_row_has_the_totals():
    # Long enough for a probe's frame to be still waiting for a row.
    last = parse(prony("log", "system.*", "cmd.*", "--", "sleep", 0.13).stdout).rows[-1]
    assert last["system.busy_s"] and last["system.page_faults"] and last["cmd.cpu_s"]


def test_it_says_when_no_source_is_as_fast_as_asked():
    assert "every 100 ms" in prony("log", "-i", "1ms", "-n", 1, "system.busy_s").stderr


def test_users_text_is_no_formula(start):
    start(program("publish_named"), "x", "level", "level", "-1/2", "-2.5")
    wait_for(lambda: prony("get", "app.x.level", status=None).returncode == 0)
    recording = parse(prony("log", "app.*", "--", "true", "a;=2+2,\n=3").stdout)
    assert column(recording, "app.x.level") == [-2.5]
    cells = [part for row in recording.comments for cell in row for part in cell.split(";")]
    assert "'-1/2" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_nothing_is_overwritten_unasked(tmp_path, logger):
    path = tmp_path / "r.csv"
    path.write_text("precious\n" * 1000)
    assert "--force" in prony("log", "-f", path, "--", "touch", tmp_path / "ran", status=1).stderr
    prony("log", "--force", "-f", path, "no.such", status=1)
    assert path.read_text() == "precious\n" * 1000 and not (tmp_path / "ran").exists()

    first = logger("--force", "-f", path, "system.busy_s")
    wait_for(lambda: "precious" not in path.read_text())
    assert "another logger" in prony("log", "--force", "-f", path, status=1).stderr
    stop(first)
    assert read(path).names == ["time_s", "system.busy_s"]


def test_a_late_logger_loses_no_frame_that_the_ring_holds_and_counts_the_rest(
    tmp_path, start, logger
):
    app, path = App(start, period_us=0), tmp_path / "r.csv"
    process = logger("-f", path, "app.*")
    wait_for_rows(path, 1)

    def commit_behind_its_back(count):
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        last = app.commit(count)
        process.send_signal(signal.SIGCONT)
        wait_for(lambda: last in column(read(path), "app.test.n"))
        return column(read(path), "app.test.n")

    assert commit_behind_its_back(1000) == list(range(1, 1002))
    kept = commit_behind_its_back(5000)
    assert f"lost {6001 - len(kept)} frames" in stop(process) and len(kept) > 1900
    assert sum(not row["app.test.n"] for row in read(path).rows) == 1


def test_a_commands_own_meters_are_recorded_to_its_last_frame():
    script = f"(echo 1; sleep 0.5; echo 500) | {program('publish_frames')} 0 > /dev/null"
    recording = parse(prony("log", "app.*", "--", "sh", "-c", script).stdout)
    assert column(recording, "app.test.total") == list(range(1, 502))


def test_new_meters_start_a_numbered_file_but_leave_a_pipe_as_it_is(tmp_path, start, logger):
    globs = ["system.busy_s", "app.*"]
    to_file = logger("-f", tmp_path / "r.csv", *globs)
    to_pipe = logger("--plain", *globs, stdout=subprocess.PIPE)
    wait_for_rows(tmp_path / "r.csv", 1)
    assert to_pipe.stdout.readline() == "time_s,system.busy_s\n"
    App(start)
    wait_for_rows(tmp_path / "r.1.csv", 3)
    stop(to_file)
    first, second = read(tmp_path / "r.csv"), read(tmp_path / "r.1.csv")
    assert second.names == ["time_s", "app.test.n", "app.test.total", "system.busy_s"]
    assert first.comments[:3] == second.comments[:3] and column(second, "app.test.n") == [1]
    assert column(first, "time_s")[-1] < column(second, "time_s")[0]
    assert "left out 2 new meters" in stop(to_pipe)


@pytest.mark.parametrize("limit", [("--rotate-size", 700), ("--rotate-time", "50ms")])
def test_rotation_loses_no_row_and_passes_over_others_files(tmp_path, powered, limit):
    (tmp_path / "r.2.csv").write_text("precious")
    prony("log", "-i", "2ms", "-n", 100, "-f", tmp_path / "r.csv", *limit, ENERGY[0], env=powered)
    count = len(list(tmp_path.glob("r.*.csv")))
    paths = [tmp_path / "r.csv", *(tmp_path / f"r.{n}.csv" for n in range(1, count + 1) if n != 2)]
    parts = [column(read(path), "time_s") for path in paths]
    assert (tmp_path / "r.2.csv").read_text() == "precious" and len(parts) >= 4
    assert sum(parts, []) == sorted(sum(parts, [])) and sum(map(len, parts)) == 100
    if limit[0] == "--rotate-size":
        assert all(700 <= path.stat().st_size < 750 for path in paths[:-1])
    else:
        assert all(part[-1] - part[0] < 0.05 for part in parts)


@pytest.mark.parametrize("kept", [1, 3])
def test_only_the_oldest_of_its_own_files_are_deleted(tmp_path, powered, kept):
    (tmp_path / "r.2.csv").write_text("precious")
    rotation = "--rotate-size", 1, "--rotate-keep", kept
    prony("log", "-i", "2ms", "-n", 9, "-f", tmp_path / "r.csv", *rotation, ENERGY[0], env=powered)
    newest = {f"r.{number}.csv" for number in range(10 - kept, 10)}
    assert {path.name for path in tmp_path.glob("r.*")} == {"r.2.csv", *newest}
    assert all(len(read(tmp_path / name).rows) == 1 for name in newest)


def test_a_file_that_was_replaced_is_not_deleted(tmp_path, powered, logger):
    rotation = "--rotate-time", "50ms", "--rotate-keep", 20
    process = logger("-i", "10ms", "-f", tmp_path / "r.csv", *rotation, ENERGY[0], env=powered)
    wait_for((tmp_path / "r.1.csv").exists)
    (tmp_path / "r.csv").write_text("precious")
    wait_for(lambda: not (tmp_path / "r.1.csv").exists())
    stop(process)
    assert (tmp_path / "r.csv").read_text() == "precious"


@both_kinds
def test_kill_loses_at_most_the_last_second(tmp_path, powered, logger, name):
    path = tmp_path / name
    process = logger("-i", "10ms", "-f", path, *ENERGY, env=powered)
    wait_for_rows(path, 1)
    time.sleep(1.1)
    killed_ns = time.monotonic_ns()
    process.kill()
    process.wait()
    recording = read(path)
    origin_ns = int(recording.comments[1][2])
    assert (killed_ns - origin_ns) / 1e9 - column(recording, "time_s")[-1] <= 1
    if name.endswith(".zst"):
        run("zstd", "-tq", path)


@both_kinds
def test_a_disk_that_fills_is_an_error_and_the_file_stays_whole(tmp_path, powered, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    path = tmp_path / name
    done = prony("log", "-i", "1ms", "-f", path, *ENERGY, env=powered, preexec_fn=limit, status=1)
    assert f"cannot write {path}" in done.stderr and len(read(path).rows) > 10
    whole = run("zstd", "-dc", path).stdout if name.endswith(".zst") else path.read_text()
    assert whole.endswith("\n")


@pytest.mark.parametrize("ignored", [False, True])
def test_a_closed_pipe_ends_it_as_it_does_any_filter(logger, ignored):
    process = logger("system.busy_s", stdout=subprocess.PIPE, restore_signals=not ignored)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(30) == (1 if ignored else -signal.SIGPIPE)
    assert ("standard output: Broken pipe" in process.stderr.read()) == ignored


@pytest.mark.heavy
def test_a_stuck_reader_does_not_make_it_immortal(powered, logger):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    process = logger("-i", "1ms", *ENERGY, env=powered, stdout=writer)
    wait_for(lambda: any(fcntl.ioctl(reader, termios.FIONREAD, bytes(4))))
    process.terminate()
    assert process.wait(30) in (1, -signal.SIGTERM) and "standard output" in process.stderr.read()
    os.close(reader)
    os.close(writer)


def test_detached_it_prints_its_id_and_goes_on(tmp_path):
    path = tmp_path / "r.csv"
    pid = int(prony("log", "-d", "-n", 300, "-f", path, "system.busy_s").stdout)
    try:
        assert os.getsid(pid) == pid
        wait_for_rows(path, 2)
    finally:
        os.kill(pid, signal.SIGTERM)


@pytest.mark.parametrize("has_daemon", [False, True])
def test_slow_sources_add_no_rows_to_an_interval(start, has_daemon):
    if has_daemon:
        start_daemon(start, "-i", "20ms")
    # A frame that a loaded machine delays has a row of its own, but not in every run.
    runs = (parse(prony("log", "-i", "120ms", "-n", 6, "system.*").stdout) for _ in range(3))
    assert any(
        column(recording, "time_s")[-1] > 0.55 and column(recording, "system.page_faults")
        for recording in runs
    )


def test_a_slower_interval_averages_the_daemons_frames(start, powered):
    start_daemon(start, "-i", "5ms", env=powered)
    recording = parse(prony("log", "-i", "200ms", "-n", 5, *ENERGY).stdout)
    times, joules = column(recording, "time_s"), column(recording, ENERGY[0])
    assert times[-1] >= 0.79
    for i, row in enumerate(recording.rows[1:]):
        watts = (joules[i + 1] - joules[i]) / (times[i + 1] - times[i])
        assert float(row[ENERGY[1]]) == pytest.approx(watts, rel=1e-6)


@pytest.mark.parametrize(
    "ending", [pytest.param(signal.SIGTERM, marks=pytest.mark.heavy), signal.SIGKILL]
)
def test_a_daemons_restart_leaves_a_gap_and_no_spike(tmp_path, start, logger, powered, ending):
    daemon, path = start_daemon(start, "-i", "50ms", env=powered), tmp_path / "r.csv"
    process = logger("-f", path, *ENERGY)
    wait_for_rows(path, 3)
    daemon.send_signal(ending)
    assert "daemon has stopped" in process.stderr.readline()
    start_daemon(start, "-i", "50ms", env=powered)
    assert "daemon is back" in process.stderr.readline()
    wait_for_rows(path, len(read(path).rows) + 10)
    stop(process)

    recording = read(path)
    known = [row for row in recording.rows if row[ENERGY[0]]]
    (gap,) = [i for i, row in enumerate(recording.rows) if not row[ENERGY[0]]]
    joules, times = column(recording, ENERGY[0]), [float(row["time_s"]) for row in known]
    assert joules == sorted(joules) and joules[gap - 1] == joules[gap] > 0
    assert joules[-1] - joules[gap] == pytest.approx(WATTS * (times[-1] - times[gap]), rel=0.2)
    assert not known[gap][ENERGY[1]] and not (tmp_path / "r.1.csv").exists()


def test_it_stops_after_a_duration():
    rows = prony("log", "--plain", "-i", "10ms", "--duration", "300ms", "system.busy_s").stdout
    assert float(rows.splitlines()[-1].split(",")[0]) >= 0.3
    prony("log", "--duration", "1s", "--", "true", status=2)


def test_a_suspended_daemon_is_reported(tmp_path, start, logger, powered):
    daemon = start_daemon(start, "-i", "20ms", env=powered)
    process = logger("-o", tmp_path / "r.csv", *ENERGY, env=powered)
    wait_for_rows(tmp_path / "r.csv", 2)
    daemon.send_signal(signal.SIGSTOP)
    assert "the daemon has stopped" in process.stderr.readline()
    daemon.send_signal(signal.SIGCONT)
    assert "the daemon is back" in process.stderr.readline()
    stop(process)


@needs_root
def test_the_last_row_has_no_power_over_a_sliver_of_time(public, start):
    daemon = RootDaemon(public, start)
    daemon.launch("-i", "200ms")
    time.sleep(0.5)
    phases = random.Random(1)  # regular steps could stay in phase with the daemon
    for _ in range(60):  # until the end falls just after one of the daemon's frames
        limit = "--duration", f"{phases.uniform(0.7, 0.9):.3f}s"
        done = prony("log", "-i", "10ms", *limit, "cpu0.busy_s", *ENERGY, **daemon.user(GROUP))
        *_, before, last = (row for row in parse(done.stdout).rows if row[ENERGY[0]])
        gap_s = float(last["time_s"]) - float(before["time_s"])
        if gap_s > 0.15:
            assert float(last[ENERGY[1]]) == pytest.approx(WATTS, rel=0.5)
        elif gap_s < 0.09:  # under half the period
            assert last[ENERGY[1]] == ""
            return
    pytest.fail("no recording ended in a sliver")
