"""Running prony profile, and reading what it writes."""

import json
from collections import Counter
from pathlib import Path

import host
import pytest
from support import BUILD, prony

PHASES = BUILD / "tests/profiled/phases"

needs_sampling = pytest.mark.skipif(not host.can_sample(), reason="perf_event is refused here")


def about(seconds):
    """A sample that is due while the host runs another guest may be skipped, or be charged."""
    return pytest.approx(seconds, rel=0.35)


def profile_json(*argv, **options):
    return json.loads(prony("profile", "--json", *argv, **options).stderr)


def function(report, name):
    (found,) = [entry for entry in report["functions"] if entry["name"] == name]
    return found


def read_folded(path):
    """{(outermost, ..., innermost): seconds or joules}"""
    lines = (line.rsplit(" ", 1) for line in Path(path).read_text().splitlines())
    return Counter({tuple(stack.split(";")): int(weight) / 1e6 for stack, weight in lines})


def through(stacks, *names):
    """The weight of the stacks that have these in them, in this order."""

    def has_all(stack):
        frames = iter(stack)
        return all(name in frames for name in names)

    return sum(weight for stack, weight in stacks.items() if has_all(stack))
