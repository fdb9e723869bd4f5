import http.client
import json
import re
import signal
import socket
import subprocess
import time
from urllib.parse import quote

import debian
import pytest
from fake_gpus import FakeNvml, Gpu
from formula import TIME
from recordings import start_daemon
from sensor_machine import machine_with_sensors
from support import PRONY, as_nobody, program, prony, run, wait_for

ENERGY = 'prony_package_energy_joules_total{package="0"}'
POWER = 'prony_package_power_watts{package="0"}'

# Names that would collide, or break a convention, if they were made into metrics' names.
AWKWARD = [
    *("a.b level - 1", "a_b level - 2", "a-b level - 3", "A_B total - 4", "a_b_total level - 5"),
    *("wait_s level - 6", "wait_ns level - 7e9", "waitMs_count level ms 8", "up level req/s 9"),
    *("draw_w guess - 10", "sent_bytes total - 9007199254740", "never level - nan"),
]


def fetch(address, path, method="GET"):
    connection = http.client.HTTPConnection(*address, timeout=30)
    connection.request(method, path)
    with connection.getresponse() as response:
        response.text = response.read().decode()
    connection.close()
    return response


def parse(text):
    """{series: value}, without source and quality. Checks what any scrape must keep to."""
    series, families = {}, []
    for line in text.splitlines():
        if line.startswith("# HELP "):
            assert line.split()[2] not in families
            families.append(line.split()[2])
        elif line.startswith("# TYPE "):
            kind = "counter" if families[-1].endswith("_total") else "gauge"
            assert line == f"# TYPE {families[-1]} {kind}"
        else:
            name, value = line.rsplit(" ", 1)
            assert name.startswith(families[-1] + "{")
            assert ('quality="estimated"' in name) == ("_estimate_" in families[-1])
            name = re.sub(r',?(source|quality)="[^"]*"', "", name).replace("{}", "")
            assert name not in series
            series[name] = float(value)
    return series


class Server:
    def __init__(self, process):
        self.process = process
        host, port = re.search(r"http://(\S+):(\d+)/metrics", process.stdout.readline()).groups()
        self.address = host.strip("[]"), int(port)

    def text(self):
        return fetch(self.address, "/metrics").text

    def scrape(self):
        return parse(self.text())

    def scrape_with(self, name):
        return wait_for(lambda: name in (series := self.scrape()) and series)

    def connect(self):
        return socket.create_connection(self.address, timeout=30)


@pytest.fixture
def serve(start):
    """Starts servers, each of which must end well on SIGTERM."""
    processes = []

    def starter(*argv, listen="0", binary=PRONY, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(start(binary, "serve", "--listen", listen, *argv, **pipes, **options))
        return Server(processes[-1])

    yield starter
    for process in processes:
        process.terminate()
        errors = process.communicate(timeout=30)[1]
        assert process.returncode == 0, errors


def publish(start, app, meters):
    return start(program("publish_named"), app, *" ".join(meters).split())


def unpacked(package):
    try:
        return debian.unpacked(package) / "usr/bin"
    except debian.NotAvailable as lack:
        pytest.skip(str(lack))


def test_gpus_are_labelled_and_have_a_total(serve, tmp_path):
    server = serve(env=FakeNvml(tmp_path, Gpu(300), Gpu(80)).env)
    series = server.scrape_with('prony_gpu_power_watts{gpu="1"}')
    assert [series[f'prony_gpu_power_watts{{gpu="{n}"}}'] for n in (0, 1)] == [300, 80]
    assert series['prony_gpu_busy_ratio{gpu="0"}'] == pytest.approx(0.87)
    assert series['prony_gpu_clock_hertz{gpu="0"}'] == 1.41e9

    def joules(series):
        return [series.get(f'prony_gpu_energy_joules_total{{gpu="{n}"}}', 0) for n in (0, 1)]

    series = wait_for(lambda: min(joules(found := server.scrape())) > 80 and found)
    first, second = joules(series)
    assert first / second == pytest.approx(300 / 80, rel=0.15)
    assert series["prony_system_accelerator_power_watts"] == 380


def test_base_units_and_scopes_as_labels(serve, tmp_path):
    machine = machine_with_sensors(tmp_path / "m", packages=2, threads=2, busy=0.5, steal=0.1)
    server = serve(env=machine.sysroot())
    series = server.scrape_with(POWER)
    expected = {
        'prony_up{sampler="own"}': 1,
        'prony_cpu_info{cpu="7",core="3",die="1",package="1",l3cache="1",numa="1"}': 1,
        'prony_cpu_base_clock_hertz{cpu="7"}': 2.5e9,
        'prony_cpu_clock_hertz{cpu="7"}': pytest.approx(3e9, rel=0.1),
        'prony_cpu_busy_ratio{cpu="7"}': pytest.approx(0.5, abs=0.03),
        'prony_cpu_steal_ratio{cpu="7"}': pytest.approx(0.1, abs=0.03),
        'prony_core_temp_celsius{core="3"}': 51,
        'prony_package_power_watts{package="1"}': pytest.approx(90, rel=0.1),
        "prony_system_power_watts": pytest.approx(170, rel=0.1),
    }
    assert {name: series.get(name) for name in expected} == expected
    assert '{package="0",source="powercap",quality="measured"}' in server.text()


def test_this_machine_with_no_privilege(serve, public):
    options = {"binary": public / "prony", "env": {"PRONY_BOARD": str(public / "b")}}
    server = serve("system.*", **options, **as_nobody())
    assert server.address[0] == "127.0.0.1"
    series = server.scrape_with("prony_system_online_seconds_total")
    assert series["prony_system_online_seconds_total"] >= 0.9
    assert not any(name.startswith("prony_cpu_busy") for name in series)
    if "prony_system_wall_power_estimate_watts" in series:
        assert re.search(r"HELP \w+_estimate_watts .* [\d.]+ to [\d.]+ times", server.text())


def test_no_scraper_sees_energy_within_a_second(serve, start, tmp_path):
    # At 1 W a joule is a second, so the counter tells which moments were published.
    machine = machine_with_sensors(tmp_path / "m", joules=TIME)
    start_daemon(start, "-i", "1ms", env=machine.sysroot())
    server = serve(env=machine.sysroot())
    server.scrape_with(POWER)
    seen = set()
    while len({energy for energy, *_ in seen}) < 3:
        series = server.scrape()
        if POWER in series:
            seen.add((series[ENERGY], series["prony_system_energy_joules_total"], series[POWER]))
    totals = sorted(energy for energy, *_ in seen)
    assert len(totals) == 3 and all(energy == system for energy, system, _ in seen)
    assert min(totals[1] - totals[0], totals[2] - totals[1]) > 0.9  # a read may follow its stamp


def test_a_daemon_restart_leaves_a_gap_and_no_spike(serve, start, tmp_path):
    machine = machine_with_sensors(tmp_path / "m")
    daemon = start_daemon(start, env=machine.sysroot())
    server = serve(env=machine.sysroot())
    before = server.scrape_with(ENERGY)
    assert before['prony_up{sampler="daemon"}'] == 1

    began = machine.now()
    daemon.kill()
    gap = wait_for(lambda: not (s := server.scrape())['prony_up{sampler="daemon"}'] and s)
    assert {name.split("{")[0] for name in gap} == {
        *("prony_up", "prony_cpu_info", "prony_cpu_base_clock_hertz")
    }

    start_daemon(start, env=machine.sysroot())
    first = server.scrape_with(ENERGY)
    after = wait_for(lambda: (s := server.scrape()).get(ENERGY, 0) > first[ENERGY] and s)
    assert before[ENERGY] <= first[ENERGY] < before[ENERGY] + 80 * 3
    assert after[ENERGY] - first[ENERGY] < 80 * (machine.now() - began)
    assert [first[POWER], after[POWER]] == pytest.approx([80, 80], rel=0.2)


@pytest.mark.heavy
def test_a_daemon_takes_over_and_is_not_believed_while_it_hangs(serve, start, tmp_path):
    machine = machine_with_sensors(tmp_path / "m")
    server = serve(env=machine.sysroot())
    own = server.scrape_with(ENERGY)
    daemon = start_daemon(start, env=machine.sysroot())
    server.scrape_with('prony_up{sampler="daemon"}')
    assert server.scrape_with(ENERGY)[ENERGY] >= own[ENERGY]

    daemon.send_signal(signal.SIGSTOP)
    wait_for(lambda: ENERGY not in server.scrape())
    daemon.send_signal(signal.SIGCONT)
    assert server.scrape_with(POWER)[POWER] == pytest.approx(80, rel=0.2)


@pytest.mark.heavy
def test_the_charts_break_at_a_restart_and_have_no_spike(serve, start, tmp_path):
    machine = machine_with_sensors(tmp_path / "m")
    daemon = start_daemon(start, env=machine.sysroot())
    server = serve(env=machine.sysroot())

    def charted(name):
        document = json.loads(fetch(server.address, "/data.json").text)
        return document["recordings"][0]["meters"].get(name, {})

    before = wait_for(lambda: charted("package0.energy_j"))
    assert before["points"]["breaks"] == []
    daemon.kill()
    daemon.wait()
    start_daemon(start, env=machine.sysroot())
    for name in ("package0.power_w", "package0.energy_j"):
        after = wait_for(lambda: (m := charted(name))["points"]["breaks"] and m)
        assert [after["min"], after["max"]] == pytest.approx([80, 80], rel=0.2)


def test_the_page_has_the_meters_and_polls_for_more(serve, start):
    server = serve("app.*")
    publish(start, "db", ["depth level - 7"])
    wait_for(lambda: "app.db.depth" in fetch(server.address, "/data.json").text)
    page = fetch(server.address, "/")
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert '"app.db.depth"' in page.text and '"poll":"data.json"' in page.text


def test_applications_names_cannot_collide(serve, start):
    server = serve("app.*")
    leaver = publish(start, "my-app", AWKWARD)
    publish(start, "my_app", AWKWARD)
    server.scrape_with('prony_app_level{app="my-app",meter="a.b"}')
    series = server.scrape_with('prony_app_level{app="my_app",meter="a.b"}')
    assert len([name for name in series if name.startswith("prony_app_")]) == 2 * 11
    assert series.items() >= {
        ('prony_app_level{app="my-app",meter="a-b"}', 3),
        ('prony_app_amount_total{app="my-app",meter="A_B"}', 4),
        ('prony_app_level_seconds{app="my-app",meter="wait_ns"}', 7),
        ('prony_app_level{app="my-app",meter="up",unit="req/s"}', 9),
        ('prony_app_level_estimate_watts{app="my-app",meter="draw_w"}', 10),
        ('prony_app_amount_bytes_total{app="my-app",meter="sent_bytes"}', 9007199254740),
    }
    leaver.kill()
    wait_for(lambda: "my-app" not in server.text())
    assert "my_app" in server.text()


def test_it_speaks_http(serve):
    server = serve("app.*")
    metrics = fetch(server.address, "/metrics?any=thing")
    assert metrics.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert fetch(server.address, "/metrics", "HEAD").text == ""
    assert fetch(server.address, "/metrics", "POST").status == 405
    assert fetch(server.address, "/metric").status == 404
    assert fetch(server.address, "/" + "x" * 20000).status == 414

    with server.connect() as client:  # it outlives a client that talks nonsense
        client.sendall(b"\x00\xff nonsense\r\n\r\n")
    connection = http.client.HTTPConnection(*server.address)
    for _ in range(3):
        connection.request("GET", "/metrics")
        with connection.getresponse() as response:
            assert b"prony_up" in response.read() and not response.will_close
    connection.close()


def test_ipv6(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    assert "prony_up" in serve("app.*", listen="[::1]:0").text()


@pytest.mark.parametrize(
    "address, cause",
    [
        ("127.0.0.1", "does not end in a port"),
        ("127.0.0.1:65536", "does not end in a port"),
        ("127.0.0.1:-1", "does not end in a port"),
        ("", "does not end in a port"),
        (":9000", "say 127.0.0.1:9000 for this machine alone"),
        ("127.1:0", "no numeric address"),
        ("::1:0", "no numeric address"),
        ("x" * 99 + ":0", "no numeric address"),
    ],
)
def test_a_bad_address(address, cause):
    assert cause in prony("serve", "--listen", address, status=2).stderr


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        errors = prony("serve", "--listen", address, status=1).stderr
    assert f"cannot listen on {address}: the port is taken" in errors


@pytest.mark.heavy
def test_slow_clients_lose_their_places(serve):
    server = serve("app.*")
    clients = [server.connect() for _ in range(128)]
    for client in clients:
        client.sendall(b"GET /metrics HTTP/1.1\r\nX-Slow: ")
    began = time.monotonic()
    with server.connect() as waiting:
        waiting.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        with pytest.raises(OSError):
            while time.monotonic() < began + 60:
                clients[0].send(b"x")
                time.sleep(0.1)
        assert waiting.recv(99).startswith(b"HTTP/1.1 200")
    assert time.monotonic() - began > 5
    for client in clients:
        client.close()


@pytest.mark.heavy
@pytest.mark.parametrize("simulated", [False, True])
def test_promtool_finds_no_fault(serve, start, tmp_path, simulated):
    promtool = unpacked("prometheus") / "promtool"
    publish(start, "MyApp", AWKWARD)
    wait_for(lambda: (tmp_path / "board/app.MyApp.board").exists())
    env = machine_with_sensors(tmp_path / "m", packages=2).sysroot() if simulated else {}
    server = serve(env=env)
    server.scrape_with('prony_app_level{app="MyApp",meter="a.b"}')
    assert len(server.scrape()) > 30
    done = run(promtool, "check", "metrics", input=server.text())
    assert done.stdout + done.stderr == ""


@pytest.mark.heavy
def test_a_real_prometheus_scrapes_it(serve, start, tmp_path):
    prometheus = unpacked("prometheus") / "prometheus"
    server = serve(env=machine_with_sensors(tmp_path / "m", packages=2).sysroot())
    job = {"job_name": "prony", "static_configs": [{"targets": ["%s:%d" % server.address]}]}
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}
    (tmp_path / "config.yml").write_text(json.dumps(config))
    log = tmp_path / "log"
    with open(log, "w") as errors:
        argv = [f"--config.file={tmp_path}/config.yml", f"--storage.tsdb.path={tmp_path}/data"]
        start(prometheus, *argv, "--web.listen-address=127.0.0.1:0", stderr=errors)
    wait_for(lambda: "Server is ready" in log.read_text())
    port = re.search(r'"Listening on" address=127.0.0.1:(\d+)', log.read_text())[1]

    def query(expression):
        reply = fetch(("127.0.0.1", int(port)), "/api/v1/query?query=" + quote(expression))
        return [float(row["value"][1]) for row in json.loads(reply.text)["data"]["result"]]

    wait_for(lambda: query("count_over_time(prony_system_power_watts[1m]) > 10"), timeout=60)
    assert query("min_over_time(up[1m])") == [1]
    assert query("scrape_samples_scraped") == [len(server.scrape())]
    assert query("sum(prony_package_power_watts)") == [pytest.approx(170, rel=0.1)]
    assert query("rate(prony_system_energy_joules_total[5s])") == [pytest.approx(170, rel=0.4)]
    by_package = "avg by (package) (prony_cpu_clock_hertz * on (cpu) group_right prony_cpu_info)"
    assert query(by_package) == pytest.approx([3e9, 3e9], rel=0.1)
