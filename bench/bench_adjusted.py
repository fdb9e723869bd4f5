"""how much noise prony compare --by adjusted removes from real programs (it takes over an hour)

Set PRONY_BENCH_RUNS to a directory of batches from compare_runs.py to judge those at once."""

import json
import math
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Iterator

from compare_runs import SIZES, TRAPS, add_batch, scaled
from harness import PRONY, Estimate, judge, median, need, note, output_of, program, rate
from noise_runs import write_inputs

BATCHES, PAUSE_S = 18, 150
BASELINE_AGE_S = 20 * 60
NOISY = 0.06
TOLERATED = 1.05
RAW, ADJUSTED = "cmd.cpu_s", "cmd.adjusted_cpu_estimate_s"
PLAIN, SLOWER = 0, 1

Entry = dict[str, Any]


def within(report: Path) -> list[Entry]:
    return list(json.loads(output_of(program("reanalyse"), report, report))["commands"])


def against(baseline: Path, report: Path, index: int) -> Entry:
    document = json.loads(output_of(program("reanalyse"), baseline, report, index))
    return dict(document["commands"][0]["to_baseline"]["ratios"])


def spread(entry: Entry, meter: str) -> float:
    return statistics.stdev(map(math.log, entry["samples"][meter]))


def per_hundred(hits: list[bool]) -> Estimate:
    count = rate(sum(hits), len(hits))
    return Estimate(*(100 * end / len(hits) for end in (count.value, count.low, count.high)))


def judge_spread(batches: list[Path]) -> None:
    shares, widths = {}, []
    for name in SIZES:
        reports = [within(batch / f"{name}.json") for batch in batches]
        pairs = [(spread(one, RAW), spread(one, ADJUSTED)) for each in reports for one in each]
        noisy = [(raw, adjusted) for raw, adjusted in pairs if raw >= NOISY]
        ratios = [each[SLOWER].get("to_reference", {}).get("ratios") for each in reports]
        ratios = [ratio for ratio in ratios if ratio]
        widths += [
            math.log(ratio[ADJUSTED]["high"] / ratio[ADJUSTED]["low"])
            / math.log(ratio[RAW]["high"] / ratio[RAW]["low"])
            for ratio in ratios
        ]
        if noisy:
            shares[name] = median([adjusted / raw for raw, adjusted in noisy])
            note(
                f"{name}: {len(noisy)} of {len(pairs)} series vary by 6% or more, typically by"
                f" {statistics.median(raw for raw, _ in noisy):.1%}; adjusted / raw {shares[name]};"
                f" slower version: {statistics.median(r[RAW]['value'] for r in ratios):.3f}"
            )
    if not shares:
        return note("the machine was calm throughout, so the spreads tell nothing")
    typical = median([share.value for share in shares.values()])
    judge("adjusted spread / raw, median over the programs", typical, at_most=0.4)
    judge("the same for the worst", max(shares.values(), key=lambda one: one.value), at_most=1.05)
    note(f"width of the adjusted interval / raw: {median(widths)}")


def old_and_new(batches: list[Path]) -> Iterator[tuple[Path, Path]]:
    for old in batches:
        for new in batches:
            if int(new.name) - int(old.name) >= BASELINE_AGE_S:
                yield old, new


def hyperfine_regressed(baseline: Path, report: Path, index: int) -> bool:
    """It has no test, so this is what a script would do with its means."""
    old, new = (
        json.loads(path.with_suffix(".hyperfine").read_text())["results"]
        for path in (baseline, report)
    )
    return bool(new[index]["mean"] > TOLERATED * old[PLAIN]["mean"])


def judge_baselines(batches: list[Path]) -> None:
    """The trials share their batches, so the intervals are narrower than they should be."""
    trials = [(old / name, new / name) for old, new in old_and_new(batches) for name in SIZES]
    if not trials:
        return note("no two batches are 20 minutes apart")
    for index, title, target in (
        (PLAIN, "false regressions, of 100", {"at_most": 5}),
        (SLOWER, "15% regressions found, of 100", {"at_least": 85}),
    ):
        ours = [
            against(old.with_suffix(".json"), new.with_suffix(".json"), index)
            for old, new in trials
        ]
        theirs = [hyperfine_regressed(old, new, index) for old, new in trials]
        found = {key: [one[key]["low"] > TOLERATED for one in ours] for key in (ADJUSTED, RAW)}
        judge(title, per_hundred(found[ADJUSTED]), **target)
        note(
            f"raw CPU time: {per_hundred(found[RAW])}; hyperfine: {per_hundred(theirs)};"
            f" {len(trials)} trials"
        )


def judge_traps(batches: list[Path]) -> None:
    for trap in TRAPS:
        name = f"{trap}.json"
        entries = [within(batch / name)[SLOWER] for batch in batches]
        paired = [entry["to_reference"]["ratios"] for entry in entries if "to_reference" in entry]
        saved = [against(old / name, new / name, SLOWER) for old, new in old_and_new(batches)]
        for how, ratios, trials in ("interleaved", paired, entries), ("baseline", saved, saved):
            if ratios:
                found = sum(ratio[ADJUSTED]["low"] > TOLERATED for ratio in ratios)
                kept = median([r[ADJUSTED]["value"] / r[RAW]["value"] for r in ratios])
                note(f"{trap}, {how}: slower in {found} of {len(trials)}; adjusted / raw {kept}")


def judge_false_winners() -> None:
    """Two trials run at a time, with short runs and one interim look, to be done in minutes."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        write_inputs(Path(folder))
        names = "xz", "sort", "sqlite3"
        commands = [scaled(name, SIZES[name][0] / 15, Path(folder)) for name in names]

        def has_winner(command: str) -> bool:
            argv = "compare", "--by", "adjusted", "--json", "-N", "-w", 1, "-M", 20
            return json.loads(output_of(PRONY, *argv, command, command))["faster"] is not None

        winners = list(pool.map(has_winner, commands * 80))
    judge("a command beats itself, of 100", per_hundred(winners), at_most=3)


def collect(directory: Path) -> None:
    need("hyperfine", "sqlite3", "xz-utils", "zstd")
    for batch in range(BATCHES):
        time.sleep(PAUSE_S if batch else 0)
        add_batch(directory)


def run() -> None:
    with tempfile.TemporaryDirectory() as fresh:
        if not (stored := os.environ.get("PRONY_BENCH_RUNS")):
            collect(Path(fresh))
        batches = sorted(Path(stored or fresh).glob("[0-9]*"))
        judge_spread(batches)
        judge_baselines(batches)
        judge_traps(batches)
    judge_false_winners()
