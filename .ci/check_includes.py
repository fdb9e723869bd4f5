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
SHARED_TOOLS = [
    "common",
    "report",
    "record",
    "run",
    "watch",
    "view",
    "trigger",
    "profile",
    "clone",
    "replay",
]

# The preloaded library needs only libc, so it takes single headers.
PRELOADED = {"base", "tasks/policy.h", "throttle/roster.h"}


def allowed_for(top: str, folder: str) -> set[str]:
    """Folders and headers, besides the public ones."""
    if top == "src":
        return LIBRARY[folder] | {folder}
    if top == "tools":
        shared = SHARED_TOOLS
        below = shared[: shared.index(folder)] if folder in shared else shared
        return set(LIBRARY) - {"arch"} | set(below) | {folder}
    return PRELOADED if top == "openmp" else set()


def main() -> int:
    faults = 0
    for top in ("include", "src", "tools", "openmp", "bindings", "examples"):
        for path in sorted(ROOT.glob(f"{top}/**/*.[ch]")):
            name = path.relative_to(ROOT)
            allowed = allowed_for(top, name.parts[1]) | {"prony"}
            for header, folder in re.findall(r'^#include "(([^/"]+)/.*)"', path.read_text(), re.M):
                if not {header, folder} & allowed:
                    print(f"{name} may not include {header}")
                    faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
