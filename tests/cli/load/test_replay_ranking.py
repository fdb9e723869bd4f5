"""A replay's work and score, its stored result, and the comparison of machines."""

import json
from pathlib import Path
from typing import Any

import pytest
from corrupt_json import corrupted
from loads import GOLDEN, own_calibration, write_profile  # noqa: F401
from replay_results import (
    GOLDEN_RESULT,
    RESULT_OF_1_0,
    crossing_pair,
    machine_with_curve,
    write_result,
)
from support import PRONY, program, prony, prony_json, run


def verdicts(ranking: dict[str, Any]) -> list[tuple[str, str]]:
    return [(part["winner"], part["verdict"]) for part in ranking["ranges"]]


def test_simulated_machines_whose_curves_cross(tmp_path: Path) -> None:
    """They draw the same at 7.5% of a CPU, which is half of this profile's load."""
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.6, "user_time": 15e7})
    frugal = machine_with_curve(tmp_path / "frugal", idle_w=20, busy_w=1300)
    flat = machine_with_curve(tmp_path / "flat", idle_w=110, busy_w=100)
    argv = ["--levels=0,25,100", "-o", "frugal.json"]
    assert "Score: " in prony("replay", profile, *argv, env=frugal.live(), cwd=tmp_path).stdout
    result = prony_json("replay", profile, "--baseline=frugal.json", env=flat.live(), cwd=tmp_path)

    assert [level["level_pct"] for level in result["levels"]] == [0, 25, 100]
    low, crossing, high, *_ = result["comparison"]["ranges"]
    assert [low["winner"], crossing["winner"], high["winner"]] == ["frugal.json", None, "this run"]
    assert high["verdict"] == "least-power" and low["from_pct"] == 0
    # The replay's own CPU time comes on top of the load, so they cross earlier.
    assert 15 < crossing["from_pct"] < crossing["to_pct"] < 60
    models = [machine["model_name"] for machine in result["comparison"]["machines"]]
    assert models == ["frugal CPU", "flat CPU"]


def test_graduated_levels_are_shares_of_the_maximum(tmp_path: Path) -> None:
    """The original kept a fifth of a CPU busy, on average."""
    steps = {"seconds": 5, "user_time": 0}, {"seconds": 5, "user_time": 4e8}
    profile = write_profile(tmp_path / "load.json", *steps)
    machine = machine_with_curve(tmp_path / "m", 20, 50, cores=1)
    argv = ["--graduated", "--levels=100,30,0", "--duration=300ms"]
    result = prony_json("replay", profile, *argv, env=machine.live())

    maximum, levels = result["max_throughput_pct"], result["levels"]
    assert 0 < maximum < 525
    assert [level["of_maximum_pct"] for level in levels] == [100, 30, 0]
    assert [level["level_pct"] for level in levels] == pytest.approx([maximum, 0.3 * maximum, 0])
    assert levels[1]["events"]["user-time"]["target"] == pytest.approx(0.09 * maximum * 2e6, 1e-3)
    work = sum(10 * level["throughput_pct"] for level in levels)
    watts = sum(level["meters"]["power_w"]["value"] for level in levels)
    assert result["score"]["value"] == pytest.approx(work / watts) and work > 0


def test_a_graduated_baseline_gives_its_levels_to_a_graduated_run() -> None:
    argv = ["--graduated", "--baseline", GOLDEN_RESULT, "--duration=100ms", "--workers=1"]
    levels = prony_json("replay", GOLDEN, *argv)["levels"]
    assert [level["of_maximum_pct"] for level in levels] == [100, 50, 0]


def work_s(level: dict[str, Any]) -> float:
    return level["throughput_pct"] / 100 * level["wall_s"]


def test_work_is_the_originals_and_not_the_cycles(tmp_path: Path) -> None:
    """At half of its load this server needs nearly all of its CPU time, and does half the work."""
    levels = [
        {"level_pct": level, "steps": [{"seconds": 0.4, "instructions": rate}]}
        for level, rate in ((50, 9e7), (100, 1e8))
    ]
    (profile := tmp_path / "load.json").write_text(json.dumps({"prony_load": 1, "levels": levels}))
    done = run(program("refuse_perf"), PRONY, "replay", "--json", "--method=naive", profile)
    half, full = json.loads(done.stdout)["levels"]
    assert work_s(half) / half["work_units"] == pytest.approx(0.5 / 0.09, rel=0.15)
    assert work_s(full) / full["work_units"] == pytest.approx(1 / 0.1, rel=0.15)


def test_time_lost_to_memory_is_not_work(tmp_path: Path) -> None:
    """These loads take far more than the cycles that they stand for, as on a slower memory."""
    step = {"seconds": 0.2, "user-cycles": 2e7, "stall-cycles": 1e7, "l3-misses": 1e6}
    document = {"prony_load": 2, "levels": [{"steps": [step]}]}
    (profile := tmp_path / "load.json").write_text(json.dumps(document))
    idle, full = prony_json("replay", profile, "--levels=0,100")["levels"]
    assert idle["work_units"] == 0
    assert 0 < full["work_units"] <= 1.001 * 0.2 * 2e7 / 1e9


def test_only_work_that_was_done_counts(tmp_path: Path) -> None:
    steps = {"seconds": 0.2, "user_time": 0}, {"seconds": 0.2, "user_time": 4e10}
    profile = write_profile(tmp_path / "load.json", *steps)
    assert work_s(prony_json("replay", profile, "--duration=100ms")["levels"][0]) == 0
    (level,) = prony_json("replay", profile)["levels"]
    assert work_s(level) == pytest.approx(level["events"]["user-time"]["result"] / 2e10, rel=0.3)


@pytest.mark.parametrize(
    "others, complaint", [(0, None), (1, "at level 100%, other processes kept 1.0 of the 2 CPUs")]
)
def test_a_disturbed_level_is_marked(tmp_path: Path, others: float, complaint: str) -> None:
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.8, "user_time": 4e8})
    machine = machine_with_curve(tmp_path / "m", 20, 50, others)
    result = prony_json("replay", profile, env=machine.live())
    found = [warning for warning in result["warnings"] if "other processes" in warning]
    assert [warning[: len(complaint or "")] for warning in found] == [complaint] * others
    assert result["levels"][0]["disturbed"] == bool(others)


def test_the_winner_changes_where_the_curves_cross(tmp_path: Path) -> None:
    files = crossing_pair(tmp_path)
    ranking = prony_json("view", *files)
    assert verdicts(ranking) == [
        ("small", "least-power"),
        (None, "too-close"),
        ("large", "least-power"),
        ("large", "only-one"),
    ]
    ends = [part["to_pct"] for part in ranking["ranges"]]
    assert ends == pytest.approx([76.1, 84.1, 200, 400], abs=0.5)
    scores = [machine["score"]["value"] for machine in ranking["machines"]]
    assert scores == pytest.approx([1000 / 120, 2000 / 130]) and ranking["best_score"] == "large"

    done = prony("view", *files, "-o", tmp_path / "page.html")
    assert done.stdout == prony("view", *files).stdout
    assert "Score: 15.4 ms/J over 11 levels" in done.stdout and "Best score: large" in done.stdout
    assert (tmp_path / "page.html").read_text().startswith("<!DOCTYPE html>")


def test_no_win_reaches_into_the_overlap(tmp_path: Path) -> None:
    steep = write_result(tmp_path / "a.json", lambda load: 20 + load, levels=[0, 100])
    flat = write_result(tmp_path / "b.json", lambda load: 70, levels=[0, 100])
    below, _, above = prony_json("view", steep, flat)["ranges"]
    assert (20 + below["to_pct"]) * 1.015 < 70 * 0.985
    assert (20 + above["from_pct"]) * 0.985 > 70 * 1.015


def test_machines_that_are_nearly_equal_have_no_winner(tmp_path: Path) -> None:
    one = write_result(tmp_path / "a.json", lambda load: 50 + load, maximum=200)
    other = write_result(tmp_path / "b.json", lambda load: 51 + load, maximum=215)
    ranking = prony_json("view", one, other)
    assert verdicts(ranking) == [(None, "too-close")] and ranking["best_score"] is None


def test_a_disturbed_result_is_ranked_with_a_caution(tmp_path: Path) -> None:
    small, large = crossing_pair(tmp_path)
    small.write_text(small.read_text().replace('"disturbed": false', '"disturbed": true', 1))
    text = prony("view", small, large).stdout
    assert "small was disturbed, so it may rank too low" in text and "large was" not in text


def test_the_best_level_need_not_be_the_highest(tmp_path: Path) -> None:
    result = write_result(tmp_path / "a.json", lambda load: 49 + load**2 / 100)
    (machine,) = prony_json("view", result)["machines"]
    assert machine["levels"][machine["best_level"]]["of_maximum_pct"] == 70


def test_no_winner_where_estimates_overlap(tmp_path: Path) -> None:
    ranking = prony_json("view", *crossing_pair(tmp_path, spread=0.4))
    assert [winner for winner, _ in verdicts(ranking)] == ["small", None, "large"]
    assert verdicts(ranking)[2][1] == "only-one" and ranking["best_score"] is None
    assert ranking["ranges"][0]["to_pct"] == pytest.approx(16, abs=0.5)
    assert all("score" not in each and each["score_estimate"] for each in ranking["machines"])


def test_a_load_that_was_never_offered_has_no_winner(tmp_path: Path) -> None:
    partial = write_result(tmp_path / "a.json", lambda load: 10, levels=[20, 50])
    ranking = prony_json("view", partial, write_result(tmp_path / "b.json", lambda load: 20))
    assert [(part["from_pct"], part["to_pct"]) for part in ranking["ranges"]] == [(20, 50)]
    assert ranking["best_score"] is None and "same levels" in ranking["warnings"][0]


def test_a_sensor_is_not_ranked_against_a_model(tmp_path: Path) -> None:
    model = write_result(tmp_path / "b.json", lambda load: 900, spread=0.1)
    ranking = prony_json("view", write_result(tmp_path / "a.json", lambda load: 10), model)
    assert ranking["ranges"] == [] and ranking["best_score"] is None
    assert "the meters cover different things" in ranking["warnings"][0]


def test_different_profiles_are_refused_before_any_load(tmp_path: Path) -> None:
    other = write_result(tmp_path / "b.json", lambda load: 9, profile={"name": "x", "id": "1"})
    assert "different profiles" in prony("view", GOLDEN_RESULT, other, status=1).stderr
    (edited := tmp_path / "load.json").write_text(GOLDEN.read_text().replace(": 3000", ": 3001"))
    done = prony("replay", edited, "--baseline", GOLDEN_RESULT, status=1)
    assert "different profiles" in done.stderr and not done.stdout


def test_the_golden_result_knows_its_profile_in_any_layout(tmp_path: Path) -> None:
    profile = json.loads(GOLDEN.read_text()) | {"comment": "copied"}
    (copy := tmp_path / "copy.json").write_text(json.dumps(profile, sort_keys=True))
    result = prony_json("replay", copy, "--baseline", GOLDEN_RESULT, "--level=0", "--duration=1ms")
    golden, old = (json.loads(path.read_text()) for path in (GOLDEN_RESULT, RESULT_OF_1_0))
    assert result["comparison"]["machines"][0]["score"] == pytest.approx(golden["score"])
    assert set(old) <= set(result) and set(old["levels"][0]) <= set(result["levels"][0])


def test_a_result_of_1_0_opens_but_is_not_compared() -> None:
    ranking = prony_json("view", RESULT_OF_1_0)
    stored = json.loads(RESULT_OF_1_0.read_text())["levels"]
    assert [level["power_estimate"]["value"] for level in ranking["machines"][0]["levels"]] == [
        level["meters"]["wall_power_estimate_w"]["value"] for level in stored
    ]
    for argv in (
        ["view", RESULT_OF_1_0, GOLDEN_RESULT],
        ["view", GOLDEN_RESULT, RESULT_OF_1_0],
        ["replay", GOLDEN, "--baseline", RESULT_OF_1_0],
    ):
        assert "1.0.0.json cannot be compared" in prony(*argv, status=1).stderr


@pytest.mark.parametrize(
    "changes, complaint",
    [
        ({"version": 2}, "the latest that this prony reads is 1"),
        ({"format": "prony-rank"}, "is not a replay's result"),
        ({"machine": None}, '"machine" must be an object'),
        ({"max_throughput_pct": -1}, '"max_throughput_pct" must be from 0'),
        ({"levels": []}, '"levels" must have 1 to 101 entries'),
        ({"spread": -0.5}, '"levels[0].meters.wall_power_estimate_w" must be above 0'),
    ],
)
def test_a_mangled_result_is_refused_by_field(
    tmp_path: Path, changes: dict[str, Any], complaint: str
) -> None:
    result = write_result(tmp_path / "a.json", lambda load: 10, **changes)
    assert complaint in prony("view", result, status=1).stderr


def test_random_damage_never_crashes(tmp_path: Path) -> None:
    for data in corrupted(GOLDEN_RESULT, 60):
        (tmp_path / "a.json").write_bytes(data)
        done = prony("view", GOLDEN_RESULT, tmp_path / "a.json", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "a.json" in done.stderr)


def test_a_result_as_windows_saves_it(tmp_path: Path) -> None:
    (tmp_path / "a.json").write_text(GOLDEN_RESULT.read_text(), encoding="utf-16", newline="\r\n")
    assert prony("view", tmp_path / "a.json").stdout == prony("view", GOLDEN_RESULT).stdout


def test_wrong_usage_loses_no_result(tmp_path: Path) -> None:
    small, large = crossing_pair(tmp_path)
    before = small.read_text()
    for argv, complaint in [
        (["view", "-o", small, large], "would overwrite"),
        (["view", small, "--from=3"], "only --output and --json"),
        (["replay", GOLDEN, "--baseline", small, "-o", small], "would overwrite"),
        (["replay", GOLDEN, "--graduated", "--level=150"], "from 0 to 100%"),
        (["replay", GOLDEN, "--graduated", "--duration=1ms"], "at least 100ms"),
    ]:
        assert complaint in prony(*argv, status=2).stderr and small.read_text() == before
    assert "at most 8 results" in prony("view", *[small] * 9, status=1).stderr
