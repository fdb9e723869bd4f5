"""Profiles whose memory behaviour was probed: how they are made, kept and replayed."""

import json

import pytest
from loads import own_calibration  # noqa: F401
from support import PRONY, ROOT, program, prony, prony_json, run

GOLDEN = ROOT / "tests/golden/load-v2.json"


def clone_without_pmu(profile, *argv, **options):
    done = run(program("refuse_perf"), PRONY, "clone", "-o", profile, *argv, **options)
    return json.loads(profile.read_text()), " ".join(done.stderr.split())


def replayed(profile, *argv):
    report = prony_json("replay", profile, "--level=100", "--duration=200ms", *argv)
    return report["levels"][0]


def edited(path, **changes):
    """The golden profile, with fields of its full level or of that level's step replaced."""
    document = json.loads(GOLDEN.read_text())
    level = document["levels"][1]
    for key, value in changes.items():
        if key in level:
            level[key] = value
        else:
            level["steps"][0][key.replace("_", "-")] = value
    path.write_text(json.dumps(document))
    return path


def test_a_live_process_is_not_loaded_without_permission(tmp_path, start):
    argv = ["--pid", start("sleep", 30).pid, "--duration=250ms"]
    env = {"PRONY_CALIBRATION": str(tmp_path / "calibration")}
    document, said = clone_without_pmu(tmp_path / "load.json", *argv, env=env)
    assert "cannot tell" in said and "--calibrate allows" in said
    assert "probed" not in document["levels"][0] and not (tmp_path / "calibration").exists()


def test_a_short_command_is_not_guessed_at(tmp_path):
    document, said = clone_without_pmu(tmp_path / "load.json", "sleep", 0.2)
    assert "cannot tell" in said and "too short a time" in said
    assert "probed" not in document["levels"][0]


def test_without_the_probe_the_profile_is_of_version_1(tmp_path):
    document, said = clone_without_pmu(tmp_path / "load.json", "--no-probe", "sleep", 0.2)
    assert document["prony_load"] == 1 and "no cache or memory events were counted" in said
    assert set(document["levels"][0]) <= {"level_pct", "workers", "power_w", "steps"}
    done = prony(
        "clone", "-o", tmp_path / "load.json", "--no-probe", "--calibrate", "true", status=2
    )
    assert "cannot be combined" in done.stderr


def test_a_busy_command_gets_estimates_or_a_reason(tmp_path):
    """Which of the two depends on what else the machine is running."""
    command = [PRONY, "trigger", "l3-hits", "--duration=1s"]
    document, said = clone_without_pmu(tmp_path / "load.json", *command)
    estimates = document["levels"][0].get("probed", {})
    assert (len(estimates), said.count("probed:"), "cannot tell" in said) in [
        (3, 3, False),
        (0, 0, True),
    ]
    prony("replay", tmp_path / "load.json", "--duration=1ms")


def test_another_level_keeps_the_probed_one(tmp_path):
    rows = "0,0,2000\n1,0.05,2000\n2.25,0.175,2000\n"
    (tmp_path / "recording.csv").write_text(
        "# prony recording,1\n# machine,Example CPU,2,2400,node1\n"
        "# meter,system.busy_s,s,counter,x,measured\n"
        "# meter,system.clock_mhz,MHz,gauge,x,measured\n"
        f"time_s,system.busy_s,system.clock_mhz\n{rows}"
    )
    (tmp_path / "load.json").write_text(GOLDEN.read_text().replace("100000000", "7"))
    prony("clone", "-o", "load.json", "--level=50", "--from", "recording.csv", cwd=tmp_path)
    assert (tmp_path / "load.json").read_text() == GOLDEN.read_text()


def test_stalls_are_replayed_as_fixed_loads():
    events = replayed(GOLDEN)["events"]
    targets = {"l3-hits": 80e3, "l3-misses": 20e3, "mem-read": 2.48e6, "mem-write": 4e5}
    for name, target in targets.items():
        assert events[name]["target"] == pytest.approx(target)
        assert events[name]["expected"] == pytest.approx(target, rel=0.3)


def test_a_busy_loop_does_not_make_up_for_the_loads(tmp_path):
    """Loads that take no time, or a long one, stand for a faster and a slower memory."""

    def user_time_over_recorded(**rates):
        events = {"l3_hits": 0, "mem_read": 0, "mem_write": 0, **rates}
        level = replayed(edited(tmp_path / "load.json", core_ipc=0.1, **events))
        return level["events"]["user-time"]["target"] / (0.2 * 8e7 / level["clock_mhz"] * 1e3)

    assert user_time_over_recorded(l3_misses=10) < 0.5
    assert user_time_over_recorded(l3_misses=4e6) > 1.2


def test_a_wider_core_takes_fewer_cycles(tmp_path):
    def cycles(core_ipc):
        events = dict.fromkeys(["stall_cycles", "l3_hits", "l3_misses", "mem_read", "mem_write"], 0)
        level = replayed(edited(tmp_path / "load.json", core_ipc=core_ipc, **events))
        return level["events"]["user-time"]["target"] * level["clock_mhz"]

    assert 4 < cycles(4) / cycles(0.4) < 25


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ('"stall-cycles": 6', '"stall-cycles": 9', "stall-cycles: must not exceed user-cycles"),
        ('"core_ipc": 3.5', '"core_ipc": 0', "levels[1].core_ipc: must be from"),
        ('"example"', "7", "levels[1].core_model: must be a text"),
        ('"value": 75, ', "", "levels[1].probed.stall_estimate_pct.value: is missing"),
        (
            '"low": 2,',
            '"low": 80,',
            "levels[1].probed.stall_estimate_pct.low: must be from 0 to 75",
        ),
        ('"value": 2000000', '"value": 1e13', "footprint_estimate_bytes.value: must be from"),
        ('"probed": {', '"probed": {"x": 1,', "levels[1].probed: has a field other than"),
    ],
)
def test_a_mangled_estimate_is_refused_by_field(tmp_path, old, new, complaint):
    (tmp_path / "load.json").write_text(GOLDEN.read_text().replace(old, new, 1))
    assert complaint in " ".join(prony("replay", tmp_path / "load.json", status=1).stderr.split())
