"""A PMU of a simulated machine: what sysfs says of it, and what its events count."""

import re

from formula import formula

DEVICES = "sys/bus/event_source/devices"
CORE_FORMATS = {
    "event": "config:0-7",
    "umask": "config:8-15",
    "edge": "config:18",
    "inv": "config:23",
    "cmask": "config:24-31",
}
GENERIC = "cycles instructions cache-references cache-misses branches branch-misses".split()
GENERIC += "bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles".split()


def cpu_list(ids):
    """In the kernel's form: 0,2-3."""
    runs = []
    for id in sorted(ids):
        if runs and runs[-1][1] == id - 1:
            runs[-1][1] = id
        else:
            runs.append([id, id])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def per_cpu(value, cpu):
    return value(cpu) if callable(value) else value


class Pmu:
    """counters: how many events fit at once (0 for any number); more take turns.
    taken: counters that someone else holds, so that a group may open and never run.
    cpumask: it is shared, and is to be opened on these CPUs. cpus: it is one kind of core's.
    task_share: how much of a task's time is spent on that kind of core.
    excludes: it accepts exclude_kernel and the like; user space is then 75% of each count.
    host_only: it refuses events that lack exclude_guest."""

    def __init__(
        self,
        machine,
        name,
        type,
        formats=None,
        counters=0,
        taken=0,
        cpumask=None,
        cpus=None,
        task_share=1,
        excludes=True,
        software=False,
        host_only=False,
    ):
        self.machine, self.type, self.cpus = machine, type, cpus
        self.formats = formats or {"event": "config:0-63"}
        self.directory, self.log_name = f"sys/devices/{name}", f"perf/{type}"
        files = {"type": type, **{f"format/{term}": bits for term, bits in self.formats.items()}}
        files["perf_event_mux_interval_ms"] = 4  # libpfm4 looks for it
        if cpumask:
            files["cpumask"] = cpu_list(cpumask)
        if cpus:
            files["cpus"] = cpu_list(cpus)
        self.put(files)
        traits = [counters, taken, int(bool(cpumask)), int(excludes), int(software), task_share]
        traits.append(int(host_only))
        machine.file(f"simulator/pmus/{type}", " ".join(map(str, traits)))
        link = machine.root / DEVICES / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(f"../../../devices/{name}")

    def peak_demand(self):
        """With log=True, the most events that have been enabled on one CPU at a time."""
        log = (self.machine.root / "simulator/log").read_text()
        return max(map(int, re.findall(rf" (\d+) demand/{self.type}\n", log)), default=0)

    def put(self, files):
        self.machine.put({f"{self.directory}/{path}": value for path, value in files.items()})

    def event(self, name, code, count, config1=0, scale=None, unit=None):
        """`code` is terms or a config; a `name` lists it in sysfs. `count` is its total since TIME
        began, or error(...) for the open to fail. Events that were not added give ENOENT.
        A count made from READS, such as sequence(0, 500), is exact however late it is read."""
        if name:
            terms = code if isinstance(code, str) else f"config={code:#x}"
            extras = {f"events/{name}.scale": scale, f"events/{name}.unit": unit}
            self.put({f"events/{name}": terms, **{k: v for k, v in extras.items() if v}})
        config, config1 = self.encode(code) if isinstance(code, str) else (code, config1)
        return self.define(f"raw-{config:x}-{config1:x}", count)

    def generic(self, counts):
        """The kernel's generic events, as {"cycles": TIME * 3e9}."""
        for name, count in counts.items():
            self.define(f"hardware-{GENERIC.index(name):x}-0", count)
        return self

    def define(self, key, count):
        cpus = [cpu for cpu in self.machine.cpus if not self.cpus or cpu.id in self.cpus]
        lines = [f"{cpu.id} {formula(per_cpu(count, cpu)).code}" for cpu in cpus]
        for_a_task = f"-1 {formula(per_cpu(count, cpus[0])).code}"
        table = "\n".join(["", *lines, for_a_task])
        self.machine.file(f"simulator/events/{self.type}-{key}", table)
        return self

    def encode(self, terms):
        configs = {"config": 0, "config1": 0, "config2": 0}
        for term in terms.split(","):
            name, _, number = term.partition("=")
            field, ranges = self.formats[name].split(":")
            value = int(number or "1", 0)
            for span in ranges.split(","):
                low, high = int(span.split("-")[0]), int(span.split("-")[-1])
                configs[field] |= value % 2 ** (high - low + 1) << low
                value >>= high - low + 1
        return configs["config"], configs["config1"]
