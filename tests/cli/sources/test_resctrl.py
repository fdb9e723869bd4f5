"""The resctrl source, on simulated machines."""

from formula import sequence
from simulator import Machine, amd, intel
from support import prony, prony_json, values


def monitor(machine, group, id, **files):
    directory = f"sys/fs/resctrl/{group}mon_data/mon_L3_{id:02}"
    machine.put({f"{directory}/{name}": value for name, value in files.items()})


def from_resctrl(machine):
    globs = ["*.occupancy_bytes", "*.mem_bytes", "*.remote_mem_bytes"]
    return values(prony_json("get", "-i", "100ms", *globs, env=machine.sysroot()))


def test_resctrl_adds_control_groups_by_the_caches_own_id(tmp_path):
    machine = Machine(tmp_path / "m", amd(0x19, 1), l3caches=2)
    machine.file("sys/devices/system/cpu/cpu1/cache/index3/id", 16)
    for group, id, size in [("", 0, 1), ("", 16, 2), ("batch/", 16, 4), ("mon_groups/a/", 0, 8)]:
        total, local = (sequence(2**40, 2**40 + rise * size) for rise in (1000, 700))
        files = {"llc_occupancy": 64 * size, "mbm_total_bytes": total, "mbm_local_bytes": local}
        monitor(machine, group, id, **files)
    monitor(machine, "batch/", 0, llc_occupancy="Unavailable", mbm_total_bytes="Unavailable")
    assert from_resctrl(machine) == {
        **{"l3cache0.occupancy_bytes": 64, "l3cache1.occupancy_bytes": 384},
        **{"l3cache0.mem_bytes": 1000, "l3cache1.mem_bytes": 6000, "system.mem_bytes": 7000},
        **{"l3cache0.remote_mem_bytes": 300, "l3cache1.remote_mem_bytes": 1800},
        "system.remote_mem_bytes": 2100,
    }


def test_resctrl_words_and_resets_are_not_numbers(tmp_path):
    machine = Machine(tmp_path / "m", l3caches=2)
    monitor(machine, "", 0, llc_occupancy="Unavailable", mbm_total_bytes="Unassigned")
    monitor(machine, "", 1, mbm_total_bytes=sequence(9000, 50), mbm_local_bytes=sequence(0, 70))
    names = ["l3cache1.mem_bytes", "l3cache1.remote_mem_bytes"]
    names += ["system.mem_bytes", "system.remote_mem_bytes"]
    assert from_resctrl(machine) == dict.fromkeys(names, 0)


def test_an_unmounted_resctrl_is_explained(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x55, flags="cqm_llc"))
    done = prony("get", "l3cache0.occupancy_bytes", env=machine.sysroot(), status=1)
    assert "mount -t resctrl" in done.stderr
