"""ps and serve on real cgroups: Redis, PostgreSQL and short processes, while others come and go"""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from cgroup_rig import Scraper, cgroups_of_our_own
from harness import PRONY, Word, judge, median, need, note, output_of, words
from replay_trial import await_true, running, scratch

ROUNDS, SECONDS = 6, 3
SERVICES = ["redis.service", "postgresql.service", "short.scope"]
PARTS = "prony_attribution_energy_estimate_joules_total"


def start_services(stack: ExitStack, groups: Any, directory: Path) -> list[list[Word]]:
    """Gives the commands that load them for a while."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    nobody: list[Word] = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    postgres_at: list[Word] = ["-h", directory, "-U", "bench"]
    redis_at = directory / "redis"

    def succeeds(*argv: Word) -> bool:
        return subprocess.run(words(argv), cwd=directory, capture_output=True).returncode == 0

    succeeds(*nobody, programs / "initdb", "--no-sync", "-U", "bench", "data")
    postgres = [*nobody, programs / "postgres", "-Ddata", "-k", directory, "--listen_addresses="]
    redis: list[Word] = ["redis-server", "--port", 0, "--unixsocket", redis_at, "--save", ""]
    for name, argv in zip(SERVICES, [redis, [*postgres, "--fsync=off"]]):
        stack.enter_context(running(*groups.command(name, *argv), cwd=directory))
    await_true(lambda: succeeds(programs / "pgbench", *postgres_at, "-i", "postgres"))
    return [
        ["timeout", SECONDS, "redis-benchmark", "-s", redis_at, "-l", "-t", "get,set"],
        [programs / "pgbench", *postgres_at, "-n", "-C", "-c2", f"-T{SECONDS}", "postgres"],
        groups.command(SERVICES[2], "timeout", SECONDS, "sh", "-c", "while /bin/true; do :; done"),
    ]


def signal_servers(groups: Any, number: int) -> None:
    for name in SERVICES:
        for pid in (groups.directories(name)[0] / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), number)


def load_and_churn(groups: Any, loads: list[list[Word]]) -> None:
    signal_servers(groups, signal.SIGCONT)
    with ExitStack() as stack:
        clients = [stack.enter_context(running(*argv)) for argv in loads]
        while any(client.poll() is None for client in clients):
            name = f"passing-{time.monotonic_ns()}.scope"
            output_of(*groups.command(name, "sleep", 0.3))
            groups.remove(name)
    signal_servers(groups, signal.SIGSTOP)


def run_round(groups: Any, loads: list[list[Word]], scraper: Scraper) -> dict[str, float]:
    """Each error in percent. The servers are stopped at both ends, where the readings differ."""
    with running(PRONY, "ps", "--json", "--duration", "1h", stdout=subprocess.PIPE) as ps:
        scraper.after_a_scan()  # by the second, ps has begun
        first = scraper.after_a_scan()
        before = [groups.cpu_s(name) for name in SERVICES]
        load_and_churn(groups, loads)
        last = scraper.after_a_scan()
        used = [groups.cpu_s(name) - cpu_s for name, cpu_s in zip(SERVICES, before)]
        ps.send_signal(signal.SIGINT)
        report = json.loads(ps.communicate()[0])

    def rise(family: str, label: str = "") -> float:
        series = [name for name in last if name.startswith(f"{family}{{") and label in name]
        return sum(last[name] - first.get(name, 0) for name in series)

    errors = {}
    listed = {group["path"]: group for group in report["cgroups"]}
    for name, cpu_s in zip(SERVICES, used):
        served = rise("prony_service_cpu_seconds_total", f'"{groups.path(name)}"')
        errors[f"ps, CPU time of {name}"] = listed[groups.path(name)]["cpu_s"] / cpu_s
        errors[f"serve, CPU time of {name}"] = served / cpu_s
    joules = sum(group["energy_estimate_j"] for group in listed.values())
    joules += report["idle_energy_j"] + report["unattributed_energy_j"]
    errors["ps, sum of the energy"] = joules / report["total_energy_j"]
    joules = rise("prony_service_energy_estimate_joules_total")
    joules += rise(PARTS, "idle") + rise(PARTS, "unattributed")
    errors["serve, sum of the energy"] = joules / (
        rise("prony_system_energy_joules_total")
        or rise("prony_system_platform_energy_joules_total")
        or rise("prony_system_wall_energy_estimate_joules_total")
    )
    return {name: 100 * abs(share - 1) for name, share in errors.items()}


def run() -> None:
    need("postgresql", "redis-server", "redis-tools")
    with ExitStack() as stack:
        groups = stack.enter_context(cgroups_of_our_own())
        loads = start_services(stack, groups, stack.enter_context(scratch()))
        groups.create(SERVICES[2])
        signal_servers(groups, signal.SIGSTOP)
        stack.callback(signal_servers, groups, signal.SIGCONT)
        scraper = Scraper(stack)
        rounds = [run_round(groups, loads, scraper) for _ in range(ROUNDS)]
    for name in rounds[0]:
        errors = [errors[name] for errors in rounds]
        judge(f"{name}, error in %", median(errors), at_most=0.1 if "energy" in name else 1)
    note(f"{ROUNDS} rounds of {SECONDS} s, so each interval runs from the best round to the worst")
