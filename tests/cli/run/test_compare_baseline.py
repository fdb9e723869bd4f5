"""prony compare --save and --baseline: the gate, and the file."""

import json
import re
from statistics import geometric_mean, median

import pytest
from corrupt_json import corrupted
from support import ROOT, program, prony, prony_json

GOLDEN = ROOT / "tests/golden/baseline-v1.json"


def spin(seconds):
    return f"{program('workload')} spin {seconds}"


def against(path, *argv, **options):
    return prony("compare", "-w", 0, "-r", 2, "--baseline", path, *argv, **options)


def test_the_exit_status_tells_a_regression(tmp_path):
    saved = tmp_path / "saved.json"
    common = "compare", "-w", 0, "-r", 8, "--by", "cpu"
    prony(*common, "--save", saved, spin(0.02))
    before = saved.read_bytes()

    gate = *common, "--baseline", saved
    assert "#1 has improved" in prony(*gate, "true").stdout
    assert "#1 has not regressed" in prony(*gate, "--tolerance", "50%", spin(0.02)).stdout
    done = prony(*gate, "--save", saved, "--json", spin(0.06), status=1)
    (entry,) = json.loads(done.stdout)["commands"]
    assert entry["regressed"]
    ratio = entry["to_baseline"]["ratios"]["cmd.cpu_s"]["value"]
    now, then = (one["samples"]["cmd.cpu_s"] for one in (entry, json.loads(before)["commands"][0]))
    assert ratio == pytest.approx(geometric_mean(now) / geometric_mean(then))
    assert "not saved, because of the regression" in done.stderr and saved.read_bytes() == before


def test_saving_replaces_the_file_but_keeps_its_link_and_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    report = prony_json("compare", "-r", 2, "--save", link, "true")
    assert json.loads(real.read_text()) == report and real.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_a_bad_destination_is_found_before_the_runs(tmp_path):
    for path in tmp_path / "no/such", tmp_path:
        done = prony("compare", "--save", path, f"touch {tmp_path}/ran", status=1)
        assert f"cannot write {path}" in done.stderr and not (tmp_path / "ran").exists()


def assert_reads_as_golden(path, **options):
    """The golden runs are of `true`, on a machine where it took about 100 s."""
    report = json.loads(against(path, "--json", "true", **options).stdout)
    (entry,) = report["commands"]
    now_s = (entry["samples"]["cmd.wall_s"][0] * entry["samples"]["cmd.wall_s"][1]) ** 0.5
    ratio = entry["to_baseline"]["ratios"]["cmd.wall_s"]["value"]
    assert now_s / ratio == pytest.approx((99 * 100 * 101) ** (1 / 3))
    assert "another kind of machine: 64 CPUs, Golden Processor" in " ".join(report["warnings"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_golden_file_reads_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "b").write_text(GOLDEN.read_text(), encoding=encoding, newline=newline)
    assert_reads_as_golden(tmp_path / "b")


def test_a_pipe_with_keys_of_a_later_prony():
    document = {"later": [1], **json.loads(GOLDEN.read_text())}
    assert_reads_as_golden("/dev/stdin", input=json.dumps(document, sort_keys=True))


def test_todays_file_has_all_that_the_golden_one_has():
    def keys(document):
        entry = document["commands"][0]
        return {*document, *entry, *entry["meters"]["cmd.wall_s"]} - {"to_reference"}

    today = prony_json("compare", "-r", 2, "true", "true")
    assert keys(json.loads(GOLDEN.read_text())) <= keys(today) and today["version"] == 1


def test_a_gate_that_cannot_tell_does_not_pass():
    assert "has no runs of 'sleep 0'" in against(GOLDEN, "sleep 0", status=1).stderr
    assert "cannot compare the energy" in against(GOLDEN, "--by", "energy", "true", status=1).stderr


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ('"version": 1', '"version": 2', '"version" is 2'),
        ("prony-compare", "prony-rank", "is not a baseline"),
        ('"runs": 3', '"runs": 4', "has 3 values for 4 runs"),
        ('"runs": 3', '"runs": 1e9', '"commands[0].runs" must be from 2'),
        ('"runs": 3', '"runs": "3"', '"commands[0].runs" must be a whole number'),
        ('"samples"', '"simples"', '"commands[0].samples.cmd.wall_s" is missing'),
        ("[99,", "[-99,", '"commands[0].samples.cmd.wall_s[0]" must be a number'),
        ('"measured"', '"guessed"', "must be measured, probed or estimated"),
        ('"cpus"', '<<<<<<< HEAD\n"cpus"', "not valid JSON: line"),
    ],
)
def test_damage_is_named_before_any_run(tmp_path, old, new, complaint):
    (tmp_path / "b").write_text(GOLDEN.read_text().replace(old, new))
    done = against(tmp_path / "b", "--prepare", f"touch {tmp_path}/ran", "true", status=1)
    assert complaint in done.stderr and str(tmp_path / "b") in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "path, complaint",
    [("/dev/null", "is empty"), ("/dev/zero", "limit of 64 MiB"), ("/", "Is a directory")],
)
def test_what_is_no_baseline(path, complaint):
    assert complaint in against(path, "true", status=1).stderr


def test_mangled_files_never_crash_it(tmp_path):
    for data in corrupted(GOLDEN, 80):
        (tmp_path / "b").write_bytes(data)
        done = against(tmp_path / "b", "true", status=None)
        assert done.returncode in (0, 1) and "\033" not in done.stdout + done.stderr


def test_a_baseline_without_readings_cannot_be_adjusted(tmp_path):
    done = against(GOLDEN, "--by", "adjusted", "-p", "touch ran", "true", cwd=tmp_path, status=1)
    assert "has no probe readings" in done.stderr and not (tmp_path / "ran").exists()


def test_only_adjusted_time_allows_for_a_machine_that_was_quieter(tmp_path):
    saved = tmp_path / "saved.json"
    common = "compare", "-w", 0, "-r", 20, spin(0.03)
    document = prony_json(*common)
    entry = document["commands"][0]
    # As if CPU time had followed a clock that was about twice as fast, and unsteady.
    for values in entry["samples"]["cmd.cpu_s"], entry["covariates"]["clock"]:
        usual = median(filter(None, values))
        values[:] = [usual * (0.4, 0.6)[run % 2] for run in range(len(values))]
    saved.write_text(json.dumps(document))

    gate = *common, "--baseline", saved, "--tolerance", "50%"
    prony(*gate, "--by", "cpu", status=1)
    report = prony(*gate, "--by", "adjusted").stdout
    assert re.search(r"\n +cpu +\d.*\n +adjusted +~\d", report)

    saved.write_text(json.dumps({**document, "model_name": "another"}))
    report = " ".join(prony(*gate, "--by", "adjusted", status=1).stdout.split())
    assert "is that of the raw CPU time, since readings from different processors" in report
