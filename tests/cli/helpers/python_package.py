"""Runs Python programs against the package in bindings/python and this build's library."""

import json
import shutil
import sys
import textwrap

import pytest
from support import BUILD, ROOT, SANITIZERS, run

PACKAGE = ROOT / "bindings/python"

needs_plain_library = pytest.mark.skipif(
    bool(SANITIZERS), reason="Python cannot load a library that was built with a sanitizer"
)


def copy_package(directory):
    """Returns the environment that uses the copy, which other users can read."""
    shutil.copytree(PACKAGE / "prony", directory / "site/prony")
    shutil.copy(BUILD / "libprony.so.1", directory / "site/prony")
    return {"PYTHONPATH": str(directory / "site"), "PRONY_BOARD": str(directory / "board")}


def write_program(directory, text):
    (directory / "program.py").write_text(textwrap.dedent(text))
    return sys.executable, directory / "program.py"


def printed_json(directory, text, *argv, **options):
    done = run(*write_program(directory, text), *argv, cwd=directory, **options)
    assert not done.stderr
    return json.loads(done.stdout)
