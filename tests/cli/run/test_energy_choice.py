"""Every command takes the same meter for the machine's energy."""

import json

import pytest
from formula import TIME, integral
from loads import own_calibration, write_profile  # noqa: F401
from pytest import approx
from simulated_sensors import chip, zone
from simulator import Machine
from support import BUILD, SANITIZERS, program, prony, prony_json, run, stat_json

PACKAGES, PLATFORM, MODEL = (
    f"system.{name}_j" for name in ("energy", "platform_energy", "wall_energy_estimate")
)
LIVE, DEAD = TIME * 50e6 + 10**6, TIME * 0 + 10**6

# Each package's counter, whether there is a power meter, and the meter that they come to.
MACHINES = {
    "no sensor": ([None], False, MODEL),
    "package counter": ([LIVE], False, PACKAGES),
    "power meter": ([None], True, PLATFORM),
    "both": ([LIVE], True, PACKAGES),
    "dead counter": ([DEAD], False, MODEL),
    "dead counter and power meter": ([DEAD], True, PLATFORM),
    "one package of two": ([LIVE, None], False, MODEL),
    "one package of two and power meter": ([LIVE, None], True, PLATFORM),
    "one dead package of two": ([LIVE, DEAD], False, MODEL),
}


def machine_with(root, counters, has_power_meter):
    machine = Machine(root, packages=len(counters))
    for number, counter in enumerate(counters):
        if counter is not None:
            zone(machine, str(number), f"package-{number}", counter)
    if has_power_meter:
        chip(machine, 0, "power_meter", "ACPI000D:00", {"power1_average": 300_000_000})
    return machine


def energy_of(meters):
    (reading,) = (r for name, r in meters.items() if name.endswith("_j") and "work" not in name)
    return reading


@pytest.mark.parametrize("name", MACHINES)
def test_all_commands_agree(tmp_path, name):
    counters, has_power_meter, expected = MACHINES[name]
    machine = machine_with(tmp_path / "m", counters, has_power_meter)
    env = machine.sysroot()
    work = program("workload"), "spin", 0.6

    stat = stat_json(*work, env=env)
    regions = json.loads(run(program("regions"), "+a", "spin", 600, "-a", "json", env=env).stdout)
    profile = json.loads(prony("profile", "--json", *work, env=env).stderr)
    throttle = json.loads(prony("throttle", "--json", *work, env=env).stderr)
    prony("stat", "--job", tmp_path / "job", *work, env=env)
    (node,) = prony_json("job", tmp_path / "job")["nodes"]
    load = write_profile(tmp_path / "load.json", {"seconds": 0.6, "page_faults": 1000})
    (level,) = prony_json("replay", load, env=machine.live())["levels"]

    reports = stat, regions["total"], profile, throttle, node, level
    assert [report["energy_meter"] for report in reports] == [expected] * len(reports)

    # Each has a figure of that meter too, and not only its name.
    if expected == MODEL:
        own = "cmd.wall_energy_estimate_j"
        watts = [
            r["meters"][own]["value"] / r["meters"]["cmd.cpu_s"]["value"] for r in (stat, profile)
        ]
        assert watts[0] == approx(watts[1]) and MODEL in stat["meters"] and MODEL in node["meters"]
        for report in regions["regions"][0], level:
            assert energy_of(report["meters"])["quality"] == "estimated"
        assert "system.energy_j" in stat["unavailable"]
    else:
        watts = approx(50 if expected == PACKAGES else 300, rel=0.25)
        for report in stat, throttle, node:
            meters = report["meters"]
            assert meters[expected]["value"] / meters["cmd.wall_s"]["value"] == watts
            assert MODEL not in meters
        assert regions["regions"][0]["meters"]["power_w"]["value"] == watts
        assert level["meters"]["power_w"]["value"] == watts
        share = profile["meters"]["cmd.energy_estimate_j"]
        assert share["high"] / profile["meters"]["cmd.wall_s"]["value"] == watts
        assert 0 < share["value"] <= share["high"]

    if not SANITIZERS:
        printed = run(BUILD / "examples/measure_self", "sleep 0.3", env=env).stdout
        assert ("cmd.wall_energy_estimate_j" in printed) == (expected == MODEL)


def test_a_machine_with_a_package_unmeasured_says_so(tmp_path):
    env = machine_with(tmp_path, [LIVE, None], False).sysroot()
    done = prony("get", "--json", "system.energy_j", MODEL, "package0.energy_j", env=env)
    assert set(json.loads(done.stdout)) == {MODEL, "package0.energy_j"}
    assert "only 1 of the 2 packages have an energy sensor" in done.stderr


def test_a_counter_that_starts_late_replaces_the_model(tmp_path):
    env = machine_with(tmp_path, [integral(0, (0.8, 50e6)) + 10**6], False).sysroot()
    output = run(program("regions"), "+a", "sleep", 1600, "-a", "json", env=env).stdout
    results = json.loads(output)
    assert results["total"]["energy_meter"] == PACKAGES
    assert (
        30
        < results["regions"][0]["meters"]["energy_j"]["value"]
        <= 50 * (results["total"]["meters"]["time_s"]["value"])
    )
