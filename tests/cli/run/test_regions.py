"""Regions and EnergyStat, in a program that does as its arguments say."""

import errno
import math
import re
import resource
import shutil

import host
import pytest
from formula import TIME, integral, steps
from pytest import approx
from region_scripts import REGIONS, documents, forks, machine_with_energy, perform, regions, rows_of
from simulated_sensors import aperf_pmu, chip, temperatures, zone
from simulator import Machine
from support import BUILD, PRONY, SANITIZERS, as_nobody, prony, run, stat_json, values
from support import put, wait_for
from watchdog import Watchdog, gaps_in

LINE = (
    r"Application \(Energy\) Time (\S+) Total energy consumed (\S+) Ave\. Power Level (\S+) "
    r"Final Temperature((?: socket \d+ - \S+)+)(.*)"
)


def errors(output):
    return [(int(code), text) for code, text in re.findall(r"error (\d+) (.*)", output)]


def test_each_phase_gets_its_joules(tmp_path):
    joules = integral(20, (0.5, 100), (1.5, 200), (2.5, 20))
    machine = machine_with_energy(tmp_path, joules)
    sensor = chip(machine, 0, "coretemp", "coretemp.0", temperatures({"Package id 0": 40}))
    machine.file(f"{sensor}/temp1_input", steps(40000, (1.8, 81000), (2.2, 60000)))
    script = "setup 10 cycles until 500 +all +low until 1500 -low +high until 2500 -high -all json"
    with Watchdog() as watchdog:
        output = perform(script, env=machine.sysroot())
    edges = [float(at) for at in re.findall(r"at (\S+)", output)]
    gaps = gaps_in(machine.reads("sys/class/powercap/intel-rapl:0/energy_uj"), 0.03)
    late_reads = [(a, b) for a, b in gaps if any(a < at < b for at in edges)]
    late_edges = [(due, at) for due, at in zip((0.5, 1.5, 2.5), edges) if at - due > 0.015]
    if watchdog.explains(machine, late_reads + late_edges):
        pytest.skip("this machine stalled at the edge of a phase")

    start, middle, end = (joules.at(edge) for edge in edges)
    (results,) = documents(output)
    whole, low, high = rows_of(results).values()
    assert (low["path"], low["depth"], low["calls"]) == ("all/low", 1, 1)
    assert low["energy_j"] == approx(middle - start, rel=0.01)
    assert high["energy_j"] == approx(end - middle, rel=0.01)
    assert (low["power_w"], high["power_w"]) == approx((100, 200), rel=0.02)
    assert low["energy_j"] + high["energy_j"] == approx(whole["energy_j"], rel=1e-3)
    total = values(results["total"]["meters"])
    outside = 20 * (total["time_s"] - whole["time_s"])
    assert whole["energy_j"] + outside == approx(total["energy_j"], rel=0.01)
    assert (low["temp_c"], high["temp_c"]) == (40, 81)
    assert not (low["brief"] or low["shared"])
    assert low["meters"]["energy_j"]["quality"] == "measured"


def test_concurrent_regions_share_the_package(tmp_path):
    machine = machine_with_energy(tmp_path, TIME * 100)
    script = "+main thread { +a spin 600 -a } thread { +b spin 600 -b } join -main json"
    (results,) = documents(perform(script, env=machine.sysroot()))
    rows, total = rows_of(results), values(results["total"]["meters"])["energy_j"]
    main, a, b = rows["main"], rows["main/a"], rows["main/b"]
    assert (main["energy_j"], a["energy_j"] + b["energy_j"]) == approx((total, total), rel=0.05)
    assert a["shared"] and b["shared"] and not main["shared"]


def test_one_region_in_many_threads_has_the_package_once(tmp_path):
    machine = machine_with_energy(tmp_path, TIME * 100)
    work = regions("thread { +work sleep 500 -work } " * 4 + "join", env=machine.sysroot())["work"]
    assert work["calls"] == 4 and work["time_s"] >= 2
    assert work["power_w"] == approx(100, rel=0.03)


def test_brief_regions_are_marked_and_paid_by_their_time(tmp_path):
    machine = machine_with_energy(tmp_path, TIME * 100)
    rows = regions("+all repeat 3000 { +blink loop 50000 -blink } -all", env=machine.sysroot())
    whole, blink = rows["all"], rows["all/blink"]
    assert blink["brief"] and not whole["brief"] and blink["calls"] == 3000
    # Idle power is divided by wall time and the rest by CPU time, which differ under preemption.
    shares = [blink[time] / whole[time] for time in ("time_s", "cpu_s")]
    assert 0.9 * min(shares) < blink["energy_j"] / (100 * whole["time_s"]) < 1.1 * max(shares)


def test_the_clock_is_the_mean_while_it_was_open(tmp_path):
    machine = Machine(tmp_path / "m")
    aperf_pmu(machine, integral(2e9, (0.9, 3e9)), TIME * 2.5e9)
    script = "setup 10 cycles +slow until 700 -slow until 1100 +fast until 1500 -fast"
    rows = regions(script, env=machine.live())
    assert (rows["slow"]["clock_mhz"], rows["fast"]["clock_mhz"]) == approx((2000, 3000), rel=0.1)


def test_with_no_sensor_energy_is_an_estimate(tmp_path):
    env = {**Machine(tmp_path / "m").sysroot(), "PRONY_WATTS": "1:5"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = perform("+work spin 600 -work json table", env=env)
    work = rows_of(documents(output)[0])["work"]
    reading = work["meters"]["wall_energy_estimate_j"]
    assert reading["quality"] == "estimated" and reading["low"] < reading["value"] < reading["high"]
    cpu_s = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before.ru_utime
    assert reading["value"] == approx(5 * cpu_s, rel=0.1, abs=0.5)
    assert not {"energy_j", "power_w", "temp_c"} & set(work)
    assert (
        re.search(r"work +1 +[\d.]+ +[\d.]+ +~\d\.\d+ +~[\d.]+\n", output) and "by model" in output
    )


def test_as_nobody_with_the_probes_and_a_counter(public):
    binary = shutil.copy(REGIONS, public)
    script = "setup 0 page-faults +all thread { +own touch 300 -own } touch 700 spin 600 join -all"
    rows = regions(script, binary=binary, **as_nobody())
    assert rows["all"]["clock_mhz"] > 100 and 0 <= rows["all"]["mem_contention_pct"] < 100
    if not host.nobody_can_count(host.PAGE_FAULTS):
        pytest.skip("perf_event is refused here")
    assert rows["all/own"]["page_faults"] == approx(300, abs=20)
    assert 700 <= rows["all"]["page_faults"] < (1000 if not SANITIZERS else math.inf)


def test_on_a_real_pmu():
    if not host.has_pmu():
        pytest.skip("needs a PMU")
    script = "setup 0 instructions:u +few loop 1000000 -few +many loop 3000000 -many"
    rows = regions(script)
    few, many = (rows[name]["user_instructions"] for name in ("few", "many"))
    assert many / few == approx(3, rel=0.01)


def test_a_daemon_lends_its_energy(tmp_path, start):
    start(PRONY, "daemon", "-i", "100ms", env=machine_with_energy(tmp_path, TIME * 100).sysroot())
    wait_for(lambda: list((tmp_path / "board").glob("*.board")))
    script = "setup 0 cycles init 0 sleep 200 repeat 4 { +work sleep 130 -work sleep 70 } term json"
    output = perform(script)
    work = rows_of(documents(output)[0])["work"]
    assert work["meters"]["energy_j"]["quality"] == "measured"
    assert work["energy_j"] == approx(100 * work["time_s"], rel=0.05)
    assert float(re.search(LINE, output)[3]) == approx(100, rel=0.05)


def test_a_sensor_that_changes_seldom_makes_more_regions_brief(tmp_path):
    machine = machine_with_energy(tmp_path, (TIME * 10).floor() * 10 + 1)
    rows = regions("+all sleep 600 +part sleep 25 -part -all", env=machine.sysroot())
    assert rows["all/part"]["brief"] and not rows["all"]["brief"]


def test_a_counter_that_stands_still_leaves_the_model(tmp_path):
    (results,) = documents(
        perform("+a -a json", env=machine_with_energy(tmp_path, TIME * 0 + 1).sysroot())
    )
    for row in results["total"], results["regions"][0]:
        assert list(row["meters"])[3:] == ["wall_energy_estimate_j", "wall_power_estimate_w"]


def test_a_sensor_that_is_lost_gives_no_partial_energy(tmp_path):
    root, counter = Machine(tmp_path / "m").root, "sys/class/powercap/intel-rapl:0/energy_uj"
    put(root, {counter: 1, counter.replace("energy_uj", "name"): "package-0"})
    script = (
        f"init 0 +a +b sleep 30 write {root / counter} 5000001 sleep 100 -b close-all sleep 200"
    )
    output = perform(script + " -a json term", env={"PRONY_SYSROOT": str(root)})
    rows = rows_of(documents(output)[0])
    assert rows["a/b"]["energy_j"] == approx(5, rel=0.5) and "energy_j" not in rows["a"]
    assert re.search(LINE, output)[2] == "nan"


def test_the_api_gives_paths_values_and_flags():
    output = perform("+a +b -b +c -c -a +b -b +a +b -b -a values calls values nonsense")
    assert output.splitlines()[:5] == ["a 2 1", "a/b 2 1", "a/c 1 1", "b 1 1", "a nan 1"]


def test_unbalanced_calls_are_errors():
    output = perform("-none +outer +inner -outer -inner +after -after json table")
    assert errors(output) == [
        (errno.EINVAL, "'none' ended, but had not begun in that thread"),
        (errno.EINVAL, "'outer' ended while 'inner' was open within it"),
        (errno.EINVAL, "'inner' ended, but had not begun in that thread"),
    ]
    assert list(rows_of(documents(output)[0])) == ["outer", "outer/inner", "after"]
    assert "warning: 3 calls went wrong; the first: 'none' ended" in output


def test_recursion_stays_one_region():
    output = perform("repeat 1000 { +f } sleep 50 repeat 1000 { -f } +g -g json")
    rows = rows_of(documents(output)[0])
    assert not errors(output) and list(rows) == ["f", "g"]
    assert rows["f"]["calls"] == 1000 and rows["f"]["time_s"] < 25


def test_limits_are_refused_and_leave_the_rest_whole():
    output = perform(f"repeat 33 {{ +a +b }} repeat 33 {{ -b -a }} + - +{'x' * 101} -x +z -z json")
    refusals = [text for code, text in errors(output) if code != errno.ECANCELED]
    assert refusals[0] == "'a' would nest more than 64 regions deep"
    assert refusals[1:] == ["a region's name has 1 to 100 bytes"] * 2
    assert rows_of(documents(output)[0])["z"]["depth"] == 0
    assert [code for code, _ in errors(perform("distinct 4097"))] == [errno.E2BIG]


def test_setup_checks_its_options():
    output = perform("setup 5000 cycles setup 0 no-such-event setup 0 cycles setup 0 cycles")
    (interval, event, late) = errors(output)
    assert (interval[0], late[0]) == (errno.ERANGE, errno.EBUSY) and "no-such-event" in event[1]


def test_a_slip_in_the_environment_costs_only_the_counters():
    (results,) = documents(perform("+a -a json", env={"PRONY_REGION_EVENTS": "cylces"}))
    assert list(rows_of(results)) == ["a"] and results["mistakes"] == 1
    assert re.match("PRONY_REGION_EVENTS: .*cylces", results["first_mistake"])


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer does not follow the unwinding")
@pytest.mark.parametrize("script", ["cancel +a", "+a cancel -a", "+a cancel values calls"])
def test_a_thread_is_cancelled(script):
    script = f"thread {{ {script} }} join +b -b"
    rows = regions(script, env={"PRONY_REGION_EVENTS": "page-faults"}, timeout=20)
    assert "b" in rows and all(row["time_s"] < 20 for row in rows.values())


def test_names_stay_text():
    names = ["\x1b[2Jred\n", 'é "%s"', "caf\udce9", "\x9bx"]
    output = perform([*(sign + name for name in names for sign in "+-"), "json", "table"])
    assert list(rows_of(documents(output)[0])) == ["?[2Jred?", 'é "%s"', "caf?", "?x"]
    assert "\x1b" not in output
    report = stat_json(REGIONS, "+caf\udce9", "+é")
    assert list(rows_of(report)) == ["caf?", "caf?/é"]


def test_the_table_is_aligned_in_terminal_columns():
    names = ["abcdefgh", "計算計算", "e\u0301" * 8]  # each is eight columns wide
    output = perform([*(sign + name for name in names for sign in "+-"), "table"])
    rests = [
        line.removeprefix(name) for name in names for line in output.splitlines() if name in line
    ]
    assert [rest[: rest.index("1") + 1] for rest in rests] == [
        rests[0][: rests[0].index("1") + 1]
    ] * 3


def test_threads_come_and_go_while_results_are_read():
    worker = "thread { repeat 200 { +outer +inner -inner -outer } +left-open } "
    rows = regions("repeat 20 { " + worker * 6 + "values calls join } sleep 100")
    assert (rows["outer/inner"]["calls"], rows["left-open"]["calls"]) == (24000, 120)
    assert rows["left-open"]["time_s"] < 0.1 * 120


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer has threads of its own")
def test_the_process_ends_with_its_last_thread():
    assert "late 1" in perform("+a thread { +late sleep 50 -late values calls } exit-thread")


@forks
def test_a_child_starts_from_zero_within_its_regions(tmp_path):
    machine = machine_with_energy(tmp_path, TIME * 100)
    script = "+before -before +outer fork { +child sleep 300 -child -outer json } join -outer json"
    child, parent = map(rows_of, documents(perform(script, env=machine.sysroot())))
    assert list(child) == ["outer", "outer/child"] and list(parent) == ["before", "outer"]
    assert child["outer/child"]["power_w"] == approx(100, rel=0.05)
    late = documents(perform("+a fork { sleep 50 -a json } join", env=machine.sysroot()))[0]
    assert "energy_j" not in rows_of(late)["a"]


@forks
def test_forking_beside_busy_threads():
    churn = "thread { repeat 300 { thread { +a -a } join values calls } } "
    script = churn * 2 + "repeat 40 { fork { +child -child values calls } } join"
    assert perform(script, timeout=30).count("child 1") == 40


def test_stat_shows_the_regions_of_every_process():
    command = f"{REGIONS} +a +b -b -a +z -z; {REGIONS} +a +c -c -a -oops >/dev/null"
    report = stat_json("-r", 2, "sh", "-c", command)
    calls = {path: row["calls"] for path, row in rows_of(report).items()}
    assert list(calls.items()) == [("a", 2), ("a/b", 1), ("a/c", 1), ("z", 1)]
    text = prony("stat", "sh", "-c", command).stderr
    assert re.search(r"\n  a +2 .*\n    b +1 ", text) and "'oops' ended" in text
    heading, row = re.search(r"\n( +region .*)\n(.*)", text).groups()
    assert heading.index("calls") + 4 == row.index("2")
    assert "regions" not in stat_json("true")


@pytest.mark.skipif(SANITIZERS == "thread", reason="TSan makes each exit take a second")
def test_stat_shares_energy_among_concurrent_processes(tmp_path):
    machine = machine_with_energy(tmp_path, TIME * 100)
    command = f"for i in a b c; do {REGIONS} +$i sleep 500 -$i & done; wait"
    report = stat_json("sh", "-c", command, env=machine.sysroot())
    rows = rows_of(report).values()
    drawn = values(report["meters"])["system.energy_j"]
    assert sum(row["energy_j"] for row in rows) == approx(drawn, rel=1e-6)
    assert all(row["shared"] for row in rows)


@pytest.mark.parametrize("junk", ["[1]", "{", '{"regions":[{"path":1},7],"mistakes":"x"}'])
def test_stat_ignores_junk_in_the_sink(junk):
    command = f"{REGIONS} +a -a; echo '{junk}' >> $PRONY_REGION_SINK"
    assert list(rows_of(stat_json("sh", "-c", command))) == ["a"]


def test_only_stat_gets_the_handover(tmp_path):
    (tmp_path / "other").write_text("")
    perform("+a -a", env={"PRONY_REGION_SINK": str(tmp_path / "other")})
    assert (tmp_path / "other").read_text() == ""


def test_energystat_reports_since_the_previous_call_across_wraps(tmp_path):
    machine, wrap = Machine(tmp_path / "m", packages=3), 65_000_000_000
    for n in range(3):  # so much power that it wraps every 0.65 s
        zone(machine, str(n), f"package-{n}", (TIME * 1e11).floor() % wrap, range=wrap)
    for n, degrees in (0, 53), (1, 46):
        chip(machine, n, "coretemp", f"coretemp.{n}", temperatures({f"Package id {n}": degrees}))
    first, *lines = perform("init -5 sleep 1500 term sleep 400 term", env=machine.sysroot()).split(
        "\n"
    )
    assert first == "Starting doEnergyWork"
    for line, least_s in zip(lines, (1.5, 0.4)):
        seconds, joules, watts, sockets, rest = re.fullmatch(LINE, line).groups()
        assert least_s <= float(seconds) < least_s + 1.4 and not rest
        assert (float(joules) / float(seconds), float(watts)) == approx((3e5, 3e5), rel=0.02)
        assert sockets == " socket 1 - 53.000000 socket 2 - 46.000000 socket 3 - nan"


def test_energystat_marks_an_estimate(tmp_path):
    output = perform("init 2000000000 spin 300 term", env=Machine(tmp_path / "m").sysroot())
    _, joules, watts, _, rest = re.search(LINE, output).groups()
    assert joules[0] == watts[0] == "~" and float(joules[1:]) > 0 and "estimate" in rest


def test_energystat_without_its_start():
    done = run(REGIONS, "term")
    assert not done.stdout and "has not called energyDaemonInit" in done.stderr


def test_the_examples():
    assert re.search(r"\nradix +1 .*\n  pass +4 ", run(BUILD / "examples/sort_regions", 1).stdout)
    output = run(BUILD / "examples/energy_stages", 5).stdout
    assert len(re.findall(LINE, output)) == 2 and "series: 3.14159" in output
