"""The kernel's sensor drivers, on a simulated machine."""

import contextlib
import json
import subprocess
import tempfile

from simulator import CPU
from support import PRONY

POWERCAP = "sys/class/powercap"
HWMON = "sys/class/hwmon"
USUAL_RANGE = 262143328850
POWER_EVENTS = {"cores": 1, "pkg": 2, "ram": 3, "gpu": 4, "psys": 5, "core": 1}


def link(machine, path, target):
    (machine.root / path).parent.mkdir(parents=True, exist_ok=True)
    (machine.root / path).symlink_to(target)


def zone(machine, number, name, microjoules, range=USUAL_RANGE, driver="intel-rapl"):
    """A powercap zone such as "0" or "0:1", nested and listed. Gives the path of its counter."""
    parent = f"{driver}:{number.split(':')[0]}/" if ":" in number else ""
    home = f"devices/virtual/powercap/{driver}/{parent}{driver}:{number}"
    machine.put({f"sys/{home}/name": name, f"sys/{home}/energy_uj": microjoules})
    if range is not None:
        machine.file(f"sys/{home}/max_energy_range_uj", range)
    link(machine, f"{POWERCAP}/{driver}:{number}", f"../../{home}")
    return f"sys/{home}/energy_uj"


def chip(machine, number, name, device, files):
    """An hwmon chip. Gives the directory of its files."""
    home = f"devices/platform/{device}/hwmon/hwmon{number}"
    machine.put({f"sys/{home}/{file}": value for file, value in {"name": name, **files}.items()})
    link(machine, f"sys/{home}/device", f"../../../{device}")
    link(machine, f"{HWMON}/hwmon{number}", f"../../{home}")
    return f"sys/{home}"


def temperatures(readings):
    """A chip's files for {label: degrees}."""
    files = {}
    for number, (label, degrees) in enumerate(readings.items(), 1):
        files.update({f"temp{number}_label": label, f"temp{number}_input": int(degrees * 1000)})
    return files


def power_pmu(machine, joules, name="power", scope="package"):
    """`joules` is {"pkg": total, ...}, and a total may be a function of the Cpu."""
    pmu = machine.shared_pmu(name, scope)
    for domain, total in joules.items():

        def count(cpu, total=total):
            return (total(cpu) if callable(total) else total) * 2**32

        code = f"event={POWER_EVENTS[domain]}"
        pmu.event(f"energy-{domain}", code, count, scale="2.3283064365386962890625e-10")
    return pmu


def aperf_pmu(machine, aperf, mperf):
    pmu = machine.pmu("msr", excludes=False)
    return pmu.event("aperf", "event=0x01", aperf).event("mperf", "event=0x02", mperf)


def each_cpu(machine, files):
    machine.put(
        {
            f"{CPU}/cpu{cpu.id}/{name}": value
            for cpu in machine.cpus
            for name, value in files.items()
        }
    )


@contextlib.contextmanager
def measuring(start, env, *options):
    """`stat` measures the body of the with statement. What this gives then holds its report."""
    report = {}
    with tempfile.NamedTemporaryFile() as output:
        command = "stat", "--json", "-o", output.name, *options, "sh", "-c", "echo; exec cat"
        process = start(PRONY, *command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"\n"
        yield report
        process.communicate(timeout=60)
        assert process.returncode == 0
        report.update(json.load(output))


def energies(report):
    """The measured joules of a report, by meter."""
    return {
        name: reading["value"]
        for name, reading in report["meters"].items()
        if name.endswith("energy_j")
    }
