"""The simulator itself: other tests are only as true as it is."""

import errno
import json
import sys

import pytest
from formula import TIME, error, integral, sequence, steps, text
from simulator import Machine, amd
from support import as_nobody, prony_json, run, values

READER = """
import json, os, sys
def read(fd, size, offset):
    try:
        return os.pread(fd, size, offset).hex()
    except OSError as error:
        return error.errno
fd = os.open(sys.argv[1], os.O_RDONLY)
print(json.dumps([read(fd, *request) for request in json.loads(sys.argv[2])]))
"""


def preads(machine, path, *requests):
    """Gives the bytes or the errno of each (size, offset)."""
    done = run(sys.executable, "-Sc", READER, path, json.dumps(requests), env=machine.live())
    return [bytes.fromhex(r) if isinstance(r, str) else r for r in json.loads(done.stdout)]


@pytest.mark.parametrize("mode", ["sysroot", "live"])
def test_topology_and_time(tmp_path, mode):
    shape = {"packages": 2, "l3caches": 2, "cores": 4, "threads": 2, "allowed": [3, 9]}
    machine = Machine(tmp_path / "m", amd(0x19, 1), busy=lambda cpu: cpu.package, **shape)
    env = getattr(machine, mode)()
    info = prony_json("info", env=env)
    assert info["cpu"]["microarchitecture"] == "Zen 3"
    counts = {"cpus": 16, "cores": 8, "l3caches": 4, "packages": 2, "numa_nodes": 2}
    assert info["topology"].items() >= {**counts, "allowed_cpus": 2}.items()
    meters = values(prony_json("get", "-i", "50ms", "cpu[04].busy_pct", env=env))
    assert meters == {"cpu0.busy_pct": 0, "cpu4.busy_pct": 100}


def test_many_cpus_and_no_privilege(public):
    machine = Machine(public / "m", packages=2, cores=64, threads=2)
    options = {"env": machine.live(), "binary": public / "prony", **as_nobody()}
    assert len(prony_json("get", "-i", "50ms", "cpu*.busy_pct", **options)) == 256


def test_a_file_is_true_at_the_instant_of_its_read(tmp_path):
    machine = Machine(tmp_path / "m", log=True)
    total = integral(1e9, (0.001, 3e9)) + steps(0, (0.002, 7))
    machine.file("sys/total", text("total ", total))
    (got,) = preads(machine, "/sys/total", (99, 0))
    (instant,) = machine.reads("sys/total")
    assert int(got.removeprefix(b"total ")) == pytest.approx(total.at(instant), abs=2)

    machine.file("sys/fickle", sequence(-5, error(errno.ENODATA), "not known"))
    assert preads(machine, "/sys/fickle", *[(99, 0)] * 3) == [b"-5\n", 61, b"not known\n"]


def test_registers_are_served_as_by_the_device(tmp_path):
    machine = Machine(tmp_path / "m")
    table = {0xE7: 2**64 - 1, 0xC001029B: (TIME * 0 + 5) << 16 | 1}
    machine.registers(table)
    machine.registers(table, device="msr_safe")
    requests = (16, 0xE7), (8, 0xC001029B), (4, 0xE7), (8, 0xE8)
    second = (0x50001).to_bytes(8, sys.byteorder)
    einval = errno.EINVAL
    assert preads(machine, "/dev/cpu/1/msr", *requests) == [b"\xff" * 16, second, einval, errno.EIO]
    assert preads(machine, "/dev/cpu/1/msr_safe", *requests) == [einval, second, einval, 13]
