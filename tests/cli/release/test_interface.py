"""What a release offered is still offered. PRONY_RECORD=1 adds what is new to the records."""

import json
import os
import platform
import re
import shutil

import pytest
from support import BUILD, ROOT, SANITIZERS, prony, run

pytestmark = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer changes the library")

GOLDEN = ROOT / "tests/golden"
HEADERS = ROOT / "include/prony"
RECORDS = bool(os.environ.get("PRONY_RECORD"))

# The first start with their size, or are only ever made by the library, and so may grow at their
# end. The second are private, but abidw knows a header by its base name, and load.h has a namesake.
GROWTH = """[suppress_type]
type_kind = struct
name_regexp = ^prony_(.*_options|tasks_statistics|trigger|trigger_setup|load_result)$
has_data_member_inserted_at = end

[suppress_type]
name_regexp = ^(prony_load|load_outcome)$
"""


def describe(library, path):
    public = "--headers-dir", HEADERS, "--drop-private-types", "--exported-interfaces-only"
    unlocated = "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"
    text = run(
        "abidw", *public, *unlocated, "--short-locs", "--type-id-style", "hash", library
    ).stdout
    path.write_text(text)
    return path


@pytest.fixture
def differences(tmp_path):
    if not shutil.which("abidiff") or platform.machine() != "x86_64":
        pytest.skip("needs abigail-tools, on x86-64")
    (tmp_path / "growth").write_text(GROWTH)
    current = describe(BUILD / "libprony.so", tmp_path / "current.abi")

    def against(recorded):
        options = "--no-added-syms", "--suppressions", tmp_path / "growth"
        done = run("abidiff", *options, recorded, current, status=None)
        return done.stdout + done.stderr if done.returncode else ""

    return against


@pytest.mark.heavy
def test_the_abi_is_as_recorded(differences):
    recorded = GOLDEN / "libprony-1.abi"
    assert not differences(recorded)
    if RECORDS:
        describe(BUILD / "libprony.so", recorded)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "old, new",
    [
        ("prony_board_close", "prony_board_shut"),
        ("'64'>\n        <var-decl name='time_ns'", "'32'>\n        <var-decl name='time_ns'"),
    ],
)
def test_a_break_would_be_found(differences, tmp_path, old, new):
    text = (GOLDEN / "libprony-1.abi").read_text()
    assert old in text
    (tmp_path / "other.abi").write_text(text.replace(old, new))
    assert differences(tmp_path / "other.abi")


def constants(directory):
    """No function's type mentions most of them, so the ABI's record lacks them."""
    text = "".join(path.read_text() for path in sorted(HEADERS.glob("*.h")))
    bodies = "".join(re.findall(r"^enum \w+ \{(.*?)\}", text, re.MULTILINE | re.DOTALL))
    lines = [f'printf("{name}=%d ", {name});' for name in re.findall(r"PRONY_\w+", bodies)]
    includes = "".join(f"#include <prony/{path.name}>\n" for path in HEADERS.glob("*.h"))
    source = f"#include <stdio.h>\n{includes}int main(void) {{ {''.join(lines)} }}"
    run("cc", "-xc", f"-I{HEADERS.parent}", "-", "-o", directory / "constants", input=source)
    return run(directory / "constants").stdout.split()


def flags(command):
    page = prony(command, "--help").stdout.split("\nOptions:\n")[1]
    options = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)(?: (\S+\|\S+))?", page, re.MULTILINE)
    choices = [
        f"{name}={each}" for _, name, values in options if values for each in values.split("|")
    ]
    return [flag for option in options for flag in option[:2] if flag] + choices


def test_every_command_flag_and_constant_is_recorded_and_stays(tmp_path):
    commands = re.findall(r"^  (\w+) ", prony("--help").stdout, re.MULTILINE)
    current = {command: flags(command) for command in commands} | {"C": constants(tmp_path)}
    path = GOLDEN / "interface.json"
    recorded = json.loads(path.read_text())
    for name, words in recorded.items():
        assert set(words.split()) <= set(current.get(name, [])), name
    current = {name: " ".join(sorted(words)) for name, words in current.items()}
    if RECORDS:
        path.write_text(json.dumps(current, indent=1) + "\n")
    else:
        assert current == recorded, "record what is new, with PRONY_RECORD=1"
