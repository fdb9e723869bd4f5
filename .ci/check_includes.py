"""Fails if an include points up the layers that docs/architecture.md describes."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

LIBRARY: dict[str, set[str]] = {
    "base": set(),
    "arch": {"base"},
    "machine": {"base", "arch"},
    "board": {"base"},
    "source": {"base", "machine", "board"},
    "sampler": {"base", "machine", "board", "source"},
    "load": {"base", "arch", "machine", "board", "source", "sampler"},
    "region": {"base", "arch", "machine", "board", "source", "sampler"},
    "tasks": {"base", "arch", "machine", "board", "source", "sampler"},
}

# Tools that any later one may use; the rest serve one command each.
SHARED_TOOLS = ["common", "report", "record", "run", "watch", "view", "trigger", "profile"]


def allowed_for(top: str, folder: str) -> set[str]:
    if top == "src":
        return LIBRARY[folder] | {folder}
    below = SHARED_TOOLS[: SHARED_TOOLS.index(folder)] if folder in SHARED_TOOLS else SHARED_TOOLS
    return set(LIBRARY) - {"arch"} | set(below) | {folder}


def main() -> int:
    faults = 0
    for path in sorted([*ROOT.glob("src/*/**/*.[ch]"), *ROOT.glob("tools/*/**/*.[ch]")]):
        top, folder = path.relative_to(ROOT).parts[:2]
        for used in re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE):
            if used != "prony" and used not in allowed_for(top, folder):
                print(f"{path.relative_to(ROOT)}: {top}/{folder} may not include {used}/")
                faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
