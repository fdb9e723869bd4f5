"""A simulated machine, whose files, registers and PMUs move with time. See docs/testing.md.

    machine = Machine(tmp_path / "m", packages=2, cores=4, threads=2)
    machine.file("sys/class/hwmon/hwmon0/temp1_input", 45000 + TIME * 1000)
    machine.registers({0xE7: TIME * 2.5e9, 0xE8: TIME * 2.9e9})
    machine.pmu("msr", excludes=False).event("aperf", "event=0x01", TIME * 2.9e9)
    prony_json("get", env=machine.sysroot())     # files and registers, as with --sysroot
    prony_json("get", env=machine.live())        # and PMUs, as if it ran there

Every call takes effect at once, also for a process that is running.
"""

import os
import shutil
import time
from collections import namedtuple
from pathlib import Path

from formula import TIME, Formula, formula, text
from simulated_pmu import CORE_FORMATS, Pmu, cpu_list, per_cpu
from support import preload, put

CPU = "sys/devices/system/cpu"

Cpu = namedtuple("Cpu", "id package die l3cache core core_id")


def intel(model, name="Intel(R) Xeon(R) CPU @ 2.50GHz", **more):
    return x86("GenuineIntel", 6, model, name, **more)


def amd(family, model, name="AMD EPYC Processor", **more):
    return x86("AuthenticAMD", family, model, name, **more)


def x86(vendor, family, model, name, stepping=0, mhz=2500, flags="aperfmperf"):
    """A processor's lines in /proc/cpuinfo. A guest has the flag "hypervisor"."""
    return {
        "vendor_id": vendor,
        "cpu family": family,
        "model": model,
        "model name": name,
        "stepping": stepping,
        "cpu MHz": f"{mhz:.3f}",
        "flags": f"fpu tsc msr constant_tsc {flags}",
        "bogomips": f"{2 * mhz:.2f}",
    }


def arm(part, implementer=0x41):
    return {"Features": "fp asimd", "CPU implementer": hex(implementer), "CPU part": hex(part)}


def cpu_mask(ids):
    mask = sum(1 << id for id in ids)
    words = range(max(ids) // 32, -1, -1)
    return ",".join(f"{mask >> 32 * word & 0xFFFFFFFF:08x}" for word in words)


class Machine:
    """`dies` and `l3caches` are for each package, and `cores` too. CPUs are numbered as on x86:
    every core's first thread, then every core's second. `busy` and `steal` are shares of the time.
    Where a value may differ between CPUs it can be a function of the Cpu."""

    def __init__(
        self,
        root,
        processor=None,
        *,
        packages=1,
        dies=1,
        l3caches=1,
        cores=2,
        threads=1,
        core_ids=None,
        busy=1,
        steal=0,
        allowed=None,
        log=False,
    ):
        self.root = Path(root).resolve()
        self.processor = processor or intel(0x55)
        self.busy, self.steal, self.log = busy, steal, log
        self.origin_ns = None
        self.offline, self.devices, self.pmus = set(), {}, {}
        self.cpus = [
            Cpu(
                id=(thread * packages + package) * cores + core,
                package=package,
                die=package * dies + core * dies // cores,
                l3cache=package * l3caches + core * l3caches // cores,
                core=package * cores + core,
                core_id=core_ids[core] if core_ids else core,
            )
            for thread in range(threads)
            for package in range(packages)
            for core in range(cores)
        ]
        self.write_topology(dies)
        self.write_listings()
        allowed = allowed or [cpu.id for cpu in self.cpus]
        self.put(
            {
                "proc/self/status": f"Cpus_allowed_list:\t{cpu_list(allowed)}",
                "simulator/allowed": " ".join(map(str, allowed)),
                "simulator/log": "",
            }
        )
        self.file("proc/vmstat", text("pgfault ", TIME * 500, "\npgmajfault 0"))
        self.paranoid(-1)
        self.add_software_pmu()
        os.chmod(self.root / "simulator/log", 0o666)
        shutil.copy(preload("simulator")["LD_PRELOAD"], self.root / "simulator")

    # Running on it

    def sysroot(self):
        """The environment in which prony reads this machine as a sysroot."""
        return {**self.environment(), "PRONY_SYSROOT": str(self.root)}

    def live(self):
        """The environment in which prony believes that it runs on this machine."""
        return {**self.environment(), "SIMULATOR_LIVE": "1", "HWLOC_FSROOT": str(self.root)}

    def environment(self):
        self.now()
        return {
            **preload("simulator"),
            "LD_PRELOAD": str(self.root / "simulator/simulator.so"),
            "SIMULATOR_ROOT": str(self.root),
            "SIMULATOR_ORIGIN_NS": str(self.origin_ns),
            **({"SIMULATOR_LOG": "1"} if self.log else {}),
        }

    def now(self):
        """TIME, which starts at the first call of this, sysroot() or live()."""
        self.origin_ns = self.origin_ns or time.monotonic_ns()
        return (time.monotonic_ns() - self.origin_ns) / 1e9

    def reads(self, path, detail=0):
        """With log=True, the TIME of each read of a formula: a file's, a device's (`detail` is the
        register) or a PMU's (the path is its `log_name`, and `detail` the CPU)."""
        lines = (self.root / "simulator/log").read_text().split("\n")[1:-1]
        entries = (line.split(" ", 2) for line in lines)
        return [float(at) for at, number, name in entries if (name, int(number)) == (path, detail)]

    # Files and registers

    def put(self, files):
        """Writes {path: text, number or formula}."""
        for path, value in files.items():
            self.file(path, value)

    def file(self, path, value, open_error=0):
        if open_error or isinstance(value, Formula):
            code = text(value, "\n").code
            value = f"#simulated text {open_error}\n{code}"
        put(self.root, {path: value})

    def remove(self, path):
        (self.root / path).unlink()

    def registers(self, values, cpus=None, device="msr", others=None, open_error=0):
        """Adds {register: value} to dev/cpu/N/msr or msr_safe. Other registers read as `others`,
        or else fail as the device's do."""
        for cpu in self.cpus if cpus is None else [self.cpus[id] for id in cpus]:
            table, _ = self.devices.get((cpu.id, device), ({}, 0))
            table.update({f"{number:x}": per_cpu(value, cpu) for number, value in values.items()})
            if others is not None:
                table["*"] = others
            self.devices[cpu.id, device] = table, open_error
            self.write_device(cpu.id, device)

    def write_device(self, id, device):
        table, open_error = self.devices[id, device]
        path = f"dev/cpu/{id}/{device}"
        if id in self.offline:
            (self.root / path).unlink(missing_ok=True)
        else:
            lines = [f"{key} {formula(value).code}" for key, value in table.items()]
            put(self.root, {path: "\n".join([f"#simulated {device} {open_error}", *lines])})

    def set_online(self, id, online):
        """An offline CPU loses its lines in /proc, its devices and, for good, its open events."""
        (self.offline.discard if online else self.offline.add)(id)
        self.file(f"{CPU}/cpu{id}/online", int(online))
        self.write_listings()
        for cpu, device in self.devices:
            if cpu == id:
                self.write_device(cpu, device)

    # PMUs, which only live() has

    def pmu(self, name, **properties):
        """Adds a PMU: see simulated_pmu.Pmu."""
        properties.setdefault("type", 10 + len(self.pmus))
        self.pmus[name] = Pmu(self, name, **properties)
        return self.pmus[name]

    def core_pmu(self, name="cpu", **properties):
        """The first one also gets the generic and raw events that name no PMU."""
        first = not (self.root / "simulator/core_pmu").exists()
        if first and name.startswith("cpu"):
            properties.setdefault("type", 4)
        pmu = self.pmu(name, **{"formats": CORE_FORMATS, "counters": 8, **properties})
        if first:
            self.file("simulator/core_pmu", pmu.type)
        return pmu

    def shared_pmu(self, name, scope="package", **properties):
        """One such as power or uncore_imc_0, whose cpumask has the first CPU of each `scope`."""
        firsts = {getattr(cpu, scope): cpu.id for cpu in reversed(self.cpus)}
        properties.setdefault("cpumask", sorted(firsts.values()))
        return self.pmu(name, excludes=False, **properties)

    def paranoid(self, level):
        """To the simulated perf_event_open nobody is privileged, root included."""
        self.file("proc/sys/kernel/perf_event_paranoid", level)

    def block_perf(self, error):
        """Every perf_event_open fails with this errno, as under a seccomp filter."""
        self.file("simulator/perf_errno", error)

    def add_software_pmu(self):
        pmu = self.pmu("software", type=1, software=True)
        # The CPU and task clocks, page faults, context switches and migrations.
        for config, rate in enumerate([1e9, 1e9, 500, 1000, 10]):
            pmu.event(None, config, TIME * rate)

    # What every machine has

    def sharing(self, scope):
        groups = {}
        for cpu in self.cpus:
            groups.setdefault(getattr(cpu, scope), []).append(cpu.id)
        return groups

    def write_topology(self, dies):
        shared = {scope: self.sharing(scope) for scope in ("core", "die", "package", "l3cache")}
        files = {f"{CPU}/possible": cpu_list(cpu.id for cpu in self.cpus)}
        for cpu in self.cpus:
            own = {
                "online": 1,
                "topology/physical_package_id": cpu.package,
                "topology/die_id": cpu.die % dies,
                "topology/core_id": cpu.core_id,
                "topology/core_cpus": cpu_mask(shared["core"][cpu.core]),
                "topology/die_cpus": cpu_mask(shared["die"][cpu.die]),
                "topology/package_cpus": cpu_mask(shared["package"][cpu.package]),
                "cache/index3/id": cpu.l3cache,
                "cache/index3/level": 3,
                "cache/index3/type": "Unified",
                "cache/index3/shared_cpu_map": cpu_mask(shared["l3cache"][cpu.l3cache]),
            }
            files.update({f"{CPU}/cpu{cpu.id}/{name}": value for name, value in own.items()})
        for package, ids in shared["package"].items():
            files[f"sys/devices/system/node/node{package}/cpumap"] = cpu_mask(ids)
        self.put(files)

    def write_listings(self):
        online = [cpu for cpu in self.cpus if cpu.id not in self.offline]
        lines = "".join(f"{key}\t: {value}\n" for key, value in self.processor.items())
        self.file(f"{CPU}/online", cpu_list(cpu.id for cpu in online))
        self.file("proc/cpuinfo", "\n".join(f"processor\t: {cpu.id}\n{lines}" for cpu in online))

        def line(name, cpus):
            busy = sum(per_cpu(self.busy, cpu) for cpu in cpus)
            steal = sum(per_cpu(self.steal, cpu) for cpu in cpus)
            user, idle, stolen = (TIME * (100 * n) for n in (busy, len(cpus) - busy - steal, steal))
            return text(f"{name} ", user, " 0 0 ", idle, " 0 0 0 ", stolen, " 0 0\n")

        self.file(
            "proc/stat",
            text(
                line("cpu ", online),
                *(line(f"cpu{cpu.id}", [cpu]) for cpu in online),
                *("intr ", TIME * 2000, " 0\nctxt ", TIME * 1000),
                "\nprocs_running 1\nprocs_blocked 0",
            ),
        )
