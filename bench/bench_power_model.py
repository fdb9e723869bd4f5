"""the errors of the built-in and of fitted power models, on held-out measurements"""

import tempfile
from pathlib import Path
from typing import Optional

import power_data
from harness import PRONY, ROOT, Estimate, Unavailable, judge, note
from power_derive import Derivation
from power_trials import CLOCK, COUNTERS, PACKAGES, WALL, Report, Trials, mean_of, pooled

DATA = ROOT.parent / "shared" / "data" / "power"


def judge_exact(
    name: str, value: float, at_most: Optional[float] = None, at_least: Optional[float] = None
) -> None:
    """The data are fixed, so a figure is the same in every run."""
    judge(name, Estimate(value, value, value), at_most, at_least)


def show(name: str, report: Report) -> None:
    shown = (f"{key} {value:.1f}" for key, value in report.items() if key.endswith("_pct"))
    note(f"{name}: {', '.join(shown)}")


def run_default(trials: Trials) -> None:
    metered = trials.default_held_out(power_data.wall_metered(DATA), WALL)
    for name, report in metered.items():
        show(name, report)
    reports = list(metered.values())
    judge_exact("built-in, mean error %", mean_of(reports, "mean_error_pct"), at_most=35)
    judge_exact("built-in, % in range", mean_of(reports, "in_range_pct"), at_least=90)
    ec2 = list(trials.default_held_out(power_data.ec2_metal(DATA), PACKAGES).values())
    judge_exact("EC2, % below the top", 100 - pooled(ec2, "above_range_pct"), at_least=95)
    show("SPECpower", trials.default_on_specpower())


def run_unnamed(trials: Trials) -> None:
    derivation = Derivation.from_data(DATA)
    for title, servers in ("metered", derivation.metered), ("EC2", derivation.inferred):
        reports = trials.default_held_out(servers, WALL, named=False)
        for name, report in reports.items():
            show(f"{name}, name hidden", report)
        keys = "mean_error_pct", "in_range_pct"
        show(f"{title}, name hidden", {key: mean_of(list(reports.values()), key) for key in keys})


def run_fitted(trials: Trials) -> None:
    for title, inputs in ("busy time", ()), ("counters", COUNTERS):
        servers = power_data.cloudsuite(DATA)
        reports = [trials.fitted_held_out(server, WALL, inputs) for server in servers]
        for server, report in zip(servers, reports):
            show(f"{server.name}, {title}", report)
        judge_exact(f"CloudSuite, {title}, error %", mean_of(reports, "mean_error_pct"), at_most=7)

    nx12 = power_data.nx12(DATA, "package_w", "dram_w")
    show("nx12, busy time", trials.fitted_held_out(nx12, PACKAGES, ()))
    for title, columns, target in ("clock", CLOCK, 11), ("counters", CLOCK + COUNTERS, 7):
        report = trials.fitted_held_out(nx12, PACKAGES, columns)
        show(f"nx12, {title}", report)
        judge_exact(f"nx12, {title}, error %", report["mean_error_pct"], at_most=target)


def run() -> None:
    if not DATA.is_dir():
        raise Unavailable(f"the measurements that docs/model.md lists are not in {DATA}")
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(PRONY, DATA, Path(scratch))
        run_default(trials)
        run_unnamed(trials)
        run_fitted(trials)
