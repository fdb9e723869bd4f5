"""Runs real programs under prony compare and hyperfine, and stores the reports for later analysis.

    python3 bench/compare_runs.py DIRECTORY   adds one batch to DIRECTORY
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import PRONY, Word, words
from noise_runs import real_programs, write_inputs

RUNS, PEER_RUNS, TRAP_RUNS = 15, 5, 10

# The share of its usual input with which a program takes about 0.2 s, and the factor on that input
# which adds 15% to its CPU time.
SIZES = {
    "xz": (0.75, 1.13),
    "sort": (0.8, 1.135),
    "gcc": (0.3, 1.2),
    "python": (0.5, 1.18),
    "sqlite3": (0.6, 1.145),
    "zstd -T2": (0.8, 1.15),
}

LOOKUPS = (
    'perl -e \'$s = "x" x (1 << 24); $n += vec($s, $_ * 2654435761 % (1 << {}), 8)'
    " for 1 .. 200000'"
)
COUNTERS = (
    "perl -Mthreads -Mthreads::shared -e 'share $n; $_->join for"
    " map {{ async {{ $n++ for 1 .. 300000 / {0} }} }} 1 .. {0}'"
)

# The second of each pair does the same job, but is slower because of the load that it causes.
TRAPS = {
    "more cache": [LOOKUPS.format(12), LOOKUPS.format(24)],
    "more threads": [COUNTERS.format(1), COUNTERS.format(2)],
}


def scaled(name: str, share: float, inputs: Path) -> str:
    """The program with that share of its input, which is a file or a count in its script."""
    folder = inputs / f"{share:.4f}"
    folder.mkdir(exist_ok=True)
    argv = real_programs(folder)[name]
    for path in (word for word in argv if isinstance(word, Path)):
        lines = (inputs / path.name).read_text().splitlines(keepends=True)
        path.write_text("".join(lines[: round(share * len(lines))]))
    count = re.compile(r"(?<=i < )\d+|(?<=range\()\d+")
    script = (count.sub(lambda n: str(round(share * int(n[0]))), word) for word in words(argv))
    return shlex.join(script)


def compare(report: Path, runs: int, *commands: str) -> None:
    argv: list[Word] = [PRONY, "compare", "-N", "-w", 1, "-r", runs, "--json", "-o", report]
    subprocess.run(words([*argv, "--by", "adjusted", *commands]), check=True)


def hyperfine(report: Path, *commands: str) -> None:
    argv: list[Word] = ["hyperfine", "-N", "-w", 1, "-r", PEER_RUNS, "--export-json", report]
    subprocess.run(words([*argv, *commands]), check=True, capture_output=True)


def add_batch(directory: Path) -> None:
    """Each program's report has it, and then its version with 15% more work."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(inputs := Path(name))
        (batch := directory / "incomplete").mkdir(exist_ok=True)
        for program, (share, growth) in SIZES.items():
            plain, slower = scaled(program, share, inputs), scaled(program, share * growth, inputs)
            compare(batch / f"{program}.json", RUNS, plain, slower)
            hyperfine(batch / f"{program}.hyperfine", plain, slower)
        for trap, commands in TRAPS.items():
            compare(batch / f"{trap}.json", TRAP_RUNS, *commands)
        os.rename(batch, directory / str(int(time.time())))


if __name__ == "__main__":
    add_batch(Path(sys.argv[1]))
