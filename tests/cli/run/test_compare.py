"""prony compare: the order of its runs, its verdicts, and what it says of clocks and energy."""

import json
import os
import re
import shutil
import signal
import subprocess
from statistics import median

import pytest
from formula import TIME, text
from simulator import CPU, Machine, arm
from support import PRONY, as_nobody, program, prony, prony_json, run, values, wait_for

ZONE = "sys/class/powercap/intel-rapl:0"


def spin(seconds):
    return f"{program('workload')} spin {seconds}"


def compare(*argv, **options):
    return prony_json("compare", "-w", 0, *argv, **options)


def flat(report):
    return " ".join(report.split())


def test_the_slower_command_is_named_early_with_its_interval():
    report = compare("--by", "cpu", spin(0.03), "true")
    slow, quick = report["commands"]
    assert report["faster"] == 1 and slow["runs"] == quick["runs"] < 200
    assert slow["command"] == spin(0.03) and len(slow["samples"]["cmd.wall_s"]) == slow["runs"]
    cpu_s = slow["samples"]["cmd.cpu_s"]
    assert 0.03 <= slow["meters"]["cmd.cpu_s"]["value"] == pytest.approx(median(cpu_s))
    ratio = slow["to_reference"]["ratios"]["cmd.cpu_s"]
    assert 2 < ratio["low"] < ratio["value"] < ratio["high"]


def test_text_gives_a_verdict_or_says_that_there_is_none():
    report = flat(prony("compare", "-r", 12, "-w", 0, "true", "sleep 0.08").stdout)
    assert "#1 is faster than #2, which takes" in report and "99% confidence" in report
    assert "medians of 12 runs" in report and "\033" not in report


def energy_consumers(tmp_path, joules):
    """A machine, and commands that use exactly so much of its energy."""
    machine = Machine(tmp_path / "m")
    machine.put({f"{ZONE}/name": "package-0", f"{ZONE}/max_energy_range_uj": 262143328850})
    machine.file(f"{ZONE}/energy_uj", 1)
    counter = machine.root / ZONE / "energy_uj"
    add = f"read -r was <{counter}; echo $((was + %d)) 1<>{counter}"
    return machine, [add % (amount * 1e6) for amount in joules]


def test_energy_can_decide(tmp_path):
    machine, commands = energy_consumers(tmp_path, [0.3, 0.1, 0.2])
    report = compare("--by", "energy", *commands, env=machine.sysroot())
    assert report["faster"] == 1
    for entry, joules in zip(report["commands"], [0.3, 0.1, 0.2]):
        energy = entry["meters"]["system.energy_j"]
        assert (energy["value"], energy["quality"]) == (pytest.approx(joules), "measured")
    ratio = report["commands"][0]["to_reference"]["ratios"]["system.energy_j"]
    assert list(ratio.values()) == pytest.approx([3, 3, 3])


def test_a_tolerance_holds_the_others_against_the_first(tmp_path):
    machine, commands = energy_consumers(tmp_path, [0.2, 0.1, 0.208, 0.22])
    gate, env = ("--by", "energy", "--tolerance", "5%"), machine.sysroot()
    first, *others = compare(*gate, *commands[:3], env=env)["commands"]
    ratios = [entry["to_first"]["ratios"]["system.energy_j"]["value"] for entry in others]
    assert ratios == pytest.approx([0.5, 1.04]) and first["runs"] == 15

    report = flat(prony("compare", "-r", 10, *gate, *commands, env=env, status=1).stdout)
    assert "#2 has improved" in report and "#3 has not regressed" in report
    assert "#4 has regressed: energy +10.0% (+10.0% to +10.0%)" in report


def test_two_runs_print_no_absurd_interval(tmp_path):
    uneven = "if [ -e once ]; then sleep 0.3; fi; touch once"
    report = flat(prony("compare", "-w", 0, "-r", 2, "true", uneven, cwd=tmp_path).stdout)
    assert "2 runs are too few" in report and "-100.0%" not in report


def test_a_tie_for_first_place_names_no_winner(tmp_path):
    machine, commands = energy_consumers(tmp_path, [0.25, 0.25, 0.5])
    argv = "--by", "energy", "-r", 10, *commands
    assert compare(*argv, env=machine.sysroot())["faster"] is None
    report = flat(prony("compare", "-w", 0, *argv, env=machine.sysroot()).stdout)
    assert "No difference found in energy: #2 is within +0.0% to +0.0% of #1" in report
    assert "#1 beats #3, which takes 2.00 times the energy" in report


def clocked(tmp_path, *runs):
    """Arguments and an environment, for commands of (seconds, MHz) on a machine with feedback
    counters. Each command advances them by far more than the passing time does."""
    machine = Machine(tmp_path / "m", arm(0xD0C), cores=1)
    cppc = f"{CPU}/cpu0/acpi_cppc"
    machine.put({f"{cppc}/nominal_freq": 1000, f"{cppc}/nominal_perf": 1})

    def counters_at(mhz):
        ticks = TIME * 1e6 + 1
        totals = text("ref:", ticks + (1e12 if mhz else 0), " del:", ticks + 1e9 * mhz)
        machine.file("draft", totals)
        kept = (machine.root / "draft").rename(tmp_path / f"at{mhz}")
        return f"cp --remove-destination {kept} {machine.root / cppc}/feedback_ctrs"

    commands = [f"{counters_at(mhz)}; {spin(seconds)}" for seconds, mhz in runs]
    return ["--by", "cpu", "-r", 10, "--prepare", counters_at(0), *commands], machine.sysroot()


def test_a_lower_clock_explains_the_gap(tmp_path):
    argv, env = clocked(tmp_path, (0.02, 3000), (0.04, 1500))
    report = compare(*argv, env=env)
    slow = report["commands"][1]
    assert slow["meters"]["system.clock_mhz"]["value"] == pytest.approx(1500, rel=1e-3)
    assert report["faster"] == 0 and slow["to_reference"]["clock_share_pct"] > 80
    assert "#2 ran at a 50.0% lower clock than #1, which explains the gap" in report["warnings"][0]

    cycles = slow["meters"]["cmd.cycles"]
    assert cycles["quality"] == "estimated"
    assert cycles["value"] == pytest.approx(values(slow["meters"])["cmd.cpu_s"] * 1.5e9, rel=1e-3)


def test_a_higher_clock_excuses_nothing(tmp_path):
    argv, env = clocked(tmp_path, (0.005, 2000), (0.03, 3000))
    report = compare(*argv, env=env)
    assert report["faster"] == 0 and report["commands"][1]["to_reference"]["clock_share_pct"] == 0
    assert not any("clock" in warning for warning in report["warnings"])


def test_cycles_are_counted_where_there_is_a_pmu(tmp_path):
    machine = Machine(tmp_path / "m")
    machine.core_pmu().generic({"cycles": TIME * 3e9})
    meters = compare("-r", 2, "true", "true", env=machine.live())["commands"][0]["meters"]
    assert meters["cmd.cycles"]["quality"] == "measured"


def test_what_nothing_measures_cannot_decide(tmp_path):
    env = Machine(tmp_path / "m").sysroot()
    done = prony("compare", "--by", "cycles", "true", "true", env=env, status=1)
    assert "cannot measure the cycles on this machine" in done.stderr
    done = prony("compare", "--by", "adjusted", "true", "true", env=env, status=1)
    assert "cannot adjust the CPU time of 'true'" in done.stderr


def test_disturbed_runs_are_marked(tmp_path):
    machine = Machine(tmp_path / "m")
    count = f"{CPU}/cpu0/thermal_throttle/core_throttle_count"
    machine.file(count, 0)

    def at_run(number, name, action):
        return f"echo >>{name}; if [ $(wc -l <{name}) = {number + 1} ]; then {action}; fi"

    commands = at_run(2, "a", f"echo 1 1<>{machine.root / count}"), at_run(5, "b", "sleep 1")
    report = compare("-r", 9, *commands, env=machine.sysroot(), cwd=tmp_path)
    hot, stalled = report["commands"]
    assert 2 in hot["disturbed"] and 5 in stalled["disturbed"] and len(stalled["disturbed"]) < 5
    assert any(w.startswith("#1: in 1 of 9 runs") and "hot" in w for w in report["warnings"])


def test_runs_are_warmed_prepared_and_interleaved_in_a_seeded_order(tmp_path):
    def order(seed):
        log = tmp_path / "log"
        log.write_text("")
        commands = (f"printf {letter} >>{log}" for letter in "-abc")
        report = prony_json("compare", "-r", 10, "-w", 2, "--seed", seed, "--prepare", *commands)
        assert report["commands"][0]["runs"] == 10 and log.read_text()[::2] == "-" * 36
        return [log.read_text()[at + 1 : at + 6 : 2] for at in range(0, 72, 6)]

    rounds = order(1)
    assert all(sorted(one) == list("abc") for one in rounds) and len(set(rounds)) > 3
    assert rounds == order(1) != order(2)


def test_time_runs_out_after_ten_rounds():
    assert compare("--duration", "1us", "true", "true")["commands"][0]["runs"] == 10


def test_a_shell_is_used_for_all_commands_or_for_none():
    assert not compare("-r", 2, "true", "sleep 0")["shell"]
    assert compare("-r", 2, "true", "cd /")["shell"]


def test_commands_are_silent_and_their_text_stays_text():
    done = prony("compare", "-r", 2, "echo noise\\! >&2 # \033[2J", "cat", input="typed")
    assert "noise!" not in done.stdout + done.stderr and "# ?[2J" in done.stdout


@pytest.mark.parametrize(
    "argv, complaint",
    [
        (["true", "exit 3"], "'exit 3' failed with exit status 3"),
        (["true", "no-such-program"], "command not found"),
        (["true", "/no/such/program"], "cannot run '/no/such/program': No such file"),
        (["true", "kill -9 $$"], "was ended by a signal"),
        (["--prepare", "false", "true", "true"], "'false' failed"),
    ],
)
def test_a_failure_ends_it_and_keeps_the_old_report(tmp_path, argv, complaint):
    (tmp_path / "old").write_text("kept")
    assert complaint in prony("compare", "-o", tmp_path / "old", *argv, status=1).stderr
    assert (tmp_path / "old").read_text() == "kept"


def test_a_failed_write_names_the_file():
    done = prony("compare", "-r", 2, "-o", "/dev/full", "true", "true", status=1)
    assert "cannot write /dev/full" in done.stderr


@pytest.mark.parametrize(
    "argv, complaint",
    [
        ([], "name the commands"),
        (["true", " "], "command 2 is empty"),
        (["true"] * 33, "at most 32"),
        (["-r", 1, "a", "b"], "--runs"),
        (["-r", 5, "--duration", "1s", "a", "b"], "not both"),
        (["-w", "-1", "a", "b"], "--warmup"),
        (["--by", "clock", "a", "b"], "--by"),
        (["--seed", "x", "a", "b"], "--seed"),
        (["--tolerance", "5%", "a"], "needs --baseline, or a second command"),
        (["--baseline", "f", "-o", "f", "a"], "would overwrite"),
    ],
)
def test_wrong_usage(argv, complaint):
    assert complaint in prony("compare", *argv, status=2).stderr


def test_an_interruption_reports_the_whole_rounds(tmp_path, start):
    log, report, saved = tmp_path / "log", tmp_path / "report", tmp_path / "saved"
    log.touch()
    command = f"echo >>{log}; [ $(wc -l <{log}) -lt 8 ] || exec sleep 60"
    argv = "-w", 0, "--json", "-o", report, "--save", saved, command, command
    process = start(PRONY, "compare", *argv, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(log.read_text()) == 8)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM and not saved.exists()
    assert [entry["runs"] for entry in json.loads(report.read_text())["commands"]] == [3, 3]


def test_it_needs_no_privilege(public):
    options = {"binary": public / "prony", "cwd": public, "env": {"PRONY_BOARD": str(public / "b")}}
    meters = compare("-r", 5, "true", "true", **options, **as_nobody())["commands"][0]["meters"]
    assert {"cmd.wall_s", "cmd.cpu_s"} <= meters.keys()


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_the_progress_bar_gives_way_to_the_report(tmp_path):
    def tmux(*argv):
        return run("tmux", "-S", tmp_path / "s", "-f", os.devnull, *argv).stdout

    def screen_with(part):
        return wait_for(lambda: part in (screen := tmux("capture-pane", "-p")) and screen)

    line = f"trap : INT; {PRONY} compare -r 1000 -w 0 'sleep 0.01' true; echo status $?; sleep 60"
    tmux("new-session", "-d", "-x", 80, "-y", 30, "sh", "-c", line)
    try:
        first = screen_with("s left")
        assert first.startswith("[....") and len(first.split("\n")[1]) == 0
        wait_for(lambda: int(screen_with("s left").split("round ")[1].split(",")[0]) > 3)
        tmux("send-keys", "C-c")
        assert re.match(r"#1  sleep 0.01(  \(\d+ disturbed\))?\n", screen_with("status 130"))
    finally:
        tmux("kill-server")


def test_a_hangup_under_nohup_stops_nothing():
    done = run("nohup", PRONY, "compare", "--json", "-w0", "-r3", "true", "kill -HUP $PPID")
    assert json.loads(done.stdout)["commands"][0]["runs"] == 3


def test_the_report_says_when_turbo_is_not_the_cause(tmp_path):
    for mhz, is_cleared in (3000, True), (1000, False):
        (tmp_path / str(mhz)).mkdir()
        argv, env = clocked(tmp_path / str(mhz), (0.02, 3000), (0.06, mhz))
        report = flat(prony("compare", "-w", 0, *argv, env=env).stdout)
        assert is_cleared or "Turbo does not explain it" not in report
        assert not is_cleared or "Turbo does not explain it" in report or "other proc" in report
