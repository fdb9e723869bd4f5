"""OpenMP's workers and their waiting, against the program's own count of its waiting."""

import shutil

import pytest
from profiles import needs_sampling, read_folded, through
from pytest import approx
from support import ROOT, prony, run

pytestmark = needs_sampling

WAIT = "[OpenMP wait]"
SPIN = {"OMP_WAIT_POLICY": "active", "KMP_USE_YIELD": "0"}


@pytest.fixture(scope="module", params=["gcc", pytest.param("clang", marks=pytest.mark.heavy)])
def waiting(request, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    path = tmp_path_factory.mktemp("openmp") / "waiting"
    source = ROOT / "tests/profiled/waiting.c"
    run(request.param, "-O2", "-g", "-fopenmp", f"-I{ROOT}/src", source, "-o", path)
    return path


def sampled(tmp_path, *argv):
    """The stacks, the true share of waiting, and the text of the report."""
    done = prony("profile", "-o", tmp_path / "p.folded", *argv, env=SPIN)
    return read_folded(tmp_path / "p.folded"), float(done.stdout.split()[0]), done.stderr


def test_workers_are_under_main_and_waiting_is_charged_to_its_region(waiting, tmp_path):
    stacks, truth, text = sampled(tmp_path, waiting, "uneven", 0.02, 6)
    total = stacks.total()
    unsampled = sum(weight for stack, weight in stacks.items() if "not sampled" in stack[-1])
    assert through(stacks, "main", "unbalanced") > 0.95 * (total - unsampled)
    assert through(stacks, "main", "unbalanced", "work") / total == approx(1 - truth, abs=0.1)
    assert through(stacks, "main", "unbalanced", WAIT) + unsampled == approx(
        truth * total, abs=0.1 * total
    )
    assert "unbalanced" in text.split("OpenMP waiting, by region")[1].splitlines()[1]


def test_idle_workers_are_charged_to_the_serial_code(waiting, tmp_path):
    """A busy machine adds waiting in the region, but none in the serial code goes away."""
    stacks, _, _ = sampled(tmp_path, waiting, "serial", 0.05, 2)
    assert through(stacks, "main", "balanced", "work") == approx(0.2, rel=0.35)
    assert through(stacks, "main", "alone", WAIT) > 0


def test_a_split_by_thread_keeps_the_callers(waiting, tmp_path):
    stacks, _, _ = sampled(tmp_path, "--threads", waiting, "uneven", 0.02, 2)
    working = {stack[1] for stack in stacks if "main" in stack and "work" in stack}
    assert len(working) == 2 and all("(thread " in name for name in working)
