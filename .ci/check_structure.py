"""Fails if the source breaks the structure that docs/architecture.md describes.

An include may only point down the layers, modules may not include each other in a cycle, and a
struct tag has one definition.
"""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent
PRODUCT = ("include", "src", "tools", "cli", "openmp")

WRITING = {"base", "machine", "board", "source"}
LIBRARY: dict[str, set[str]] = {
    "base": set(),
    "arch": {"base"},
    "machine": {"base", "arch"},
    "board": {"base"},
    "source": {"base", "machine", "board"},
    "sampler": WRITING,
    "client": WRITING | {"sampler"},
    "load": WRITING | {"arch", "client"},
    "region": WRITING | {"arch", "client"},
    "tasks": WRITING | {"arch", "client"},
}

# Each may use those before it. Any other folder of tools/ must be named after a command.
SHARED_TOOLS = [
    "util",
    "output",
    "process",
    "recording",
    "symbols",
    "live",
    "attribution",
    "per_cpu",
    "measure",
    "rank",
    "chart",
    "load_capture",
    "efficiency",
    "load_run",
]

# These choose or inspect sources themselves. Every other command goes through src/client.
MANAGE_SOURCES = {"daemon", "info", "selftest"}

# The preloaded library needs only libc, so it takes single headers.
PRELOADED = {"base"} | {
    f"tasks/{name}.h" for name in "policy pool search sleep work_stealing".split()
}


def allowed_for(path: Path) -> set[str]:
    """Folders and headers, besides the public ones."""
    top, folder = path.parts[0], path.stem if path.parts[0] == "cli" else path.parts[1]
    if top == "src":
        return LIBRARY[folder] | {folder}
    if top in ("tools", "cli"):
        shared = SHARED_TOOLS
        below = shared[: shared.index(folder)] if folder in shared else shared
        hidden = {"arch"} if folder in MANAGE_SOURCES else {"arch", "sampler"}
        preloaded = {"openmp"} if folder == "throttle" else set()
        return set(LIBRARY) - hidden | set(below) | {folder} | preloaded
    return PRELOADED if top == "openmp" else set()


def sources(*tops: str) -> dict[Path, str]:
    paths = sorted(path for top in tops for path in ROOT.glob(f"{top}/**/*.[ch]"))
    return {path.relative_to(ROOT): path.read_text() for path in paths}


def includes(text: str) -> list[str]:
    return re.findall(r'^#include "(.*)"', text, re.MULTILINE)


def layer_faults() -> Iterator[str]:
    for folder in sorted(ROOT.glob("tools/*/")):
        if folder.is_dir() and folder.name not in SHARED_TOOLS:
            if not (ROOT / "cli" / f"{folder.name}.c").exists():
                yield f"tools/{folder.name} is neither a shared folder nor a command's"
    for path, text in sources(*PRODUCT, "bindings", "examples").items():
        allowed = allowed_for(path) | {"prony"}
        for header in includes(text):
            if "/" in header and not {header, header.split("/")[0]} & allowed:
                yield f"{path} may not include {header}"


def cycle_faults() -> Iterator[str]:
    """A module is a header and the C file of its name."""
    files = sources(*PRODUCT)
    uses: dict[Path, set[Path]] = defaultdict(set)
    for path, text in files.items():
        for header in includes(text):
            places = (path.parent / header, Path("src", header), Path("tools", header))
            found = {place.with_suffix("") for place in places if place in files}
            uses[path.with_suffix("")] |= found - {path.with_suffix("")}
    while True:
        try:
            return TopologicalSorter(uses).prepare()
        except CycleError as error:
            cycle = error.args[1]
            yield "include cycle: " + " <- ".join(map(str, cycle))
            uses[cycle[1]].discard(cycle[0])


def tag_faults() -> Iterator[str]:
    homes = defaultdict(list)
    for path, text in sources(*PRODUCT).items():
        for tag in set(re.findall(r"\b(?:struct|union|enum) (\w+) \{", text)):
            homes[tag].append(str(path))
    for tag, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield f"the tag '{tag}' has several meanings: {', '.join(paths)}"


def main() -> int:
    faults = [*layer_faults(), *cycle_faults(), *tag_faults()]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
