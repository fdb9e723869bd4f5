"""Recordings: whole, cut short, joined, and as the page holds them."""

import bz2
import gzip
import json
import lzma
import random

import pytest
from pages import noisy_recording, page_data, points, record, summary, ticks
from pytest import approx
from support import ROOT, as_nobody, prony, prony_json, run

GOLDEN = ROOT / "tests/golden/recording-v1.csv"
STEADY = {"system.busy_pct": lambda t: 90, "system.energy_j": lambda t: 50 * t}


@pytest.mark.parametrize("suffix", ["", ".zst"])
def test_golden_recording(suffix):
    recording = summary(f"{GOLDEN}{suffix}")
    meters, figures = recording.pop("meters"), recording.pop("summary")
    assert (figures["energy_j"]["value"], figures["energy_j"]["label"]) == (7.5, "packages")
    assert recording == {
        "files": [GOLDEN.name + suffix],
        "format": "prony",
        "host": "node1",
        "model_name": "Example CPU, 2 cores",
        "cpus": 2,
        "base_mhz": 2400,
        "command": "sh -c 'echo \"a, b\"'",
        "origin_unix_s": approx(1767323045.6789, abs=1e-3),
        "from_s": 0,
        "to_s": 0.400000001,
        "rows": 5,
        "warnings": [],
        "disturbed": [],
        "regions": [],
    }
    energy, estimate = meters["package0.energy_j"], meters["system.wall_power_estimate_w"]
    assert (energy["kind"], energy["value"], energy["mean"]) == ("counter", 7.5, approx(25))
    assert (estimate["quality"], estimate["low"], estimate["high"]) == ("estimated", 7.5, 30)
    assert meters["app.queue.depth"]["min"] == -1.5
    latency = meters["system.mem_latency_ns"]
    assert (latency["samples"], latency["mean"], latency["quality"]) == (2, 145.125, "probed")


def test_a_file_cut_anywhere_reads_up_to_its_last_whole_row():
    text = GOLDEN.read_text()
    rows_start = text.index("\n0.1,")
    for length in range(rows_start + 1, len(text), 5):
        recording = summary("-", input=text[:length])
        whole_rows = text[rows_start:length].count("\n")
        assert recording["rows"] == whole_rows + (
            text[length] == "\n" and "was read" in str(recording)
        )
        assert bool(recording["warnings"]) == (text[length - 1] != "\n")
    for length in range(0, text.index("\n0,"), 61):
        assert "standard input" in prony("view", "-", input=text[:length], status=1).stderr


@pytest.mark.parametrize(
    "line_end, last, rows",
    [("\n", "2,30,51.5", 3), ("\r\n", "2,30,", 3), ("\r\n", "2,30,5", 3)]
    + [("\n", "2,30,51", 2), ("\n", "2,30", 2), ("\r\n", "2,3", 2)],
)
def test_a_last_row_with_no_line_end_is_kept_unless_it_looks_cut(line_end, last, rows):
    lines = ["time_s,system.energy_j,system.temp_c", "0,0,50.5", "1,15,50.5", last]
    recording = summary("-", input=line_end.join(lines))
    assert recording["rows"] == rows and "no end" in recording["warnings"][0]
    assert recording["meters"]["system.energy_j"]["mean"] == 15


def test_compressed_file_cut_short(tmp_path):
    shuffler = random.Random(1)
    path = record(tmp_path / "run.csv", {"app.a.b": lambda t: shuffler.random()}, ticks(3000))
    run("zstd", "-q", path)
    packed = tmp_path / "run.csv.zst"
    packed.write_bytes(packed.read_bytes()[:-50000])
    whole_rows = run("zstd", "-dc", packed, status=None).stdout.count("\n") - 4
    recording = summary(packed)
    assert 10000 < whole_rows <= recording["rows"] < 30000
    assert "cut short" in recording["warnings"][0]


def test_zeros_left_by_a_crash(tmp_path):
    path = record(tmp_path / "run.csv", STEADY, ticks(2))
    path.write_bytes(path.read_bytes() + bytes(4096))
    recording = summary(path)
    assert recording["rows"] == 20 and "cut short" in recording["warnings"][0]


def test_numbered_files_are_joined(tmp_path):
    names = ["run.csv", *(f"run.{number}.csv" for number in range(1, 12))]
    for number, name in enumerate(names):
        late = {"cpu2.busy_pct": lambda t: 7} if number > 5 else {}
        record(tmp_path / name, STEADY | late, ticks(1, start=number))
    for given in ["run.csv"], sorted(names):
        recording = summary(*given, cwd=tmp_path)
        assert (recording["files"], recording["rows"]) == (names, 120)
        assert recording["meters"]["system.energy_j"]["value"] == approx(50 * 11.9)
        assert recording["meters"]["cpu2.busy_pct"]["samples"] == 60

    (tmp_path / "run.12.csv").write_text("# prony rec")
    assert "run.12.csv" in summary(tmp_path / "run.csv")["warnings"][0]


@pytest.mark.parametrize("suffix, codec", [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_compressed_numbered_files_are_joined(tmp_path, suffix, codec):
    names = [f"{stem}.csv.{suffix}" for stem in ("run", "run.1", "run.2")]
    for number, name in enumerate(names):
        path = record(tmp_path / name, STEADY, ticks(1, start=number))
        path.write_bytes(codec.compress(path.read_bytes()))
    recording = summary(tmp_path / names[0])
    assert (recording["files"], recording["rows"]) == (names, 30)


def test_what_the_logger_wrote(tmp_path):
    record(tmp_path / "run.1.csv", STEADY, ticks(1))
    options = ["-i", "10ms", "-n", 40, "--rotate-time", "100ms", "system.*"]
    prony("log", "-f", tmp_path / "run.csv", *options)
    files = sorted(set(tmp_path.glob("run*.csv")) - {tmp_path / "run.1.csv"})
    recording = summary(tmp_path / "run.csv")
    assert sorted(recording["files"]) == [file.name for file in files] and len(files) > 2
    assert (recording["rows"], recording["warnings"]) == (40, [])
    assert recording["meters"]["system.context_switches"]["kind"] == "counter"


def test_numbered_runs_are_overlaid(tmp_path):
    first = record(tmp_path / "trial.1.csv", STEADY, ticks(1))
    second = record(tmp_path / "trial.2.csv", STEADY, ticks(2), origin="2026-01-03T00:00:00Z")
    assert [one["rows"] for one in prony_json("view", first, second)["recordings"]] == [10, 20]


def test_the_page_holds_every_sample_that_fits(tmp_path):
    shuffler = random.Random(1)
    levels = [shuffler.choice([-1, 1e-6, 1e9]) * shuffler.random() for _ in range(20000)]
    meters = {
        "app.a.wide": lambda t: levels[round(t * 1000)],
        "app.a.mains": lambda t: 50 + round(t * 1000) % 7 / 1000,
    }
    data = page_data(record(tmp_path / "run.csv", meters, ticks(20, rate=1000)))
    wide, mains = (points(data, name) for name in meters)
    assert not wide["reduced"] and len(data["times"]) == 1
    assert all(abs(ours / level - 1) < 5e-4 for ours, level in zip(wide["mean"], levels))
    assert wide["times"] == approx(ticks(20, rate=1000), abs=1e-6)
    assert mains["mean"][:7] == approx([50 + i / 1000 for i in range(7)], abs=1e-5)


@pytest.mark.heavy
def test_a_reduced_page_keeps_its_spikes_and_its_size(tmp_path):
    path = noisy_recording(tmp_path / "run.csv")
    assert 2.3e6 < len(prony("view", path).stdout) < 5e6  # each step of reduction halves it
    spiky = points(page_data(path), "app.a.m7")
    assert spiky["reduced"] and len(spiky["times"]) > 5000
    assert spiky["times"][spiky["max"].index(max(spiky["max"]))] == approx(31.337, abs=0.02)
    assert max(spiky["max"]) == approx(5000, rel=1e-3)


@pytest.mark.parametrize(
    "start, end",
    [("2", "4.5"), ("2000ms", "4.5s"), ("03:04:07", "3:04:09.5"), ("2", "2026-01-02T03:04:09.5Z")],
)
def test_from_and_to(tmp_path, start, end):
    path = record(tmp_path / "run.csv", STEADY, ticks(10))
    recording = summary(path, "--from", start, "--to", end, env={"TZ": "UTC"})
    assert (recording["from_s"], recording["to_s"], recording["rows"]) == (2, 4.5, 26)
    assert recording["summary"]["energy_j"]["value"] == approx(125)


def test_from_and_to_that_cannot_be_met(tmp_path):
    path = record(tmp_path / "run.csv", STEADY, ticks(1))
    assert "no row between" in prony("view", path, "--from", "5", status=1).stderr
    assert "or a time" in prony("view", path, "--to", "soon", status=2).stderr
    assert "no date" in prony("view", "-", "--to", "12:00", input="t,P\n0,1\n", status=1).stderr


def test_a_restart_is_a_gap_and_no_spike(tmp_path):
    meters = {
        "system.energy_j": lambda t: 50 * (t if t < 5 else t - 8),
        "package0.energy_j": lambda t: 50 * t + 1000 * (t > 5),
        "system.mem_latency_ns": lambda t: 100 if t % 1 == 0 else None,
    }
    data = page_data(record(tmp_path / "run.csv", meters, ticks(5) + ticks(5, start=8)))
    for name in "system.energy_j", "package0.energy_j":
        power = points(data, name)
        assert power["max"] == approx([50] * 98) and power["breaks"] == [49]
    assert points(data, "system.mem_latency_ns")["breaks"] == []  # three missing samples


def test_an_empty_row_is_a_gap_however_short(tmp_path):
    meters = {"system.energy_j": lambda t: None if t == 2 else 50 * t - 4 * (t > 2)}
    data = page_data(record(tmp_path / "run.csv", meters, ticks(4)))
    power = points(data, "system.energy_j")
    assert power["min"] == approx([50] * 37) and power["breaks"] == [19]
    assert data["recordings"][0]["meters"]["system.energy_j"]["value"] == approx(191)


@pytest.mark.parametrize(
    "cause, name, meter",
    [
        ("clock", "system.clock_mhz", lambda t: 2000 if 4 <= t < 7 else 3000),
        ("steal", "system.steal_pct", lambda t: 9 if 4 <= t < 7 else 0.5),
        ("quota", "cgroup.throttled_periods", lambda t: min(max(t - 3.9, 0), 3)),
        ("heat", "package0.thermal_throttles", lambda t: min(max(t - 3.9, 0), 3)),
        ("swap", "system.memory_stall_pct", lambda t: 20 if 4 <= t < 7 else 0),
        ("memory", "system.mem_contention_pct", lambda t: 60 if 4 <= t < 7 else 5),
        ("hog", "system.mem_neighbour_pct", lambda t: 8 if 4 <= t < 7 else 0),
        ("core", "system.core_contention_pct", lambda t: 90 if 4 <= t < 7 else 10),
    ],
)
def test_disturbed_stretches(tmp_path, cause, name, meter):
    recording = summary(record(tmp_path / "run.csv", STEADY | {name: meter}, ticks(10)))
    expected = {"cause": cause, "from_s": approx(4, abs=0.2), "to_s": approx(7, abs=0.2)}
    assert recording["disturbed"] == [expected]


def test_an_idle_clock_disturbs_nobody(tmp_path):
    meters = {"system.busy_pct": lambda t: 1, "system.clock_mhz": lambda t: 3000 - 200 * t}
    assert summary(record(tmp_path / "run.csv", meters, ticks(10)))["disturbed"] == []


def test_a_name_cannot_end_the_data(tmp_path):
    name = "</script><!--<script>"
    path = record(tmp_path / "run.csv", {name: lambda t: 1}, ticks(1), command=name)
    (recording,) = page_data(path)["recordings"]
    assert [*recording["meters"], recording["command"]] == [name, name]


def test_page_names_no_directory_and_has_the_notice(public):
    path = record(public / "run.csv", STEADY, ticks(1))
    prony("view", path, "-o", public / "page.html", binary=public / "prony", **as_nobody())
    page = (public / "page.html").read_text()
    assert str(public) not in page and "Dan Vanderkam" in page


def test_failure_loses_nothing(tmp_path):
    path, page = record(tmp_path / "run.csv", STEADY, ticks(1)), tmp_path / "page.html"
    page.write_text("earlier")
    assert "missing.csv" in prony("view", path, "missing.csv", "-o", page, status=1).stderr
    assert page.read_text() == "earlier"
    assert "overwrite" in prony("view", "-o", path, GOLDEN, status=2).stderr
    assert "/dev/full" in prony("view", path, "-o", "/dev/full", status=1).stderr
    assert "name a recording" in prony("view", status=2).stderr
    assert "limit of 64" in prony("view", *[GOLDEN] * 65, status=1).stderr


@pytest.mark.parametrize("ending", ["zst", "gz", "xz", "bz2"])
def test_a_compressed_recording_is_not_overwritten(tmp_path, ending):
    path = tmp_path / f"run.csv.{ending}"
    path.write_text("earlier")
    assert "overwrite" in prony("view", "-o", path, GOLDEN, status=2).stderr
    assert path.read_text() == "earlier"


def test_damaged_files_give_a_result_or_a_message(tmp_path):
    shuffler, path = random.Random(1), tmp_path / "damaged.csv"
    for _ in range(80):
        damaged = bytearray(GOLDEN.read_bytes())
        for _ in range(4):
            damaged[shuffler.randrange(len(damaged))] = shuffler.choice(b'",;\n\r\0\xffe-9.#')
        path.write_bytes(damaged)
        done = prony("view", "--json", path, status=None)
        assert done.returncode in (0, 1)
        assert path.name in done.stderr if done.returncode else json.loads(done.stdout)
