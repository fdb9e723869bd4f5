"""A machine with every sensor that top and serve show."""

from formula import TIME
from simulator import Machine


def machine_with_sensors(root, joules=None, **shape):
    """Package N draws 80 + 10 N watts, and core N of each is at 50 + N degrees. Busy CPUs run at
    3000 MHz, on a base of 2500."""
    machine = Machine(root, **shape)
    machine.registers({0x10: TIME * 2.5e9, 0xE7: TIME * 1.25e9, 0xE8: TIME * 1.5e9})
    for package in machine.sharing("package"):
        zone = f"sys/class/powercap/intel-rapl:{package}"
        chip = f"sys/class/hwmon/hwmon{package}"
        files = {
            f"{zone}/name": f"package-{package}",
            f"{zone}/max_energy_range_uj": 262143328850,
            f"{zone}/energy_uj": (joules or TIME * (80 + 10 * package)) * 1e6 + 1e6,
            f"{chip}/name": "coretemp",
            f"{chip}/temp1_label": f"Package id {package}",
            f"{chip}/temp1_input": 90000 + 1000 * package,
        }
        for core in {cpu.core_id for cpu in machine.cpus}:
            files[f"{chip}/temp{core + 2}_label"] = f"Core {core}"
            files[f"{chip}/temp{core + 2}_input"] = 50000 + 1000 * (core % 40)
        machine.put(files)
    return machine
