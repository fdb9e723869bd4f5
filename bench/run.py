"""Runs the benchmarks: every bench_NAME.py here has a docstring and a run()."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import Unavailable, note


def main(chosen: list[str]) -> int:
    names = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    listing = chosen == ["--list"]
    if not listing and not set(chosen) <= set(names):
        print(f"bench: choose among: {' '.join(names)}", file=sys.stderr)
        return 2

    with tempfile.TemporaryDirectory() as board:
        os.environ["PRONY_BOARD"] = board
        for name in names if listing or not chosen else chosen:
            module = importlib.import_module(f"bench_{name}")
            print(f"{name}: {module.__doc__}", flush=True)
            try:
                if not listing:
                    module.run()
            except Unavailable as lack:
                note(f"skipped: {lack}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
