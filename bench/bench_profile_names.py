"""prony profile: its names against perf's in six languages and the kernel, and OpenMP's waiting"""

import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import PRONY, ROOT, Unavailable, Word, judge, median, need, note, output_of, words
from profile_workloads import WORKLOADS

ROUNDS = int(os.environ.get("ROUNDS", 6))
UNNAMED = "[unnamed]"
WAIT = "[OpenMP wait]"

Shares = dict[str, float]


def folded(scratch: Path, *argv: Word) -> tuple[list[tuple[list[str], int]], str]:
    """The sampled stacks with their weights, and the command's output."""
    command = words([PRONY, "profile", "-o", "p.folded", *argv])
    done = subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True)
    lines = (line.rsplit(" ", 1) for line in (scratch / "p.folded").read_text().splitlines())
    stacks = [(stack.split(";"), int(weight)) for stack, weight in lines]
    return [each for each in stacks if not each[0][-1].endswith("not sampled]")], done.stdout


def comparable(name: str) -> str:
    """The tools choose differently among libc's aliases, and only perf keeps clones apart."""
    if name.startswith(("[", "0x")) or re.fullmatch("0+", name):
        return UNNAMED
    name = re.sub(r" \[clone .*|\.(isra|part|constprop|lto_priv|llvm|cold)\b.*|@.*", "", name)
    return re.sub(r"^(__GI_)?_*(libc_)?", "", name).replace(";", ":")


def shares_of(weights: list[tuple[str, int]]) -> Shares:
    sums: Counter[str] = Counter()
    for name, weight in weights:
        sums[comparable(name)] += weight
    return {name: 100 * weight / sums.total() for name, weight in sums.items()}


def both_profiles(scratch: Path, command: list[Word]) -> tuple[Shares, Shares]:
    """They sample the same run, at rates that do not keep step. c++filt demangles for perf."""
    data = scratch / "perf.data"
    record = "perf record -q --no-buildid-cache --no-bpf-event -e cpu-clock -F 2503".split()
    stacks, _ = folded(scratch, "--no-inline", "-F", 2999, "--", *record, "-o", data, *command)
    ours = [
        (stack[-1], weight) for stack, weight in stacks if stack[0] not in ("perf", "perf-exec")
    ]

    options = "--stdio -q --no-demangle --fields sample,sym --sort sym".split()
    report = output_of("perf", "report", *options, "-i", data)
    report = subprocess.check_output(["c++filt", "--no-verbose"], input=report, text=True)
    rows = re.findall(r"^ *(\d+) +\[.\] (.*?) *$", report, re.MULTILINE)
    return shares_of(ours), shares_of([(name, int(samples)) for samples, name in rows])


def top_five(shares: Shares) -> list[str]:
    return sorted(shares.keys() - {UNNAMED}, key=lambda name: -shares[name])[:5]


def agreement(name: str, scratch: Path, command: list[Word]) -> None:
    gaps, unnamed = [], []
    for _ in range(ROUNDS):
        ours, theirs = both_profiles(scratch, command)
        tops = top_five(ours) + top_five(theirs)
        gaps.append(max(abs(ours.get(top, 0) - theirs.get(top, 0)) for top in tops))
        unnamed.append(ours.get(UNNAMED, 0) - theirs.get(UNNAMED, 0))
    judge(f"{name}: points from perf in the top five, at most", median(gaps), at_most=3)
    judge(f"{name}: % of samples unnamed, beyond perf's", median(unnamed), at_most=5)
    for top in top_five(theirs):
        note(f"{ours.get(top, 0):5.1f} against {theirs[top]:5.1f}  {top[:70]}")


def openmp(scratch: Path, compiler: str, kind: str, unit_s: float) -> None:
    """The truth is the program's own count of the waiting in one region: about a third."""
    under_main, errors, truths = [], [], []
    for _ in range(ROUNDS):
        spin = "env", "OMP_WAIT_POLICY=active", "OMP_PROC_BIND=true"
        stacks, output = folded(scratch, *spin, f"./{compiler}", kind, unit_s, round(0.2 / unit_s))
        total = sum(weight for _, weight in stacks)
        truths.append(100 * float(output.split()[1]))
        under_main.append(100 * sum(weight for stack, weight in stacks if "main" in stack) / total)
        waits = sum(weight for stack, weight in stacks if WAIT in stack and "unbalanced" in stack)
        errors.append(100 * waits / total - truths[-1])
    title = f"{compiler} -fopenmp, {kind}, units of {unit_s * 1e3:g} ms"
    judge(f"{title}: % under main", median(under_main), at_least=95)
    judge(f"{title}: points from the true wait", median(errors), at_least=-3, at_most=3)
    note(f"the true wait was {median(truths)}%")


def run() -> None:
    if os.geteuid() != 0:
        raise Unavailable("sampling the kernel needs root")
    need("clang", "libomp-dev")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for workload in WORKLOADS:
            try:
                agreement(workload.__name__, scratch, workload(scratch))
            except Unavailable as lack:
                note(f"skipped {workload.__name__}: {lack}")
        for compiler in "gcc", "clang":
            source = ROOT / "tests/profiled/waiting.c"
            output_of(
                compiler, "-O2", "-fopenmp", f"-I{ROOT}/src", source, "-o", scratch / compiler
            )
            openmp(scratch, compiler, "uneven", 0.02)
            openmp(scratch, compiler, "mixed", 0.0002)
