"""prony model calibrate, on simulated machines."""

import os
import pty
import signal
import subprocess
import time

import pytest
from formula import TIME, integral, steps
from loads import own_calibration  # noqa: F401
from power_logs import PROCESSOR, State, random_states, set_busy_time, true_watts, write_recording
from recordings import ZONE, powered_machine
from simulated_sensors import aperf_pmu
from simulator import Machine, intel
from support import PRONY, prony, prony_json

LONG_RUN_S = os.environ.get("PRONY_CALIBRATE_S")


def error_pct(tmp_path, states):
    truth = write_recording(tmp_path / "truth.csv", states, cpus=2)
    return prony_json("model", "check", "--model", tmp_path / "model", truth)["mean_error_pct"]


def repeating_total(rates, seconds):
    """A total that rises at each rate in turn, for ever."""
    period = len(rates) * seconds
    pieces, total = [], 0
    for index, rate in enumerate(rates):
        pieces.append((index * seconds, (TIME % period - index * seconds) * rate + total))
        total += rate * seconds
    return TIME // period * total + steps(pieces[0][1], *pieces[1:], by=TIME % period)


def test_it_recovers_a_curved_law_of_load_and_clock(tmp_path):
    """The simulated load follows a script, so the result does not depend on the real machine's."""
    states = [State(b, mhz, 0) for mhz in (1600, 3400, 2500) for b in (0, 0.1, 0.25, 0.5, 0.75, 1)]

    def total(rate):
        return repeating_total([rate(state) for state in states], 0.45)

    machine = powered_machine(
        tmp_path / "m", total(true_watts) * 1e6, processor=intel(0x55, PROCESSOR)
    )
    busy = total(lambda state: state.busy)
    set_busy_time(machine, busy)
    aperf_pmu(machine, total(lambda state: state.busy * state.mhz * 1e6), busy * 2.5e9)

    argv = "model", "calibrate", "-o", tmp_path / "model", "--duration", "9s"
    report = prony_json(*argv, env=machine.live())
    assert report["folds"] == 4 and report["curves"][-1]["inputs"] == ["busy_pct", "clock_mhz"]
    assert error_pct(tmp_path, random_states(500)) < 2


def cpu_seconds(pid):
    """Exact, where /proc has only ticks."""
    return time.clock_gettime(~pid << 3 | 2)


@pytest.mark.skipif(not LONG_RUN_S, reason="needs an idle machine and PRONY_CALIBRATE_S")
def test_it_recovers_the_law_of_a_machine_that_responds_to_its_load(tmp_path, start):
    """Busy time is the real CPU time of the triggers. The clock changes every 1.3 s."""
    machine = powered_machine(tmp_path / "m", 0, processor=intel(0x55, PROCESSOR))
    argv = "model", "calibrate", "-o", tmp_path / "model", "--duration", f"{LONG_RUN_S}s"
    machine.registers({0xE7: TIME * 1e7, 0xE8: TIME * 1e7})
    clock = prony_json("get", "system.clock_mhz", env=machine.live())["system.clock_mhz"]
    assert clock["source"] == "msr"
    process = start(PRONY, *argv, env=machine.live())

    clocks, shares = [state.mhz for state in random_states(5000)[::5]], []
    rates, since, cpu_s = [0.004, 1e7, 0], machine.now(), 0.0
    totals = [rate * since for rate in rates]
    while process.poll() is None:
        time.sleep(0.05)
        now, before, cpu_s = machine.now(), cpu_s, cpu_seconds(process.pid)
        share = min(max((cpu_s - before) / (now - since) / 2, 0.004), 1)
        state = State(share, clocks[int(now / 1.3)], 0)
        shares.append(state.busy)

        # The new rates start a little later, by when the files have been written.
        change = now + 0.03
        new = state.busy, state.busy * state.mhz * 1e6, true_watts(state)
        totals = [total + rate * (now - since) for total, rate in zip(totals, rates)]
        busy, cycles, joules = (
            integral(old, (change, rate)) - old * change + total
            for total, old, rate in zip(totals, rates, new)
        )
        rates, since = new, now
        set_busy_time(machine, busy, hertz=100)
        machine.file(f"{ZONE}/energy_uj", joules * 1e6 + 1e6)
        machine.registers({0xE7: busy * 2.5e9, 0xE8: cycles})

    assert process.returncode == 0
    assert {round(4 * share) for share in shares} == {0, 1, 2, 3, 4}
    print(error := error_pct(tmp_path, random_states(500)))
    assert error < 2


def test_with_no_sensor_it_says_so_at_once(tmp_path):
    env = Machine(tmp_path / "m").live()
    done = prony("model", "calibrate", "-o", tmp_path / "model", env=env, status=1, timeout=30)
    assert "no energy sensor" in done.stderr and "prony model fit" in done.stderr
    assert not (tmp_path / "model").exists()


def test_a_dead_sensor_is_named(tmp_path):
    env = powered_machine(tmp_path / "m", 0).live()
    argv = "model", "calibrate", "-o", tmp_path / "model", "--duration", "7s"
    assert "does not advance" in prony(*argv, env=env, status=1).stderr


def test_it_shows_progress_and_saves_nothing_if_interrupted(tmp_path, start):
    terminal, other_end = pty.openpty()
    env = {**powered_machine(tmp_path / "m").live(), "TERM": "xterm"}
    argv = PRONY, "model", "calibrate", "-o", tmp_path / "model"
    process = start(*argv, env=env, stderr=other_end, stdout=subprocess.DEVNULL)
    os.close(other_end)
    shown = b""
    while b"] instructions at 100%" not in shown:
        shown += os.read(terminal, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == -signal.SIGINT and not (tmp_path / "model").exists()
    os.close(terminal)
