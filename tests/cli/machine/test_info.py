import csv

import pytest
from support import SHARED, as_nobody, prony, prony_json, put, stat_json

CPU = "sys/devices/system/cpu"
COLUMNS = {
    "online_cpus": "cpus",
    "cores": "cores",
    "packages": "packages",
    "l3_domains": "l3caches",
    "numa_nodes": "numa_nodes",
}


def recorded_machines():
    table = SHARED / "data" / "machines" / "expected.tsv"
    if not table.exists():
        return [pytest.param({}, marks=pytest.mark.skip(reason="needs the recorded machines"))]
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    return [pytest.param(row, id=row["name"]) for row in rows]


@pytest.mark.parametrize("expected", recorded_machines())
def test_recorded_machine(recorded_machine, expected):
    root = recorded_machine(expected["name"])
    info = prony_json("info", "--sysroot", root)
    for column, key in COLUMNS.items():
        assert expected[column] in ("-", str(info["topology"][key])), key
    assert expected["model_name"] in ("-", info["cpu"]["model_name"])

    assert prony("info", "--sysroot", root).stderr == ""
    listing = prony("get", "--sysroot", root, "-i", "10ms")
    assert listing.stderr == "" if listing.stdout else "no meter has a value" in listing.stderr
    meters = stat_json("--sysroot", root, "true")["meters"]
    assert "cmd.wall_s" in meters
    assert all(reading["quality"] != "probed" for reading in meters.values())


@pytest.mark.parametrize(
    "name, microarchitecture, base_mhz",
    [
        ("intel-2s-smt", "Skylake-SP", 1800),
        ("offline-cpu0", "Haswell-EP", 2500),
        ("amd-epyc-7451", "Zen", pytest.approx(2300, rel=0.005)),
        ("arm-kunpeng-128", "TaiShan V110", None),
    ],
)
def test_identity(recorded_machine, name, microarchitecture, base_mhz):
    cpu = prony_json("info", env={"PRONY_SYSROOT": str(recorded_machine(name))})["cpu"]
    assert (cpu["microarchitecture"], cpu["base_mhz"]) == (microarchitecture, base_mhz)


def test_every_refusal_has_a_reason_and_a_remedy(public):
    for source in prony_json("info", binary=public / "prony", **as_nobody())["sources"]:
        assert source["available"] or (source["reason"] and source["remedy"]), source


def test_core_ids_with_holes(tmp_path):
    for cpu, (package, core) in enumerate([(0, 0), (0, 13), (1, 0), (1, 9)]):
        topology = tmp_path / CPU / f"cpu{cpu}" / "topology"
        put(topology, {"physical_package_id": package, "core_id": core})
    topology = prony_json("info", "--sysroot", tmp_path)["topology"]
    assert (topology["cpus"], topology["cores"], topology["packages"]) == (4, 4, 2)


def test_online_and_allowed_are_kept_apart(tmp_path):
    put(tmp_path, {f"{CPU}/online": "0-127", "proc/self/status": "Cpus_allowed_list:\t64-65"})
    topology = prony_json("info", "--sysroot", tmp_path)["topology"]
    assert (topology["cpus"], topology["allowed_cpus"]) == (128, 2)


def test_a_wrong_sysroot_is_not_this_machine(tmp_path):
    assert "No such file" in prony("info", "--sysroot", tmp_path / "none", status=1).stderr
    assert "proc/ or sys/" in prony("info", "--sysroot", tmp_path, status=1).stderr


def test_a_model_name_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_bytes(b"processor: 0\nmodel name: a\x1b[2Jb\xff\n")
    assert "a?[2Jb?" in prony("info", "--sysroot", tmp_path).stdout
    assert prony_json("info", "--sysroot", tmp_path)["cpu"]["model_name"] == "a\x1b[2Jb\ufffd"


def test_each_remedy_is_given_once():
    listing = prony("info", "--sources").stdout.partition("Available sources")[2]
    text = " " + " ".join(listing.split())
    for source in prony_json("info")["sources"]:
        assert f" {source['name']} " in text
        assert source["available"] or source["reason"] in text
    fixes = [line for line in listing.splitlines() if "fix:" in line]
    assert fixes and len(fixes) == len(set(fixes))


def test_a_virtual_machine_is_told_what_it_can_measure_and_what_would_help(tmp_path):
    cpuinfo = "processor: 0\nvendor_id: AuthenticAMD\ncpu family: 25\nmodel: 1\nflags: hypervisor"
    put(tmp_path, {"proc/cpuinfo": cpuinfo, "proc/stat": "cpu  0\ncpu0 1 0 0 1 0 0 0 0 0 0"})
    can, cannot, _ = prony("info", "--sysroot", tmp_path).stdout.split("\n\n")
    assert can.startswith("Can be measured") and "energy estimate" in can
    assert "no RAPL" in cannot and cannot.count("bare-metal") == 1
    assert "perf-power" not in cannot

    listing = prony("info", "--sources", "--sysroot", tmp_path).stdout
    assert "perf-power" in listing and "modprobe msr" not in listing
    assert "none is needed" not in listing
