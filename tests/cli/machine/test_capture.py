"""A capture reads as its machine does, and does not say which machine that is."""

import gzip
import os
import socket
import tarfile

import pytest
from simulated_sensors import aperf_pmu, chip, each_cpu, temperatures, zone
from simulator import CPU, Machine, intel
from support import PRONY, as_nobody, prony, prony_json, run, stat_json, values

SECRET = "C0FFEE42"
LEVELS = "*.temp_c", "*.clock_mhz", "cgroup.quota_cpus"


def capture(directory, **options):
    """Gives the archive and the sysroot that it unpacks to."""
    archive, root = directory / "machine.tar.gz", directory / "copy"
    prony("capture", archive, **options)
    root.mkdir()
    assert run("tar", "-xzf", archive, "-C", root).stderr == ""
    return archive, root


def description(env):
    info = prony_json("info", env=env)
    working = {source["name"] for source in info["sources"] if source["available"]}
    levels = prony("get", "--json", "-i", "10ms", *LEVELS, env=env, status=None).stdout
    return info["cpu"], info["topology"], working, levels


@pytest.fixture
def machine(tmp_path):
    processor = {**intel(0x55), "Serial": SECRET}
    machine = Machine(tmp_path / "m", processor, packages=2, threads=2, allowed=[1, 6])
    zone(machine, "0", "package-0", 5000)
    zone(machine, "0:0", "dram", 700)
    aperf_pmu(machine, 0, 0).put({"events/" + "long" * 30: "event=3"})
    for number, package in [(0, 1), (1, 0)]:
        labels = temperatures({"Tctl": 50 + package})
        chip(machine, number, "k10temp", f"0000:00:{18 + package}.3", labels)
    meter = {"power1_average": 10**8, "power1_serial_number": SECRET, "power1_oem_info": SECRET}
    chip(machine, 2, "power_meter", "ACPI000D:00", meter)
    chip(machine, 3, f"battery_{SECRET}", f"hid-{SECRET}", {"temp1_input": 1})
    each_cpu(machine, {"topology/ppin": SECRET, "cpufreq/scaling_cur_freq": 2100000})
    machine.put(
        {
            "proc/self/cgroup": f"0::/{SECRET}/step",
            f"sys/fs/cgroup/{SECRET}/cpu.max": "50000 100000",
            f"sys/fs/cgroup/{SECRET}/cpu.stat": "nr_periods 1\nnr_throttled 0\nthrottled_usec 0",
            f"sys/fs/cgroup/{SECRET}/step/cpu.max": "max 100000",
            "proc/self/status": f"Name:\t{SECRET}\nCpus_allowed_list:\t1,6",
            "proc/sys/kernel/osrelease": f"6.1.0-{SECRET}",
            "proc/sys/kernel/hostname": SECRET,
            "sys/class/dmi/id/product_serial": SECRET,
            "sys/class/thermal/thermal_zone0/type": f"hid-{SECRET}-battery",
        }
    )
    return machine


def test_a_simulated_machine_survives_the_round_trip(machine, tmp_path):
    _, root = capture(tmp_path, env=machine.sysroot())
    copied = description({"PRONY_SYSROOT": str(root)})
    assert copied == description(machine.sysroot())
    assert {"powercap", "hwmon", "power-meter", "cpufreq", "cgroup-quota"} <= copied[2]
    assert (root / "sys/class/powercap/intel-rapl:0:0/energy_uj").read_text() == "700\n"
    assert (root / "sys/bus/event_source/devices/msr/events" / ("long" * 30)).exists()


def test_nothing_says_which_machine_it_is(machine, tmp_path):
    machine.registers({0x4F: int(SECRET, 16), 0xCE: 0x1900})  # the first is the serial number
    archive, _ = capture(tmp_path, env=machine.sysroot())
    assert SECRET.lower().encode() not in gzip.decompress(archive.read_bytes()).lower()
    with tarfile.open(archive) as tar:
        assert {(entry.uid, entry.uname, entry.gname) for entry in tar} == {(0, "", "")}


def test_registers_come_back_as_they_were_read(machine, tmp_path):
    machine.registers({0xCE: 0x1900, 0x1AD: 0x1D20, 0x1AE: 0x0201, 0x1A2: 100 << 16})
    machine.registers({0x19C: lambda cpu: 1 << 31 | 30 + cpu.core << 16})
    _, root = capture(tmp_path, env=machine.live())
    assert "0x1a2 0x640000\n" in (root / "dev/cpu/7/msr.regs").read_text()
    env = {"PRONY_SYSROOT": str(root)}
    cpu = prony_json("info", env=env)["cpu"]
    assert cpu == prony_json("info", env=machine.sysroot())["cpu"]
    assert values(prony_json("get", "-i", "10ms", "core3.temp_c", env=env)) == {"core3.temp_c": 67}


@pytest.mark.parametrize(
    "name", ["intel-hybrid", "offline-cpu0", "sensors-mixed", "laptop-rapl", "vm-kvm"]
)
def test_a_recorded_machine_survives_the_round_trip(recorded_machine, tmp_path, name):
    original = {"PRONY_SYSROOT": str(recorded_machine(name))}
    _, root = capture(tmp_path, env=original)
    assert description({"PRONY_SYSROOT": str(root)}) == description(original)


def test_this_machine(tmp_path):
    archive, root = capture(tmp_path)
    here, copy = prony_json("info"), prony_json("info", "--sysroot", root)
    assert (copy["cpu"], copy["topology"]) == (here["cpu"], here["topology"])
    host = socket.gethostname().encode()
    assert len(host) < 8 or host not in gzip.decompress(archive.read_bytes())


def test_a_forbidden_file_stays_forbidden(public):
    machine = Machine(public / "m")
    (machine.root / zone(machine, "0", "package-0", 5000)).chmod(0)
    options = {"binary": public / "prony", **as_nobody()}
    done = prony("capture", public / "first.tar.gz", env=machine.sysroot(), **options)
    assert "1 of them could not be read" in done.stderr and "Registers are missing" in done.stderr
    _, root = capture(public, env=machine.sysroot(), **options)
    report = stat_json("--sysroot", root, "true", env={"PRONY_BOARD": str(public / "b")}, **options)
    assert "no permission" in report["unavailable"]["system.energy_j"]


def test_standard_output(tmp_path):
    listing = run("sh", "-c", f"{PRONY} capture - | tar -tz").stdout.split()
    assert f"{CPU}/online" in listing


def test_bad_input(tmp_path):
    assert "name one file" in prony("capture", status=2).stderr
    assert "/dev/full: No space" in prony("capture", "/dev/full", status=1).stderr
    missing = tmp_path / "none" / "m.tar.gz"
    assert f"cannot write {missing}" in prony("capture", missing, status=1).stderr
    prony("capture", "--sysroot", tmp_path, tmp_path / "m.tar.gz", status=1)
    assert os.listdir(tmp_path) == []
