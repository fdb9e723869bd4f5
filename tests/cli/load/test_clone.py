"""prony clone, of commands whose load is known and of recordings."""

import json
import signal
import subprocess
import time

import pytest
from formula import TIME
from loads import GOLDEN, own_calibration  # noqa: F401
from simulator import Machine, amd
from support import PRONY, ROOT, SANITIZERS, as_nobody, program, prony, run, wait_for

HEAD = "# prony recording,1\n# machine,Example CPU,2,2400,node1\n"


def level_of(path):
    (level,) = json.loads(path.read_text())["levels"]
    return level


def total(level, name):
    return sum(step["seconds"] * step.get(name, 0) for step in level["steps"])


def recording(path, columns):
    """Each counter has a rate for the first second and one for the next 1.25; a gauge, a level."""
    head, rows = HEAD, ["time_s," + ",".join(columns)]
    for name, rates in columns.items():
        head += f"# meter,{name},,{'counter' if isinstance(rates, tuple) else 'gauge'},x,measured\n"
    for t in (quarter / 4 for quarter in range(10)):
        cells = [
            rates[0] * min(t, 1) + rates[1] * max(t - 1, 0) if isinstance(rates, tuple) else rates
            for rates in columns.values()
        ]
        rows.append(",".join(map(str, [t + 7, *cells])))
    path.write_text(head + "\n".join(rows) + "\n")
    return path


def test_recordings_become_the_golden_profile(tmp_path):
    full = {
        "system.instructions": (2e8, 4e8),
        "system.busy_s": (1.5, 1.9),
        "system.llc_loads": (5e4, 1e5),
        "system.llc_load_misses": (1e4, 2e4),
        "system.mem_write_bytes": (2e6, 0),
        "system.context_switches": (1000, 3000),
        "system.energy_j": (60, 60),
    }
    half = {
        "system.busy_s": (0.05, 0.1),
        "system.clock_mhz": 2000,
        "system.context_switches": (500, 1500),
        "system.page_faults": (1000, 0),
        "cpu0.page_faults": (9, 9),
        "system.energy_j": (30, 30),
    }
    for level, columns in (50, full), (100, full), (50, half):
        recording(tmp_path / "recording.csv", columns)
        argv = ["-o", "load.json", "--level", level, "--from", "recording.csv"]
        said = prony("clone", *argv, cwd=tmp_path).stderr
        assert ("will not reproduce power" in " ".join(said.split())) == (columns is half)
    assert (tmp_path / "load.json").read_text() == GOLDEN.read_text()


def test_what_log_records_can_be_cloned_and_replayed(tmp_path):
    prony("log", "-f", tmp_path / "run.csv.zst", "--", program("workload"), "spin", 0.5)
    prony("clone", "-o", tmp_path / "load.json", "--from", tmp_path / "run.csv.zst")
    level = level_of(tmp_path / "load.json")
    assert total(level, "user-cycles") + total(level, "instructions") > 1e7
    prony("replay", tmp_path / "load.json", "--duration", "50ms")


def test_a_long_recording_gets_longer_steps(tmp_path):
    rows = "".join(f"{t},{t / 2}\n" for t in range(0, 100_001, 1000))
    meter = "# meter,system.busy_s,s,counter,x,measured\n"
    (tmp_path / "r.csv").write_text(f"{HEAD}{meter}time_s,system.busy_s\n{rows}")
    said = prony("clone", "-o", tmp_path / "load.json", "--from", tmp_path / "r.csv").stderr
    level = level_of(tmp_path / "load.json")
    assert "estimated at 2400 MHz" in said and len(level["steps"]) <= 3600
    assert total(level, "user-cycles") == pytest.approx(50_000 * 2.4e9, rel=1e-3)


def test_a_command_is_cloned_over_time(public):
    script = "./prony trigger page-faults -n 20k; sleep .7; ./prony trigger context-switches -n 30k"
    argv = ["clone", "-o", "load.json", "--step", "200ms", "sh", "-c", f"{script}; exit 3"]
    done = prony(*argv, binary=public / "prony", cwd=public, status=3, **as_nobody())
    assert "counted by getrusage" in done.stdout and "load.json: level 100%" in done.stderr

    level = level_of(public / "load.json")
    assert 20_000 <= total(level, "page-faults") < (50_000 if SANITIZERS else 22_000)
    assert total(level, "context-switches") == pytest.approx(30_000, rel=0.05)
    busiest = [
        max(range(len(level["steps"])), key=lambda i: level["steps"][i][name])
        for name in ("page-faults", "context-switches")
    ]
    assert busiest[0] < busiest[1]


def test_a_running_process_and_its_concurrency(tmp_path, start):
    subject = start(
        PRONY, "trigger", "user-time", "--rate", "40%", "--duration", "30s", "--workers", 2
    )
    time.sleep(0.3)
    prony("clone", "-o", tmp_path / "load.json", "--pid", subject.pid, "--duration", "1.1s")
    level = level_of(tmp_path / "load.json")
    assert level["workers"] == 2
    assert sum(step["seconds"] for step in level["steps"]) == pytest.approx(1.2, abs=0.3)


def test_ctrl_c_keeps_what_was_seen(tmp_path, start):
    subject = start(program("workload"), "spin", 30)
    argv = ["clone", "-o", tmp_path / "load.json", "--pid", subject.pid]
    process = start(PRONY, *argv, stderr=subprocess.DEVNULL)
    wait_for(lambda: "signalfd" in run("ls", "-l", f"/proc/{process.pid}/fd", status=None).stdout)
    time.sleep(0.7)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0 and level_of(tmp_path / "load.json")["steps"]


def test_with_a_pmu_work_is_instructions(tmp_path, start):
    """The simulated PMU counts three quarters of each event in user space."""
    machine = Machine(tmp_path / "m", amd(0x19, 1))
    pmu = machine.core_pmu(counters=0).generic({"cycles": TIME * 3e9, "instructions": TIME * 4e9})
    pmu.event(None, 0x0243, TIME * 8e6).event(None, 0x4843, TIME * 4e6)
    argv = ["clone", "-o", tmp_path / "load.json", "--pid", start("sleep", 30).pid]
    said = prony(*argv, "--duration", "600ms", env=machine.live()).stderr
    (step,) = level_of(tmp_path / "load.json")["steps"]
    assert "user-cycles" not in step and "will not reproduce" not in said
    rates = [step[name] for name in ("instructions", "l3-hits", "l3-misses")]
    assert rates == pytest.approx([3e9, 6e6, 3e6], rel=0.1)


def test_the_recording_is_never_the_output(tmp_path):
    text = recording(tmp_path / "r.csv", {"system.busy_s": (1, 1)}).read_text()
    done = prony("clone", "-o", "./r.csv", "--from", "r.csv", cwd=tmp_path, status=2)
    assert "would overwrite" in done.stderr and (tmp_path / "r.csv").read_text() == text


def test_a_failure_loses_nothing(tmp_path):
    profile = tmp_path / "load.json"
    profile.write_text("precious")
    gauges = recording(tmp_path / "r.csv", {"system.temp_c": 50})
    for argv, status, complaint in [
        (["/no/such"], 127, "cannot run /no/such"),
        (["--level", 50, "touch", tmp_path / "ran"], 1, "load.json: line 1"),
        (["--from", gauges], 1, "there is no work to clone"),
        (["--from", tmp_path / "none"], 1, "No such file"),
        (["--pid", 2**22 + 1], 1, "there is no process"),
        (["--step", "1ms", "true"], 2, "from 100ms to 1h"),
        ([], 2, "name a command"),
    ]:
        assert complaint in run(PRONY, "clone", "-o", profile, *argv, status=status).stderr
    assert profile.read_text() == "precious" and not (tmp_path / "ran").exists()


def test_it_writes_no_profile_that_replay_would_refuse(tmp_path):
    recording = ROOT / "tests/fuzz/seeds/recording/a-gigawatt"
    done = prony("clone", "--from", recording, "-o", tmp_path / "load.json", status=1)
    assert "1e+09 W is implausible" in done.stderr and not (tmp_path / "load.json").exists()
