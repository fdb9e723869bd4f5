"""Fails if the product defines a global symbol that none of its other files uses.

Such a symbol is dead, or should be static. Those that only tests or benchmarks call are allowed,
if their own file uses them too. The argument is a finished build directory.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRODUCT = ("src", "tools", "cli", "openmp")


def symbols(build: Path, files: list[str], *options: str) -> list[tuple[str, str]]:
    """(file, symbol), as nm lists them."""
    command = ["nm", "--portability", "--print-file-name", *options, *files]
    listing = subprocess.run(command, cwd=build, check=True, capture_output=True, text=True).stdout
    return re.findall(r"^(\S+): (\w+)", listing, re.MULTILINE)


def built_objects(build: Path) -> list[str]:
    """Of today's sources alone: a removed file leaves its object behind."""
    paths = [
        Path(entry["directory"], re.findall(r" -o (\S+)", entry["command"])[0]).resolve()
        for entry in json.loads((build / "compile_commands.json").read_text())
    ]
    return [str(path.relative_to(build.resolve())) for path in paths if path.exists()]


def main(build: Path) -> int:
    objects = built_objects(build)
    product = [name for name in objects if name.startswith(PRODUCT)]
    libraries = [path.name for path in build.glob("*.so")]
    uses = symbols(build, objects, "--undefined-only")
    tested = {symbol for _, symbol in uses}
    used = {"main"} | {symbol for name, symbol in uses if name.startswith(PRODUCT)}
    used |= {symbol for _, symbol in symbols(build, libraries, "--dynamic", "--defined-only")}

    faults = 0
    for name, symbol in symbols(build, product, "--defined-only", "--extern-only"):
        if symbol in used:
            continue
        source = re.sub(r"CMakeFiles/[^/]+/|\.o$", "", name).replace("__", "..")
        is_dead = len(re.findall(rf"\b{symbol}\b", (ROOT / source).read_text())) == 1
        if is_dead or symbol not in tested:
            print(f"{source}: {symbol} {'is dead' if is_dead else 'can be static'}")
            faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
