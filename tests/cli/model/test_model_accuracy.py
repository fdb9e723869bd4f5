"""The power models against measurements of real machines that they were not fitted to."""

import sys

import pytest
from pytest import approx
from support import PRONY, ROOT, SHARED

sys.path.insert(0, str(ROOT / "bench"))
import power_data  # noqa: E402
import power_derive  # noqa: E402
from power_trials import CLOCK, COUNTERS, PACKAGES, WALL, Trials  # noqa: E402
from power_trials import at_least_two_rows, mean_of, pooled  # noqa: E402

DATA = SHARED / "data" / "power"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the power measurements")


@pytest.fixture
def trials(tmp_path):
    return Trials(PRONY, DATA, tmp_path)


def test_the_built_in_tables_are_those_that_the_script_derives():
    for path, text in power_derive.generated_files(DATA).items():
        assert path.read_text() == text


def test_a_derived_models_file_is_the_built_in_model(trials):
    """So the held-out files of the next test differ from it only in what they were fitted to."""
    derivation = power_derive.Derivation.from_data(DATA)
    for server in derivation.metered + derivation.inferred:
        recording = trials.recording(at_least_two_rows(server), WALL)
        built_in = trials.model("check", recording)
        derived = trials.model("check", "--model", trials.model_file(derivation, server), recording)
        for key in "mean_error_pct", "in_range_pct", "power_estimate_w":
            assert built_in[key] == approx(derived[key])


def test_the_built_in_model_on_held_out_machines(trials):
    metered = list(trials.default_held_out(power_data.wall_metered(DATA), WALL).values())
    assert len(metered) == 6 and mean_of(metered, "mean_error_pct") <= 35
    assert min(report["in_range_pct"] for report in metered) >= 90
    ec2 = list(trials.default_held_out(power_data.ec2_metal(DATA), PACKAGES).values())
    assert sum(report["samples"] for report in ec2) == 154 and pooled(ec2, "above_range_pct") <= 5


def test_the_range_holds_when_the_processors_name_is_hidden(trials):
    reports = trials.default_held_out(power_data.wall_metered(DATA), WALL, named=False)
    assert min(report["in_range_pct"] for report in reports.values()) >= 90


@pytest.mark.heavy
def test_fitted_models_on_held_out_workloads(trials):
    cloudsuite = [trials.fitted_held_out(s, WALL, COUNTERS) for s in power_data.cloudsuite(DATA)]
    assert mean_of(cloudsuite, "mean_error_pct") <= 7
    nx12 = power_data.nx12(DATA, "package_w", "dram_w")
    assert trials.fitted_held_out(nx12, PACKAGES, CLOCK)["mean_error_pct"] <= 11
    assert trials.fitted_held_out(nx12, PACKAGES, CLOCK + COUNTERS)["mean_error_pct"] <= 7
