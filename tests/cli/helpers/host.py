"""What the real machine allows, found without Prony, so that a bug in Prony cannot cause a skip."""

import ctypes
import os
import platform
import struct
from pathlib import Path

import pytest
from support import as_nobody

PMUS = Path("/sys/bus/event_source/devices")

# Events, as the type and config of a perf_event_attr.
INSTRUCTIONS = 0, 1
TASK_CLOCK = 1, 1
PAGE_FAULTS = 1, 2
LLC_LOAD_MISSES = 3, 0x10002
ZEN_DRAM_FILLS = 4, 0x4843

INHERIT = 1 << 1
EXCLUDE_KERNEL_AND_HYPERVISOR = 1 << 5 | 1 << 6
SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319, "s390x": 331}


def _open_event(kind, config, *, period=0, flags=EXCLUDE_KERNEL_AND_HYPERVISOR, pid=0, cpu=-1):
    """A file, or None if the kernel refuses the event."""
    if platform.machine() not in SYS_PERF_EVENT_OPEN:
        pytest.skip("the tests do not know this architecture's number for perf_event_open")
    attributes = struct.pack("IIQQ16xQ16x", kind, 64, config, period, flags)
    number, *rest = map(ctypes.c_long, (SYS_PERF_EVENT_OPEN[platform.machine()], pid, cpu, -1, 0))
    fd = ctypes.CDLL(None).syscall(number, attributes, *rest)
    return open(fd, "rb", buffering=0) if fd >= 0 else None


def _can_open(*event, **options):
    file = _open_event(*event, **options)
    if file:
        file.close()
    return bool(file)


def can_count(event):
    """Whether this user may count the event in user space."""
    return _can_open(*event)


def task_clock_of(pid):
    """A file from which the nanoseconds of the process and its later children can be read."""
    return _open_event(*TASK_CLOCK, flags=EXCLUDE_KERNEL_AND_HYPERVISOR | INHERIT, pid=pid)


def can_sample():
    return _can_open(*TASK_CLOCK, period=10**6)


def nobody_can_count(event):
    """As can_count(), for the user that as_nobody() selects."""
    if not (account := as_nobody()):
        return can_count(event)
    os.seteuid(account["user"])  # which also clears the effective capabilities
    try:
        return can_count(event)
    finally:
        os.seteuid(0)


def has_pmu():
    """A hypervisor may accept an event and never count it, so the count must also move."""
    if not (file := _open_event(*INSTRUCTIONS)):
        return False
    with file:
        sum(range(10**6))
        return any(file.read(8))


def can_count_l3_misses():
    is_amd = "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
    return has_pmu() and can_count(ZEN_DRAM_FILLS if is_amd else LLC_LOAD_MISSES)


def can_count_memory_writes():
    """Knows only the memory controllers of Intel and of recent AMD processors."""
    intel = [event.parents[1] for event in PMUS.glob("uncore_imc*/events/cas_count_write")]
    for pmu in *intel, *PMUS.glob("amd_umc_*"):
        cpu = int((pmu / "cpumask").read_text().replace("-", ",").split(",")[0])
        if _can_open(int((pmu / "type").read_text()), 0, flags=0, pid=-1, cpu=cpu):
            return True
    return False
