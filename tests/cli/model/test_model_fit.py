"""prony model fit and check, on recordings of a known power law."""

import json
import re
from itertools import accumulate
from statistics import fmean

import pytest
from power_logs import GOLDEN_MODEL, ORIGIN_S, random_states, true_watts, utc
from power_logs import write_meter, write_recording
from pytest import approx
from support import prony, prony_json

STATES, OTHER_STATES = random_states(600), random_states(300, seed=2, busy=(0.05, 1))


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(*argv):
    return prony_json("model", "fit", "-o", "model.json", *argv)


def check(*argv):
    return prony_json("model", "check", "--model", "model.json", *argv)


def test_a_fit_predicts_another_recording_and_knows_its_error(tmp_path):
    fitted = fit(write_recording(tmp_path / "a.csv", STATES))
    report = check(write_recording(tmp_path / "b.csv", OTHER_STATES))
    assert report["mean_error_pct"] < 1 and report["samples"] == 300 and not report["warnings"]
    assert report["mean_error_pct"] == approx(fitted["mean_error_pct"], abs=0.3)
    assert report["in_range_pct"] == approx(90, abs=10)
    assert report["power_w"] == approx(fmean(map(true_watts, OTHER_STATES)))

    text = (tmp_path / "model.json").read_text()
    model = json.loads(text)
    assert len(text) < 2000 and (model["prony_model"], model["measured"]) == (1, "packages")
    assert model["seen"]["clock_mhz"] == approx([1500, 3500], rel=0.05)
    assert model["curves"][1]["error_pct"] == approx(fitted["mean_error_pct"], rel=0.01)


def test_each_missing_input_falls_back_on_a_simpler_curve(tmp_path):
    meters = "energy_j", "clock_mhz", "instructions"
    fit(write_recording(tmp_path / "a.csv", random_states(600, counters=True), meters))
    other = random_states(300, seed=2, counters=True)
    reports = [check(write_recording(tmp_path / "b.csv", other, meters[:n])) for n in (1, 2, 3)]
    busy, clock, counters = (report["mean_error_pct"] for report in reports)
    assert busy > 2 * clock > 4 * counters and counters < 1
    assert all(report["in_range_pct"] >= 75 for report in reports)


def test_the_stated_error_is_of_files_that_were_held_out(tmp_path):
    """Busy time tells these files apart, so a curve fits them well, but not from each other."""
    for number, (busy, mhz) in enumerate([(0.05, 1500), (0.25, 1500), (0.5, 3500), (1, 3500)]):
        states = [state._replace(busy=busy, mhz=mhz) for state in STATES[:20]]
        write_recording(tmp_path / f"{number}.csv", states, ["energy_j"])
    files = sorted(tmp_path.glob("*.csv"))
    assert fit(*files)["mean_error_pct"] > 5 > 1 > check(*files)["mean_error_pct"]


@pytest.mark.parametrize(
    "late_s, options, heading, scale",
    [
        (0, [], "Power (W)", 1),
        (0, [], "Active power [kW]", 1e-3),
        (0, ["--power", "reading"], "reading", 1),
        (7200, ["--offset", "-2h"], "watts", 1),
    ],
)
def test_an_external_meter_is_aligned_by_time(tmp_path, late_s, options, heading, scale):
    meter = write_meter(
        tmp_path / "m.csv", STATES, late_s, heading, lambda s: scale * true_watts(s)
    )
    recording = write_recording(tmp_path / "a.csv", STATES, ["clock_mhz", "wall_power_estimate_w"])
    assert fit(*options, meter, recording)["meter"] == heading
    assert check(write_recording(tmp_path / "b.csv", OTHER_STATES))["mean_error_pct"] < 1


def test_the_options_for_an_ambiguous_meter_leave_the_recording_alone(tmp_path):
    rows = (
        f"02/01/2026 03:{4 + second // 60:02}:{second % 60:02};{outlet};{watts:.3f}".replace(
            ".", ","
        )
        for second, state in enumerate(STATES, 1)
        for outlet, watts in enumerate([20, true_watts(state)])
    )
    (tmp_path / "m.csv").write_text("\n".join(["Heure;Prise;power_w", *rows, ""]))
    recording = write_recording(tmp_path / "a.csv", STATES, ["clock_mhz"])
    options = "--time Heure --key Prise --dates dmy --decimal comma".split()
    argv = "model", "fit", "-o", "model.json", *options, recording, "m.csv"
    assert "'power_w {Prise=1}'; choose one with --power" in prony(*argv, status=1).stderr
    fitted = prony_json(*argv, "--power", "power_w {Prise=1}", env={"TZ": "UTC"})
    assert fitted["samples"] == 600 and fitted["mean_error_pct"] < 1


def test_each_series_of_a_table_counts_as_a_file(tmp_path):
    rows = (
        f"job{number},{second},{100 * state.busy},{state.mhz},{true_watts(state)},1"
        for number in range(12)
        for second, state in enumerate(STATES[50 * number :][:50])
    )
    header = "workload,time_s,busy_pct,clock_mhz,wall_w,fan_w"
    (tmp_path / "a.csv").write_text("\n".join(["# machine,Xeon,8", header, *rows, ""]))
    fitted = fit("--key", "workload", "--power", "wall_w", "a.csv")
    assert (fitted["samples"], fitted["meter"], fitted["warnings"]) == (600, "wall_w", [])

    report = check("--power", "wall_w", "a.csv")
    assert report["files"][11]["file"] == "a.csv {workload=job11}" and report["mean_error_pct"] < 1
    assert "each series, such as {workload=job0}, is taken" in report["warnings"][0]


def test_a_coarse_energy_counter_is_read_from_one_step_to_the_next(tmp_path):
    """A smart plug counts whole watt-hours, so most of its rows repeat the last."""
    states = [state for state in STATES[::30] for _ in range(300)]
    totals = enumerate(accumulate(map(true_watts, states), initial=0))
    rows = (f"{utc(ORIGIN_S + second)},{joules // 3600 / 1000}" for second, joules in totals)
    (tmp_path / "m.csv").write_text("\n".join(["Time,Energy (kWh)", *rows, ""]))
    recording = write_recording(tmp_path / "a.csv", states, ["clock_mhz"])
    assert fit(recording, "m.csv")["mean_error_pct"] < 10
    assert check(recording, "m.csv")["power_w"] == approx(fmean(map(true_watts, states)), rel=0.01)


def test_a_guess_at_the_packages_is_warned_of_once(tmp_path):
    files = [write_recording(tmp_path / name, STATES, ["platform_power_w"]) for name in "abc"]
    (warning,) = prony_json("model", "check", *files)["warnings"]
    assert "--packages" in warning


def test_a_pattern_after_the_output_option_loses_no_recording(tmp_path):
    first, second = (write_recording(tmp_path / f"{name}.csv", STATES) for name in "ab")
    for action in "fit", "check":
        assert "overwrite" in prony("model", action, "-o", first, second, status=2).stderr
    assert first.read_text() == second.read_text()


def test_a_meters_gap_and_a_counters_reset_give_no_samples(tmp_path):
    recording = write_recording(tmp_path / "a.csv", STATES)
    fit(recording)
    meter = write_meter(tmp_path / "m.csv", STATES)
    lines = meter.read_text().splitlines(True)
    meter.write_text("".join(lines[:441] + lines[841:]))
    report = check(recording, meter)
    assert report["samples"] == 500 and report["mean_error_pct"] < 1

    meter.write_text("".join(lines[:441]))
    assert "covers only 17%" in check(recording, meter)["warnings"][0]

    recording.write_text(recording.read_text() + "601,50,0,3000\n602,0,60,3000\n")
    assert check(recording)["samples"] == 601


def test_a_long_recording_is_downsampled(tmp_path):
    states = [state for state in STATES[::5] for _ in range(600)]
    fitted = fit(write_recording(tmp_path / "a.csv", states))
    assert 5000 < fitted["samples"] <= 20000 and fitted["mean_error_pct"] < 1


def test_the_column_of_power_suits_the_model(tmp_path):
    both = write_recording(tmp_path / "a.csv", STATES, ["energy_j", "platform_power_w"])
    wall = "system.platform_power_w"
    assert prony_json("model", "check", both)["files"][0]["meter"] == wall
    assert fit(both)["meter"] == check(both)["files"][0]["meter"] == "system.energy_j"
    assert "only the packages" in check("--power", wall, both)["warnings"][0]
    assert fit("--power", wall, both)["meter"] == check(both)["files"][0]["meter"] == wall


def test_check_warns_of_another_processor_and_of_unseen_inputs(tmp_path):
    fit(write_recording(tmp_path / "a.csv", random_states(300, busy=(0, 0.4))))
    other = write_recording(tmp_path / "b.csv", OTHER_STATES, processor="AMD EPYC 7763")
    processor, inputs = check(other)["warnings"]
    assert "another processor" in processor and "outside the range of busy time" in inputs

    text = prony("model", "check", "--model", "model.json", "a.csv", "b.csv").stdout
    assert re.search(r"a.csv +300 +[\d.]+ W +~[\d.]+ W", text) and "another processor" in text


def narrow_load(path):
    return [write_recording(path / "a.csv", random_states(100, busy=(0.45, 0.55)))]


def only_an_estimate(path):
    return [write_recording(path / "a.csv", STATES, ["wall_power_estimate_w"])]


def late_meter(path):
    return [*only_an_estimate(path), write_meter(path / "m.csv", STATES, 7200)]


def undated_meter(path):
    (path / "m.csv").write_text("time,watts\n0,50\n1,60\n")
    return [*only_an_estimate(path), "m.csv"]


def two_outlets(path):
    (path / "m.csv").write_text("time,left_w,right_w\n0,50,1\n1,60,1\n")
    return [*only_an_estimate(path), "m.csv"]


def meter_without_power(path):
    return [*only_an_estimate(path), write_meter(path / "m.csv", STATES, heading="Current (A)")]


def two_meters(path):
    return [*only_an_estimate(path), *(write_meter(path / name, STATES) for name in "mn")]


def two_machines(path):
    return [write_recording(path / f"{cpus}.csv", STATES, cpus=cpus) for cpus in (8, 16)]


@pytest.mark.parametrize(
    "make_files, cause",
    [
        (narrow_load, r"too little spread of load: busy time is only from 4\d to 5\d%"),
        (only_an_estimate, "a.csv has no column of measured power, only an estimate"),
        (late_meter, "do not overlap: .* 03:04:00 UTC, .* 05:03:50 UTC.* --offset"),
        (undated_meter, "the times of m.csv have no date"),
        (two_outlets, "'left_w' and 'right_w'; choose one with --power"),
        (meter_without_power, "m.csv has no column of measured power"),
        (two_meters, "cover the same time"),
        (two_machines, "different machines"),
        (lambda path: [write_meter(path / "m.csv", STATES)], "no file has busy time"),
        (lambda path: [write_recording(path / "a.csv", STATES[:7])], "only 7 samples"),
        (lambda path: ["absent.csv"], "absent.csv: No such file"),
    ],
)
def test_an_error_names_its_cause_and_keeps_the_old_model(tmp_path, make_files, cause):
    (tmp_path / "model.json").write_text("old")
    done = prony("model", "fit", "-o", "model.json", *make_files(tmp_path), status=1)
    assert re.search(cause, done.stderr), done.stderr
    assert (tmp_path / "model.json").read_text() == "old"


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "calibrate, fit or check"),
        ("chek a.csv", "check"),
        ("fit a.csv", "-o"),
        ("check --offset soon a.csv", "--offset"),
        ("check --model a.csv --watts 1:2 a.csv", "not both"),
        ("calibrate -o m --duration 1s", "at least"),
    ],
)
def test_usage(words, cause):
    assert cause in prony("model", *words.split(), status=2).stderr


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"prony_model": 1', '"prony_model": 2', "newer prony"),
        ('"prony_model"', '"prony_load"', "not a power model"),
        ('"cpus": 8', '"cpus": 0', "cpus: must be a number from 1"),
        ('"watts": [', '"watts": [1, ', "curves[0].watts: must be a list of 7"),
        ('"low": ', '"low": -', "curves[0].low"),
        ('"clock_mhz"', '"clock"', "seen.clock_mhz"),
        ("\n}", "", "line"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, old, new, cause):
    (tmp_path / "model.json").write_text(GOLDEN_MODEL.read_text().replace(old, new))
    for argv, env in (["--model", "model.json"], {}), ([], {"PRONY_MODEL": "model.json"}):
        errors = prony("get", *argv, env=env, status=2).stderr
        assert cause in errors and "model.json" in errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_of_the_file_keeps_its_meaning(tmp_path, encoding):
    (tmp_path / "model.json").write_text(GOLDEN_MODEL.read_text(), encoding, newline="\r\n")
    states = random_states(300, seed=2, counters=True)
    recording = write_recording(
        tmp_path / "a.csv", states, ["energy_j", "clock_mhz", "instructions"]
    )
    assert check(recording)["mean_error_pct"] < 1
