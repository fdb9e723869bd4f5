"""clone and replay: PostgreSQL under pgbench"""

import os
import re
import subprocess
from pathlib import Path
from typing import Any, Optional

from harness import Word, need, words
from replay_trial import await_true, running, scratch, try_program


def run() -> None:
    need("postgresql")
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with scratch() as directory:
        options: dict[str, Any] = {"cwd": directory, "user": None if os.geteuid() else "nobody"}
        server_at: list[Word] = ["-h", directory, "-U", "bench"]

        def call(name: str, *argv: Word) -> "subprocess.CompletedProcess[str]":
            command = words([programs / name, *argv])
            return subprocess.run(command, capture_output=True, text=True, **options)

        def drive(rate: Optional[float], seconds: float) -> float:
            argv = ["-n", "-c4", f"-T{seconds:.0f}", *([f"-R{rate}"] if rate else [])]
            report = call("pgbench", *server_at, *argv, "postgres").stdout
            return float(re.findall(r"tps = (\S+)", report)[0])

        call("initdb", "--no-sync", "-U", "bench", "data").check_returncode()
        settings = ["--listen_addresses=", "--fsync=off", "--autovacuum=off"]
        with running(
            programs / "postgres", "-Ddata", "-k", directory, *settings, **options
        ) as server:
            await_true(lambda: call("pg_isready", *server_at).returncode == 0)
            call("pgbench", *server_at, "-i", "-s4", "postgres").check_returncode()
            try_program(server.pid, drive, "transactions")
