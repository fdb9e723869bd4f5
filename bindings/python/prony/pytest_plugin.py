"""With --prony-energy, pytest lists the tests that used the most energy."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Generator

import pytest

import prony

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

# No probes, which would cost more than a short test does.
METERS = ("cmd.cpu_s", "system.*_j", "system.busy_s")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("prony")
    group.addoption(
        "--prony-energy", action="store_true", help="list the tests that used the most energy"
    )
    group.addoption(
        "--prony-top", type=int, default=10, metavar="N", help="how many to list; 0 for all"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("prony_energy"):
        try:
            with prony.measure(*METERS):
                pass
        except prony.Error as error:
            raise pytest.UsageError(f"--prony-energy: {error}") from None
        config.pluginmanager.register(EnergyReport(config.getoption("prony_top")))


def _total(readings: list[prony.Reading]) -> prony.Reading:
    first = readings[0]
    total = prony.Reading(sum(map(float, readings)), first.unit, first.source, first.quality)
    total.low = sum(one.value if one.low is None else one.low for one in readings)
    total.high = sum(one.value if one.high is None else one.high for one in readings)
    return total


class EnergyReport:
    """Results travel in each test's report, so that they also arrive from other processes."""

    def __init__(self, top: int) -> None:
        self.top = top
        self.measured: dict[str, Any] | None = None
        self.tests: list[tuple[prony.Reading, float, str]] = []
        self.unmeasured = 0

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        """A failure to measure, which a fixture can cause, fails no test."""
        measurement = prony.measure(*METERS)
        with ExitStack() as stack:
            try:
                stack.enter_context(measurement)
            except prony.Error:
                pass
            yield
        energy, cpu = measurement.energy, measurement.meters.get("cmd.cpu_s")
        if energy and cpu:
            fields = {name: getattr(energy, name) for name in energy.__slots__}
            self.measured = {"energy": fields, "cpu_s": cpu.value}

    @pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        outcome = yield
        outcome.get_result().prony, self.measured = self.measured, None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if measured := getattr(report, "prony", None):
            self.tests.append(
                (prony.Reading(**measured["energy"]), measured["cpu_s"], report.nodeid)
            )
        elif report.when == "call":
            self.unmeasured += 1

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self.unmeasured:
            terminalreporter.write_line(f"prony: no energy for {self.unmeasured} of the tests")
        if not self.tests:
            return
        ranked = sorted(self.tests, key=lambda test: -test[0].value)
        shown = ranked[: self.top] if self.top > 0 else ranked
        width = max(len(str(energy)) for energy, _, _ in shown)
        terminalreporter.write_sep("=", "tests that used the most energy")
        for energy, cpu_s, name in shown:
            terminalreporter.write_line(f"{str(energy):{width}}  {cpu_s:7.3f} s CPU  {name}")
        total = _total([energy for energy, _, _ in ranked])
        terminalreporter.write_line(f"{total} in all {len(ranked)} tests; source: {total.source}")
