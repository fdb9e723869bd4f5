"""A profile in JSON, and a later one against it."""

import json

import pytest
from profiles import PHASES, function, profile_json
from support import ROOT, prony

GOLDEN = ROOT / "tests/golden/profile-v1.json"


def test_json_goes_to_the_file(tmp_path):
    done = prony("profile", "--json", "-o", tmp_path / "p", "sh", "-c", "exit 3", status=3)
    report = json.loads((tmp_path / "p").read_text())
    assert (report["format"], report["exit_code"], done.stderr) == ("prony-profile", 3, "")


def test_the_function_that_slowed_comes_first(tmp_path):
    quiet = tmp_path / "quiet.json"
    prony("profile", "-o", quiet, PHASES, "first", 0.5, "clock", 0.05)
    argv = "--baseline", quiet, PHASES, "first", 0.5, "clock", 0.45
    report = profile_json(*argv)
    own = function(report, "churn")
    assert max(report["functions"], key=lambda entry: entry["self"]["cpu_s"]) == own
    assert report["functions"][0] != own
    assert (
        own["baseline_cpu_s"] == function(json.loads(quiet.read_text()), "churn")["self"]["cpu_s"]
    )


def test_version_1_opens_whole():
    report = profile_json("--baseline", GOLDEN, PHASES, "first", 0.1)
    assert function(report, "churn")["baseline_cpu_s"] == 2.5
    text = prony("profile", "--baseline", GOLDEN, PHASES, "first", 0.1).stderr
    assert "by time added" in text and "2.50 s" in text


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"version": 1', '"version": 2', "the latest that this prony reads is 1"),
        ('"prony-profile"', '"prony-compare"', "is not a profile in JSON"),
        ('"self"', '"own"', '"functions[].self" is missing'),
    ],
)
def test_a_bad_baseline_is_refused_before_the_run(tmp_path, old, new, cause):
    (tmp_path / "b").write_text(GOLDEN.read_text().replace(old, new))
    done = prony("profile", "--baseline", "b", "touch", "ran", cwd=tmp_path, status=1)
    assert cause in done.stderr and not (tmp_path / "ran").exists()
