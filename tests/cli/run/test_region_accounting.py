"""Whose CPU time a region counts: its threads', its team's and its child processes'."""

import json
import os
import re

import pytest
from formula import TIME
from pytest import approx
from region_scripts import REGIONS, documents, forks, machine_with_energy, perform, regions, rows_of
from simulator import Machine
from support import BUILD, ROOT, SANITIZERS, prony, run, stat_json

ENERGY, POWER = "wall_energy_estimate_j", "wall_power_estimate_w"


@pytest.fixture
def modelled(tmp_path):
    """A machine with no sensor, whose busy CPUs draw 5 W."""
    return {**Machine(tmp_path / "m").sysroot(), "PRONY_WATTS": "1:5"}


def test_short_regions_get_the_energy_of_their_cpu_time(modelled):
    rows = regions("repeat 8 { +rest sleep 20 -rest +work burn 20 -work }", env=modelled)
    assert (rows["work"]["cpu_s"], rows["work"][ENERGY]) == approx((0.16, 0.8), rel=0.1)
    assert rows["rest"]["cpu_s"] < 0.01 and rows["rest"]["time_s"] >= 0.16
    assert rows["rest"][ENERGY] == approx(5 * rows["rest"]["cpu_s"], rel=0.1)


def test_a_sensors_reading_is_divided_by_cpu_time_too(tmp_path):
    env = {**machine_with_energy(tmp_path, TIME * 100).sysroot(), "PRONY_WATTS": "0.1:50"}
    script = "setup 200 cycles +all repeat 8 { +rest sleep 20 -rest +work burn 20 -work } -all"
    whole, rest, work = regions(script, env=env).values()
    assert work["energy_j"] > 2 * rest["energy_j"] > 0
    assert work["energy_j"] + rest["energy_j"] == approx(whole["energy_j"], rel=0.05)


def test_threads_without_regions_count_in_the_main_threads(modelled):
    rows = regions(
        "+team thread { burn 100 } burn 50 join -team +rest sleep 50 -rest", env=modelled
    )
    assert rows["team"]["cpu_s"] == approx(0.15, rel=0.1) and rows["rest"]["cpu_s"] < 0.01


def test_the_main_threads_work_is_no_part_of_another_threads_region(modelled):
    rows = regions("thread { +wait sleep 150 -wait } burn 100 join", env=modelled)
    assert rows["wait"]["cpu_s"] < 0.02


def test_a_teams_region_is_one_row_with_each_threads_figures(modelled):
    worker = "thread { +loop burn 20 -loop +tail -tail }"
    script = f"+step {worker} +loop burn 20 sleep 900 -loop +tail -tail join -step json table"
    output = perform(script, env=modelled)
    rows = rows_of(documents(output)[0])
    assert list(rows) == ["step", "step/loop", "step/tail"] and "threads" not in rows["step"]
    loop = rows["step/loop"]
    times = [thread["time_s"] for thread in loop["threads"]]
    assert [(thread["thread"], thread["calls"]) for thread in loop["threads"]] == [(0, 1), (1, 1)]
    assert [thread[ENERGY] for thread in loop["threads"]] == approx([0.1, 0.1], rel=0.2)
    spread = [loop[f"thread_{name}"] for name in ("min_s", "mean_s", "max_s", "imbalance_pct")]
    mean = sum(times) / 2
    assert spread == approx([min(times), mean, max(times), 100 * (max(times) / mean - 1)])
    assert loop["slowest_thread"] == 0 and re.search(r"\nstep/loop +2 .* thread 0\n", output)
    assert rows["step"]["cpu_s"] >= loop["cpu_s"] == approx(0.04, rel=0.2)
    for row in rows.values():
        assert row[POWER] == approx(row[ENERGY] / row["wall_s"])
    assert "wall s" in output


def test_a_region_that_outlives_the_outer_one_adds_nothing_to_it(modelled):
    script = "+init thread { +serve sleep 700 burn 100 -serve } sleep 300 -init join"
    rows = regions(script, env=modelled)
    assert rows["init/serve"]["cpu_s"] > 0.09 and rows["init"]["cpu_s"] < 0.05


def test_a_threads_region_is_still_found_by_its_path_of_1_0():
    output = perform("+outer thread { +inner -inner } join -outer calls-of inner calls-of nner")
    assert output.split() == ["1", "nan"]


TWO_PHASES = "+a thread { +work -work } join -a +b thread { repeat 2 { +work -work } } join -b"


def test_a_path_of_1_0_has_the_sum_of_the_rows_that_it_became():
    assert perform(f"{TWO_PHASES} calls-of work calls-of b/work").split() == ["3", "2"]


def test_nesting_can_be_turned_off_for_the_paths_of_1_0():
    rows = regions(TWO_PHASES, env={"PRONY_REGION_NESTING": "0"})
    assert {path: row["calls"] for path, row in rows.items()} == {"a": 1, "work": 3, "b": 1}


def test_many_threads_in_turn_share_the_last_figures():
    row = regions("+all repeat 300 { thread { +a -a } join } -all")["all/a"]
    assert row["calls"] == 300 and len(row["threads"]) == 255


@pytest.mark.skipif(bool(SANITIZERS), reason="the OpenMP runtime is not built with the sanitizer")
def test_the_openmp_example_names_its_slow_thread():
    example = BUILD / "examples/openmp/uneven_loop"
    if not example.exists():
        pytest.skip("needs OpenMP")
    env = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    rows = rows_of(stat_json(example, env=env))
    assert list(rows) == ["triangle", "triangle/rows", "triangle/sum"]
    first, second = rows["triangle/rows"]["threads"]
    assert (second["thread"], second["openmp"]) == (1, True)
    assert second["cpu_s"] > 2 * first["cpu_s"]


@forks
def test_children_count_whether_they_have_ended_or_not(modelled):
    script = (
        "+ended fork { fork { burn 60 quit } join burn 60 quit } join -ended +rest sleep 50 -rest "
        "+alive fork { burn 100 write {done} 1 sleep 200 quit } await {done} -alive json join"
    )
    done = modelled["PRONY_SYSROOT"] + "/done"
    (results,) = documents(perform(script.replace("{done}", done), env=modelled))
    rows = rows_of(results)
    assert (rows["ended"]["cpu_s"], rows["ended"][ENERGY]) == approx((0.12, 0.6), rel=0.15)
    assert rows["alive"]["cpu_s"] == approx(0.1, rel=0.15) and rows["rest"]["cpu_s"] < 0.01
    assert "uncounted_children" not in results


@forks
def test_children_that_cannot_be_counted_are_reported():
    output = perform("ignore-children +a fork { quit } join -a json table")
    assert "SIGCHLD" in documents(output)[0]["uncounted_children"]
    assert "warning: regions may leave out child processes" in output


@forks
def test_stat_counts_a_forked_child_once(modelled):
    script = "+outer fork { +child burn 100 -child } fork { +child burn 100 -child } join -outer"
    outer, child = rows_of(stat_json(REGIONS, *script.split(), env=modelled)).values()
    assert (outer["calls"], child["calls"], child["path"]) == (1, 2, "outer/child")
    assert child["cpu_s"] == approx(0.2, rel=0.1) and 0.2 < outer["cpu_s"] < 0.35
    assert child["wall_s"] <= outer["wall_s"]


def test_stat_says_when_a_process_did_not_report():
    command = f"{REGIONS} +lost -lost quit; {REGIONS} +sent -sent send send quit"
    report = stat_json("sh", "-c", command)
    assert report["unreported_processes"] == 1 and rows_of(report)["sent"]["calls"] == 1
    assert "1 process did not report its regions" in prony("stat", REGIONS, "+a", "quit").stderr


def test_stat_merges_thousands_of_regions():
    rows = stat_json("sh", "-c", f"for i in 1 2 3; do {REGIONS} distinct 4000; done")["regions"]
    assert [(row["path"], row["calls"]) for row in rows] == [(f"r{i}", 3) for i in range(4000)]


def test_stat_reads_what_the_library_of_1_0_sends():
    command = f"cat {ROOT}/tests/fuzz/seeds/documents/regions >> $PRONY_REGION_SINK; {REGIONS} +a"
    rows = rows_of(stat_json("sh", "-c", command))
    assert {path: row["calls"] for path, row in rows.items()} == {"a": 5, "a/b": 2, "a/c": 2}


def test_the_stat_of_1_0_is_sent_json():
    with open(os.memfd_create("prony-regions")) as sink:
        run(
            REGIONS,
            "+a",
            "-a",
            env={"PRONY_REGION_SINK": f"/proc/{os.getpid()}/fd/{sink.fileno()}"},
        )
        assert list(rows_of(json.load(sink))) == ["a"]
