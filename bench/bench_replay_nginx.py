"""clone and replay: nginx, balancing wrk's requests over two backends"""

import re
import socket
from pathlib import Path
from typing import Optional

from harness import Word, need, output_of
from replay_trial import await_true, running, scratch, try_program

CONNECTIONS = 64

PACE = """
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")
local time, due = ffi.new("long[2]"), nil
function delay()
    ffi.C.clock_gettime(1, time)
    local now = tonumber(time[0]) * 1e3 + tonumber(time[1]) / 1e6
    due = (due or now) + 1e3 / RATE
    return math.max(0, due - now)
end
"""


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def nginx(directory: Path, name: str, http: str) -> list[Word]:
    paths = "".join(
        f"{kind}_temp_path {directory}/{name}-{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (directory / name).write_text(
        f"daemon off; pid {directory}/{name}.pid; events {{}}"
        f" http {{ access_log off; keepalive_requests 100000; {paths} {http} }}"
    )
    return ["/usr/sbin/nginx", "-e", "stderr", "-c", directory / name]


def run() -> None:
    need("nginx-light", "wrk")
    front, *backs = (f"127.0.0.1:{port}" for port in free_ports(3))
    backend = "".join(f"server {{ listen {back}; return 200 {'x' * 1000}; }}" for back in backs)
    balancer = (
        f"upstream pool {{ server {backs[0]}; server {backs[1]}; keepalive {CONNECTIONS}; }}"
        f" server {{ listen {front}; location / {{ proxy_pass http://pool;"
        " proxy_http_version 1.1; proxy_set_header Connection ''; } }"
    )

    with scratch() as directory:

        def drive(rate: Optional[float], seconds: float) -> float:
            """wrk has no rate of its own, so each connection waits for its next turn."""
            script = directory / "pace.lua"
            script.write_text(PACE.replace("RATE", str(rate)) if rate else "")
            argv = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds:.0f}", "-s", str(script)]
            report = output_of("wrk", *argv, f"http://{front}/")
            if "Non-2xx" in report:
                raise RuntimeError(report)
            return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])

        with running(*nginx(directory, "backend", backend)):
            with running(*nginx(directory, "balancer", balancer)) as server:
                await_true(lambda: len(list(directory.glob("*.pid"))) == 2)
                try_program(server.pid, drive, "requests")
