"""prony replay, calibration and the load profile."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from corrupt_json import corrupted
from formula import TIME
from loads import GOLDEN, PLUGIN, outside_count, own_calibration, write_profile  # noqa: F401
from simulated_sensors import zone
from simulator import Machine
from support import PRONY, as_nobody, program, prony, prony_json, run, wait_for

SERVER = {"seconds": 1.5, "user_time": 15e7, "system_time": 15e7, "context_switches": "10k"}


def replay(*argv, **options):
    return prony_json("replay", *argv, **options)


def targets(level):
    return {name: event["target"] for name, event in level["events"].items()}


def test_an_outside_count_finds_the_profile(public):
    profile = write_profile(public / "load.json", {**SERVER, "page_faults": 8000}, workers=2)
    env = {**os.environ, "PRONY_CALIBRATION": str(public / "calibration")}
    _, short, long = (
        outside_count(public / "prony", "replay", profile, "--duration", T, env=env, **as_nobody())
        for T in ("1ms", "1ms", "2s")
    )
    assert long["context-switches"] - short["context-switches"] == pytest.approx(20_000, rel=0.05)
    assert long["page-faults"] - short["page-faults"] == pytest.approx(16_000, rel=0.05)
    for event in "user-time", "system-time":  # the kernel only samples these
        assert long[event] - short[event] == pytest.approx(300e6, rel=0.3)


def test_each_method_deals_with_side_effects_in_its_way(tmp_path):
    """Each branch miss takes 28 instructions, by the model."""
    step = {"seconds": 0.1, "instructions": "400M", "branch_misses": "10M"}
    argv = [program("refuse_perf"), PRONY, "replay", write_profile(tmp_path / "load.json", step)]
    for method, share in ("naive", 1.7), ("accumulate", 1), ("anneal", 1), ("nnls", 1):
        events = json.loads(run(*argv, "--json", "--method", method).stdout)["levels"][0]["events"]
        assert events["instructions"]["result"] is None
        assert events["instructions"]["expected"] / events["branch-misses"]["expected"] == (
            pytest.approx(40 * share, rel=0.03)
        )


def test_it_follows_the_steps_and_repeats_them(tmp_path):
    steps = {"seconds": 0.4, "page_faults": 0}, {"seconds": 0.4, "page_faults": "5k"}
    profile = write_profile(tmp_path / "load.json", *steps)
    for duration, faults in ("300ms", 0), ("800ms", 2000), ("1400ms", 3000):
        event = replay(profile, "--duration", duration)["levels"][0]["events"]["page-faults"]
        assert event["target"] == faults
        assert event["result"] == pytest.approx(faults, rel=0.2, abs=300)


def test_a_second_with_next_to_no_target_is_not_judged(tmp_path):
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.1, "system_time": 1})
    event = replay(profile)["levels"][0]["events"]["system-time"]
    assert set(event["each_second"].values()) == {None}


def test_a_fraction_of_an_event_is_no_target(tmp_path):
    step = {"seconds": 0.05, "context_switches": 1e-200, "l2_hits": 1e-3, "user_time": 1}
    (level,) = replay(write_profile(tmp_path / "load.json", step))["levels"]
    assert level["reached"] and level["events"]["context-switches"]["deviation_pct"] is None


def test_work_units_count_time_before_a_side_effect(tmp_path):
    profile = write_profile(tmp_path / "load.json", {**SERVER, "seconds": 0.01})
    assert replay(profile, "--levels=10,20")["work_of"] == "user-time"


def test_cycles_take_the_time_that_the_clock_gives_them(tmp_path):
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.2, "user_cycles": "500M"})
    report = replay(profile)
    (level,) = report["levels"]
    assert report["work_of"] == "cycles" and level["work_units"] == pytest.approx(0.1, rel=0.5)
    assert targets(level)["user-time"] * level["clock_mhz"] / 1e3 == pytest.approx(1e8, rel=1e-3)


def test_the_golden_profile_at_between_and_beyond_its_levels():
    levels = replay(GOLDEN, "--duration", "10ms", "--levels", "0,25,50,90,100,200")["levels"]
    switches = [targets(level).get("context-switches") for level in levels]
    assert switches == pytest.approx([None, 2.5, 5, 9, 10, 20], abs=0.5)
    assert [level["workers"] for level in levels[:3]] == [1, 1, 1]
    assert targets(levels[4]) == {
        "instructions": 2e6,
        "l3-hits": 400,
        "l3-misses": 100,
        "mem-write": 20000,
        "context-switches": 10,
    }
    assert [level["level_pct"] for level in replay(GOLDEN, "--duration=1ms")["levels"]] == [50, 100]


def test_measured_power_gives_the_error_and_the_page(tmp_path):
    machine = Machine(tmp_path / "m")
    zone(machine, "0", "package-0", TIME * 45e6)
    profile = tmp_path / "<b>.json"
    levels = [
        {"level_pct": pct, "power_w": watts, "steps": [{"seconds": 0.6, "instructions": pct * 1e6}]}
        for pct, watts in ((50, 30), (100, 60))
    ]
    profile.write_text(json.dumps({"prony_load": 1, "levels": levels}))

    report = replay(profile, "-o", tmp_path / "page.html", env=machine.live())
    for level, error in zip(report["levels"], (50, -25)):
        assert level["meters"]["power_w"]["value"] == pytest.approx(45, rel=0.1)
        assert level["power_error_pct"] == pytest.approx(error, abs=15)
        joules = level["meters"]["energy_per_work_j"]["value"] * level["work_units"]
        assert joules == pytest.approx(level["meters"]["energy_j"]["value"])
    assert report["power_error_summary"]["max_pct"] == pytest.approx(
        report["levels"][0]["power_error_pct"]
    )
    page = (tmp_path / "page.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
    assert data["profile"] == str(profile) and "<b>" not in page
    for shown, level in zip(data["machines"][0]["levels"], report["levels"], strict=True):
        assert shown["power"] == level["meters"]["power_w"]
        assert shown["power"]["source"] == "powercap"
        assert shown["efficiency"] == level["efficiency"]
    assert "Power error: mean" in prony("replay", profile, "--level=50", env=machine.live()).stdout


def test_without_a_sensor_power_is_an_estimate(tmp_path):
    profile = write_profile(tmp_path / "load.json", {**SERVER, "seconds": 0.3}, power_w=50)
    text = prony("replay", profile, "--levels=10:20:10", env=Machine(tmp_path / "m").live()).stdout
    assert re.search("target +result +deviation +mean +max +CV", text)
    assert re.search(r"power +~[\d.]+ W +by a model", text) and "Power error" not in text
    assert "no cache or memory events" in text and re.search(r"\n +20% +[\d.]+% +~", text)


def test_the_estimate_takes_the_users_watts(tmp_path):
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.3, "page_faults": 100})
    for argv, env in (["--watts=100:100"], {}), ([], {"PRONY_WATTS": "100:100"}):
        meters = replay(
            profile, *argv, env=Machine(tmp_path / f"m{len(argv)}", cores=1).live() | env
        )["levels"][0]["meters"]
        assert meters["wall_power_estimate_w"]["value"] == pytest.approx(100, rel=0.25)


def test_another_file_is_never_taken_for_the_calibration(tmp_path):
    (other := tmp_path / "other.json").write_text('{"precious": 1}')
    prony("trigger", "--calibrate", env={"PRONY_CALIBRATION": str(other)})
    assert other.read_text() == '{"precious": 1}'


def test_an_unreachable_target_is_said_plainly(tmp_path):
    report = replay(write_profile(tmp_path / "load.json", {"seconds": 0.1, "user_cycles": "900G"}))
    assert not report["levels"][0]["reached"] and report["levels"][0]["wall_s"] < 5
    assert "the target for user-time was not reached" in report["warnings"][-1]


def test_a_target_that_side_effects_exceed_is_said_plainly(tmp_path):
    step = {"seconds": 0.5, "page_faults": 2e6, "system_time": 1e6}
    warnings = replay(write_profile(tmp_path / "p.json", step))["warnings"]
    assert any("system-time went far over its target" in warning for warning in warnings)


def test_ctrl_c_while_it_calibrates_leaves_no_file(tmp_path, start):
    page, env = tmp_path / "page.html", {"PRONY_CALIBRATION": str(tmp_path / "fresh")}
    process = start(PRONY, "replay", "-o", page, GOLDEN, env=env)
    wait_for(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT and not page.exists()


def test_ctrl_c_ends_every_level(tmp_path, start):
    argv = [write_profile(tmp_path / "load.json", SERVER), "--levels=50,100", "--duration=60s"]
    replay(argv[0], "--duration=1ms")  # which calibrates
    process = start(PRONY, "replay", "--json", *argv, stdout=subprocess.PIPE)
    stat = Path(f"/proc/{process.pid}/stat")
    wait_for(lambda: sum(map(int, stat.read_text().split()[13:15])) > 50)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=10)[0])
    assert process.returncode == -signal.SIGINT
    assert report["stopped"] and len(report["levels"]) == 1


def test_a_profile_may_name_a_plugin(tmp_path):
    profile = write_profile(tmp_path / "load.json", {"seconds": 0.2, "signals": 5000})
    assert "steps[0].signals: there is no such field" in prony("replay", profile, status=1).stderr
    event = replay(profile, "--plugin", PLUGIN)["levels"][0]["events"]["signals"]
    assert event["expected"] == pytest.approx(1000, rel=0.2)


def test_calibration_is_labelled_stored_and_made_anew_when_damaged(tmp_path):
    store = tmp_path / "calibration"
    options = {"env": {"PRONY_CALIBRATION": str(store)}}
    argv = [program("refuse_perf"), PRONY, "trigger", "--calibrate", "--json"]
    triggers = json.loads(run(*argv, **options).stdout)["triggers"]
    assert triggers["l3-misses"]["effects"]["mem-read"] == {"value": 64, "source": "model"}
    faults = triggers["page-faults"]["effects"]["page-faults"]
    assert faults == {"value": pytest.approx(1, rel=0.02), "source": "measured"}

    profile = write_profile(tmp_path / "load.json", {"seconds": 0.01, "page_faults": 100})
    stored = store.read_text()
    run(program("refuse_perf"), PRONY, "replay", profile, **options)
    assert store.read_text() == stored
    for damaged in stored[:100], stored.replace("CPUs", "other CPUs"):
        store.write_text(damaged)
        replay(profile, **options)
        assert set(json.loads(store.read_text())) == {"machine", "page-faults"}


def test_old_figures_are_not_passed_off_as_fresh(public):
    store = public / "locked/calibration"
    store.parent.mkdir()
    store.write_text(json.dumps({"machine": "old"}, indent=2))
    store.parent.chmod(0o555)
    options = {"binary": public / "prony", "env": {"PRONY_CALIBRATION": str(store)}, **as_nobody()}
    done = prony("trigger", "--calibrate", status=1, **options)
    store.parent.chmod(0o755)
    assert "cannot replace the calibration" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "load.json").write_text(GOLDEN.read_text(), encoding=encoding, newline="\r\n")
    assert len(replay(tmp_path / "load.json", "--duration", "1ms")["levels"]) == 2


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        (": 3000", ": -3000", "levels[1].steps[1].context-switches: must be from 0 to"),
        (": 3000", ": 1e30", "levels[1].steps[1].context-switches: must be from 0 to"),
        (": 3000", ": " + "9" * 30, "levels[1].steps[1].context-switches: must be from 0 to"),
        (": 3000", ": 1e999", '"context-switches": 1e999'),
        (": 3000", ": NaN", '"context-switches": NaN'),
        (": 3000", ": 3,000", '"context-switches": 3,0'),
        (": 3000", ': "many"', "levels[1].steps[1].context-switches: must be a number"),
        (": 3000", ": null", "levels[1].steps[1].context-switches: must be a number"),
        (": 3000", ': 1, "l3-hits": 2', "duplicate object key near '\"l3-hits\"'"),
        ('"l3-hits": 8', '"l3_hits": 8', "levels[1].steps[1].l3_hits: there is no such field"),
        ('"seconds": 1, "user', '"user', "levels[0].steps[0].seconds: is missing"),
        ('"seconds": 1, "user', '"seconds": 0, "user', "levels[0].steps[0].seconds: must be"),
        ('"workers": 2', '"workers": 1e6', "levels[1].workers: must be from 1 to 4096"),
        ('"workers": 2', '"workers": 1.5', "levels[1].workers: must be a whole number"),
        ('"workers": 2', '"threads": 2', "levels[1].threads: there is no such field"),
        ('"workers": 2,', '"workers": 2', "line 18"),
        ('"level_pct": 50', '"level_pct": 100', "levels[1].level_pct: there is already"),
        ('"power_w": 30', '"power_w": -30', "levels[0].power_w: must be from"),
        ('"steps": [', '"steps": [7, ', "levels[0].steps[0]: must be an object"),
        ('"prony_load": 1', '"prony_load": 3', "prony_load: must be 1 or 2"),
        ('"prony_load": 1,', "", "prony_load: is missing"),
    ],
)
def test_a_mangled_profile_is_refused_by_field(tmp_path, old, new, complaint):
    (tmp_path / "load.json").write_text(GOLDEN.read_text().replace(old, new, 1))
    env = {"PRONY_CALIBRATION": str(tmp_path / "calibration")}
    done = prony("replay", tmp_path / "load.json", status=1, env=env)
    assert complaint in done.stderr and "load.json" in done.stderr
    assert not done.stdout and not (tmp_path / "calibration").exists()


def test_random_damage_never_crashes(tmp_path):
    for data in corrupted(GOLDEN, 60):
        (tmp_path / "load.json").write_bytes(data)
        done = prony("replay", tmp_path / "load.json", "--level=0", "--duration=1ms", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "load.json: " in done.stderr)


def test_the_profile_is_never_the_page(tmp_path):
    text = write_profile(tmp_path / "load.json", {"seconds": 0.01}).read_text()
    done = prony("replay", "load.json", "-o", "./load.json", cwd=tmp_path, status=2)
    assert "would overwrite" in done.stderr and (tmp_path / "load.json").read_text() == text


def test_what_is_no_profile(tmp_path):
    for path, complaint in [
        ("/dev/zero", "limit of 32 MiB"),
        ("/dev/null", "is empty"),
        (tmp_path, "Is a directory"),
        (Path(__file__), "line 1"),
        (write_profile(tmp_path / "load.json"), "steps: must be a list of 1 to"),
    ]:
        assert complaint in prony("replay", path, status=1).stderr


@pytest.mark.parametrize(
    "argv, complaint",
    [
        ("--level -5", "not a percentage"),
        ("--level 5000%", "from 0 to 1000%"),
        ("--levels 10:100", "FROM:TO:STEP"),
        ("--levels 0:100:0.01", "at most 101 levels"),
        ("--method guess", "choose nnls, naive"),
    ],
)
def test_wrong_usage(argv, complaint):
    assert complaint in prony("replay", GOLDEN, *argv.split(), status=2).stderr


def test_the_report_goes_to_a_file(tmp_path):
    done = prony("replay", GOLDEN, "--duration", "1ms", "--json", "-o", tmp_path / "r.json")
    assert not done.stdout
    assert len(json.loads((tmp_path / "r.json").read_text())["levels"]) == 2
