"""What the command-line tests share."""

import json
import os
import pwd
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PRONY_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared"
PRONY = BUILD / "prony"
SANITIZERS = os.environ.get("PRONY_SANITIZE", "")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the recorded machines")


def program(name):
    """A program built from tests/programs."""
    return BUILD / "tests" / "programs" / name


def preload(name):
    """The environment that loads a library built from tests/preload."""
    return {
        "LD_PRELOAD": str(BUILD / "tests" / "preload" / f"{name}.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def as_nobody():
    """Arguments for subprocess that shed root, if we have it."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def run(*argv, status=0, env=None, timeout=120, **options):
    """Runs to the end, and checks the exit status unless that is None."""
    done = subprocess.run(
        [str(word) for word in argv],
        env={**os.environ, **(env or {})},
        capture_output=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def prony(*argv, binary=PRONY, **options):
    return run(binary, *argv, **options)


def prony_json(command, *argv, **options):
    return json.loads(prony(command, "--json", *argv, **options).stdout)


def stat_json(*argv, **options):
    """stat's report, for a command that prints nothing on standard error."""
    return json.loads(prony("stat", "--json", *argv, **options).stderr)


def values(meters):
    return {name: reading["value"] for name, reading in meters.items()}


def put(root, files):
    """Writes {path: text} under root, each file replaced whole."""
    for name, text in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(".temporary")
        temporary.write_text(f"{text}\n")
        temporary.rename(path)


def wait_for(condition, timeout=30):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value
