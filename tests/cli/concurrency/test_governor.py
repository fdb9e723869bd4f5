"""A governed pool in a process of its own, on the simulated machine."""

import csv
import errno
import os
import re
import resource
import signal
import subprocess
import time

import pytest
from formula import TIME
from simulated_sensors import zone
from simulator import Machine, amd
from support import BUILD, ROOT, SANITIZERS, program, prony, prony_json, run, values, wait_for

POOL = program("governed_pool")
MODULATION = 0x19A
ORIGINAL, SLOWEST = 0x0E, 0x11
JOURNAL = "run/prony-duty-cycle"

SPAWNER = """
#include <prony/tasks.h>
static void answer(struct prony_worker *worker, void *out) { (void)worker; *(int *)out = 42; }
static void root(struct prony_worker *worker, void *out) {
    struct prony_task task;
    prony_task_spawn(worker, &task, answer, out);
    prony_task_join(worker, &task);
}
int main(void) {
    struct prony_tasks *pool;
    int out = 0;
    if (prony_tasks_open(NULL, &pool) == 0)
        prony_tasks_run(pool, root, &out);
    return out;
}
"""


def modulating_machine(root, **shape):
    machine = Machine(root, **shape)
    machine.registers({MODULATION: ORIGINAL})
    (machine.root / "run").mkdir()
    return machine


def registers(machine):
    tables = ((machine.root / f"dev/cpu/{cpu.id}/msr").read_text() for cpu in machine.cpus)
    return [int(re.search(r"^19a (\d+)", table, re.M)[1]) for table in tables]


def run_once(machine, *argv, **options):
    return run(POOL, *argv, env=machine.sysroot(), input="", **options)


@pytest.fixture
def start_pool(start):
    def starter(machine, *argv):
        pool = start(
            POOL,
            *argv,
            env=machine.sysroot(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
        )
        assert b"workers" in pool.stdout.readline()
        return pool

    return starter


def decisions():
    return values(prony_json("get", "app.*"))


@pytest.mark.parametrize(
    "shape, quota, expected",
    [
        ({"packages": 2, "l3caches": 2, "cores": 4}, "max", "8 workers in 4 groups"),
        ({"packages": 2, "cores": 4, "allowed": [4, 6, 7]}, "max", "3 workers in 1 groups"),
        ({"packages": 2, "cores": 4}, "250000", "3 workers in 2 groups"),
        ({"cores": 4}, "10000", "1 workers in 1 groups"),
    ],
)
def test_the_pool_fits_its_cpus(tmp_path, shape, quota, expected):
    machine = Machine(tmp_path / "m", **shape)
    machine.put({"proc/self/cgroup": "0::/job", "sys/fs/cgroup/job/cpu.max": f"{quota} 100000"})
    assert run_once(machine).stdout.strip() == expected


@pytest.mark.parametrize("kind", ["tasks", "long-loop"])
def test_work_with_no_calls_to_time_is_judged_as_it_goes(tmp_path, start_pool, kind):
    start_pool(Machine(tmp_path / "m", cores=2), kind)
    wait_for(lambda: decisions()["app.governor.cuts"] > 0, timeout=100)


def test_each_loop_has_its_own_limit(tmp_path, start_pool):
    pool = start_pool(Machine(tmp_path / "m", cores=2), "phases")
    wait_for(lambda: decisions()["app.governor.cuts"] > 0)
    time.sleep(0.5)
    calls = pool.communicate(b"\n")[0].split()[-20:]
    assert calls.count(b"helped") > len(calls) / 2


@pytest.mark.skipif(bool(SANITIZERS), reason="links without a sanitizer")
@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_the_header_is_plain_c_and_cplusplus(tmp_path, compiler):
    (tmp_path / "main.c").write_text(SPAWNER)
    strict = ["-O2", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    library = [f"-L{BUILD}", "-lprony", f"-Wl,-rpath,{BUILD}"]
    run(*compiler, *strict, "main.c", *library, cwd=tmp_path)
    run(tmp_path / "a.out", status=42)


def test_the_example():
    assert run(BUILD / "examples/sum_in_parallel").stdout.startswith(f"{sum(range(2**23))},")


def test_log_and_view_show_the_decisions(tmp_path, start_pool):
    start_pool(Machine(tmp_path / "m", cores=2))
    wait_for(lambda: decisions()["app.governor.worker_limit"] == 1)
    prony("log", "--plain", "-i", "50ms", "-n", "6", "-f", tmp_path / "run.csv")
    with open(tmp_path / "run.csv") as file:
        last = [row for row in csv.DictReader(file) if row["app.governor.cuts"]][-1]
    assert float(last["app.governor.workers"]) == 2
    assert float(last["app.governor.cuts"]) >= 1 and float(last["app.governor.parked_s"]) > 0
    prony("view", "-o", tmp_path / "run.html", tmp_path / "run.csv")
    assert "app.governor.worker_limit" in (tmp_path / "run.html").read_text()


def test_power_is_judged_against_the_rating(tmp_path, start_pool):
    machine = Machine(tmp_path / "m", cores=2)
    counter = zone(machine, "0", "package-0", TIME * 30e6 + 1e6)
    machine.file(counter.replace("energy_uj", "constraint_0_max_power_uw"), 200_000_000)
    start_pool(machine)
    wait_for(lambda: "app.governor.pressure" in decisions())
    assert decisions()["app.governor.pressure"] == 0


def test_a_power_cap(tmp_path, start_pool):
    machine = Machine(tmp_path / "m", cores=4)
    assert "a power cap needs system.power_w" in run_once(machine, 50, status=1).stderr

    # Too little of its rating for the rule to act.
    counter = zone(machine, "0", "package-0", TIME * 80e6 + 1e6)
    machine.file(counter.replace("energy_uj", "constraint_0_max_power_uw"), 900_000_000)
    start_pool(machine, 50)
    wait_for(lambda: decisions()["app.governor.worker_limit"] == 1)
    assert decisions()["app.governor.cuts"] == 0


@pytest.mark.parametrize(
    "ending, status",
    [
        (b"\n", 0),
        (b"exit\n", 0),
        (b"crash\n", -signal.SIGABRT),
        (signal.SIGTERM, -signal.SIGTERM),
        (signal.SIGXFSZ, -signal.SIGXFSZ),
        (signal.SIGRTMIN, -signal.SIGRTMIN),
    ],
)
def test_the_duty_cycle_is_restored(tmp_path, start_pool, ending, status):
    machine = modulating_machine(tmp_path / "m")
    pool = start_pool(machine, "duty-cycle")
    wait_for(lambda: registers(machine) == [ORIGINAL, SLOWEST])
    if isinstance(ending, bytes):
        pool.communicate(ending)
    else:
        pool.send_signal(ending)
    assert pool.wait() == status
    assert registers(machine) == [ORIGINAL, ORIGINAL]
    # A signal may catch a write under way, and then the journal must stay.
    assert (machine.root / JOURNAL).stat().st_size == 0 or status < 0


def test_no_core_stays_slowed_between_runs_under_a_limit(tmp_path, start_pool):
    machine = modulating_machine(tmp_path / "m")
    pool = start_pool(machine, "duty-cycle")
    wait_for(lambda: registers(machine) == [ORIGINAL, SLOWEST])
    os.write(pool.stdin.fileno(), b"rest\n")
    assert pool.stdout.readline() == b"resting\n"
    assert registers(machine) == [ORIGINAL, ORIGINAL]


def test_the_next_governor_restores_it_after_a_kill(tmp_path, start_pool):
    machine = modulating_machine(tmp_path / "m")
    pool = start_pool(machine, "duty-cycle")

    def stopped_while_slowed():
        pool.send_signal(signal.SIGCONT)
        wait_for(lambda: registers(machine)[1] == SLOWEST)
        pool.send_signal(signal.SIGSTOP)
        os.waitpid(pool.pid, os.WUNTRACED)
        return registers(machine)[1] == SLOWEST

    wait_for(stopped_while_slowed)
    assert "another governor" in run_once(machine, "duty-cycle", status=1).stderr
    run_once(machine)
    assert registers(machine) == [ORIGINAL, SLOWEST]

    pool.kill()
    pool.wait()
    run_once(machine)
    assert registers(machine) == [ORIGINAL, ORIGINAL]


def test_an_older_processor_gets_an_eighth(tmp_path, start_pool):
    machine = modulating_machine(tmp_path / "m")
    for cpu in machine.cpus:
        with open(machine.root / f"dev/cpu/{cpu.id}/msr", "a") as device:
            print("w19a", 0x1E, file=device)
    start_pool(machine, "duty-cycle")
    wait_for(lambda: registers(machine) == [ORIGINAL, 0x12])


def test_a_core_with_a_thread_at_work_keeps_its_clock(tmp_path, start_pool):
    machine = modulating_machine(tmp_path / "m", cores=2, threads=2)
    start_pool(machine, "duty-cycle")
    wait_for(lambda: registers(machine) == [ORIGINAL, SLOWEST, ORIGINAL, SLOWEST])


def test_nothing_is_written_unless_asked(tmp_path, start_pool):
    machine = modulating_machine(tmp_path / "m")
    device = machine.root / "dev/cpu/1/msr"
    before = device.stat().st_mtime_ns
    start_pool(machine)
    wait_for(lambda: decisions()["app.governor.worker_limit"] == 1)
    assert device.stat().st_mtime_ns == before and not (machine.root / JOURNAL).exists()


def test_refusals_name_the_cause(tmp_path):
    def refusal(machine):
        return run_once(machine, "duty-cycle", status=1).stderr

    assert "only Intel" in refusal(modulating_machine(tmp_path / "amd", processor=amd(0x19, 1)))
    machine = Machine(tmp_path / "m")
    (machine.root / "run").mkdir()
    assert "modprobe msr" in refusal(machine)
    machine.registers({0x10: 1}, open_error=errno.EACCES)
    assert "run as root" in refusal(machine)
    machine.registers({0x10: 1})
    assert "no such register" in refusal(machine)
