"""Runs tests/programs/regions.c, which uses regions as its arguments say."""

import json
import re

import pytest
from simulated_sensors import zone
from simulator import Machine
from support import SANITIZERS, program, run, values

REGIONS = program("regions")

forks = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's own locks do not survive a fork")


def perform(script, binary=REGIONS, **options):
    return run(binary, *(script.split() if isinstance(script, str) else script), **options).stdout


def documents(output):
    return [json.loads(text) for text in re.findall(r"^\{.*?^\}", output, re.DOTALL | re.MULTILINE)]


def rows_of(results):
    return {row["path"]: {**row, **values(row["meters"])} for row in results["regions"]}


def regions(script, **options):
    return rows_of(documents(perform(script + " json", **options))[-1])


def machine_with_energy(tmp_path, joules, **shape):
    machine = Machine(tmp_path / "m", log=True, **shape)
    for package in range(shape.get("packages", 1)):
        zone(machine, str(package), f"package-{package}", (joules * 1e6).floor())
    return machine
