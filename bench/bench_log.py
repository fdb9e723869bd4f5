"""the logger under 250,000 frames a second, each of 40 changing full-width values"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from background import cores_used, running
from harness import PRONY, Estimate, judge, median, note, program

RATE = 250_000
SECONDS = 6  # three times what the ring holds


def run() -> None:
    flood, frames = program("flood_board"), RATE * SECONDS
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tempfile.TemporaryDirectory(
        dir="/dev/shm"
    ) as board, tempfile.TemporaryDirectory() as disk:
        env, path = {**os.environ, "PRONY_BOARD": board}, Path(disk) / "flood.csv"
        with running(flood, "write", RATE, frames, env=env, **pipes) as writer:
            assert writer.stdin and writer.stdout and writer.stdout.readline()
            with running(PRONY, "log", "--plain", "-f", path, "app.*", env=env) as logger:
                time.sleep(0.5)
                print(file=writer.stdin, flush=True)
                time.sleep(1)
                cores = [cores_used(0.5, logger.pid) for _ in range(2 * SECONDS - 3)]
                offered = float(writer.stdout.readline())
                writer.wait()
        with path.open() as recording:
            good = int(subprocess.check_output([flood, "check"], stdin=recording))
        megabytes = path.stat().st_size / 1e6

    judge("frames offered a second", Estimate(offered, offered, offered), at_least=0.999 * RATE)
    missing = frames - good
    judge(f"frames lost or altered, of {frames:,}", Estimate(missing, missing, missing), at_most=0)
    judge("frames for a second of its CPU", median([RATE / n for n in cores]), at_least=RATE)
    note(f"{megabytes / SECONDS:.0f} MB/s to a file; every value read back and compared exactly")
