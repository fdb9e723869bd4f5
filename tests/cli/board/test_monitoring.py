"""The queries in the docs, the Grafana dashboard and the rules, against a real Prometheus."""

import json
import re
import subprocess
import threading
from contextlib import ExitStack
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import debian
import pytest
from cgroups import Cgroups, NoCgroups
from sensor_machine import machine_with_sensors
from support import PRONY, ROOT, program, put, run, wait_for

pytestmark = pytest.mark.heavy

MONITORING = ROOT / "packaging/monitoring"
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1h"}


@pytest.fixture
def programs():
    try:
        return debian.unpacked("prometheus") / "usr/bin"
    except debian.NotAvailable as lack:
        pytest.skip(str(lack))


def documented_queries():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    spans = re.findall(r"`([^`\n]+)`", "".join(page.read_text() for page in pages))
    return [span for span in spans if re.search(r"\b(rate|increase|\w+_time)\(prony_|/ on ", span)]


def dashboard_queries():
    dashboard = (MONITORING / "grafana-dashboard.json").read_text()
    for name, value in VARIABLES.items():
        dashboard = dashboard.replace(name, value)
    panels = json.loads(dashboard)["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def rule_queries(get):
    """An alert has data only while it fires, so each of its comparisons is made to give 0 or 1."""
    for group in get("rules")["groups"]:
        for rule in group["rules"]:
            if rule["type"] == "recording":
                yield from (rule["query"], rule["name"])
            else:
                parts = re.split(r" (?:or|unless) ", rule["query"])
                yield from (re.sub(r" (>|==) ", r" \1 bool ", part) for part in parts)


@pytest.fixture
def plain_machine(start):
    """This machine as it is, with a service that reaches its quota."""
    with ExitStack() as stack:
        try:
            cgroups = stack.enter_context(Cgroups())
        except NoCgroups as lack:
            pytest.skip(str(lack))
        if not cgroups.set_quota("capped", 0.5):
            pytest.skip("needs the cpu controller")
        start(*cgroups.command("capped", program("workload"), "spin", 60))
        yield {}


@pytest.fixture
def simulated_metal(tmp_path):
    machine = machine_with_sensors(tmp_path / "m", packages=2)
    machine.file("sys/fs/cgroup/cgroup.controllers", "cpu memory")
    env, over = machine.live(), threading.Event()

    def count():
        """The simulator has no formulas for files that are opened with openat."""
        while not over.wait(0.2):
            ticks = int(machine.now() * 10)
            for group, cpus in ("", 4), ("capped.service", 1):
                quota = f"nr_periods {2 * ticks}\nnr_throttled {ticks}\nthrottled_usec {ticks}000"
                files = {
                    "cpu.stat": f"usage_usec {cpus * ticks}00000\n{quota}",
                    "cpu.pressure": f"some avg10=0.00 avg60=0.00 avg300=0.00 total={ticks}000",
                    "memory.current": cpus << 30,
                }
                put(machine.root / "sys/fs/cgroup" / group, files)

    (counter := threading.Thread(target=count)).start()
    wait_for((machine.root / "sys/fs/cgroup/capped.service/memory.current").exists)
    yield env
    over.set()
    counter.join()


def start_prometheus(start, programs, directory, target):
    """With the packaged configuration, but faster. Gives a function that calls its API."""
    config = (MONITORING / "prometheus.yml").read_text().replace("127.0.0.1:7766", target)
    config = config.replace("15s", "500ms\n  evaluation_interval: 500ms")
    (directory / "config.yml").write_text(config.replace("prony.r", f"{MONITORING}/prony.r"))
    log = directory / "log"
    with open(log, "w") as errors:
        argv = f"--config.file={directory}/config.yml", f"--storage.tsdb.path={directory}/data"
        start(programs / "prometheus", *argv, "--web.listen-address=127.0.0.1:0", stderr=errors)
    wait_for(lambda: "Server is ready" in log.read_text())
    address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]

    def get(path):
        with build_opener(ProxyHandler({})).open(f"http://{address}/api/v1/{path}") as reply:
            return json.load(reply)["data"]

    return get


@pytest.mark.parametrize("machine", ["plain_machine", "simulated_metal"])
def test_every_query_returns_data(machine, request, programs, start, tmp_path):
    env = request.getfixturevalue(machine)
    server = start(PRONY, "serve", "--listen", "0", env=env, stdout=subprocess.PIPE, text=True)
    target = re.search(r"http://(\S+)/metrics", server.stdout.readline())[1]
    get = start_prometheus(start, programs, tmp_path, target)

    lists = documented_queries(), dashboard_queries(), list(rule_queries(get))
    assert all(len(queries) >= 8 for queries in lists)
    for query in sum(lists, []):

        def has_numbers():
            rows = get(f"query?query={quote(query)}")["result"]
            return any(row["value"][1] not in ("NaN", "+Inf") for row in rows)

        try:
            wait_for(has_numbers, timeout=40)
        except AssertionError:
            pytest.fail(f"no data for {query}")
    assert {rule["health"] for group in get("rules")["groups"] for rule in group["rules"]} == {"ok"}
    meter = get("query?query=prony_attribution_info")["result"][0]["metric"]["meter"]
    assert meter == "system.energy_j" or machine == "plain_machine"


def test_the_rules_pass_their_tests(programs):
    run(programs / "promtool", "check", "config", MONITORING / "prometheus.yml")
    run(programs / "promtool", "test", "rules", ROOT / "tests/install/prony.rules.test.yml")
