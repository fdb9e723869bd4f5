"""What the tests of the daemon and the logger share."""

import csv
import subprocess
from collections import namedtuple
from pathlib import Path

from formula import TIME
from simulator import Machine
from support import PRONY, program, wait_for

WATTS = 50
ZONE = "sys/class/powercap/intel-rapl:0"

Recording = namedtuple("Recording", "comments names rows")


def powered_machine(root, microjoules=TIME * (WATTS * 1e6), **options):
    machine = Machine(root, **options)
    machine.put(
        {
            f"{ZONE}/name": "package-0",
            f"{ZONE}/max_energy_range_uj": 262143328850,
            f"{ZONE}/energy_uj": microjoules + 1000000,
        }
    )
    return machine


def start_daemon(start, *argv, binary=PRONY, **options):
    """Returns once it publishes, with what it has said in `.said`."""
    daemon = start(binary, "daemon", *argv, stderr=subprocess.PIPE, text=True, **options)
    daemon.said = ""
    while "publishing" not in daemon.said:
        line = daemon.stderr.readline()
        assert line, daemon.said
        daemon.said += line
    return daemon


def stop(process, status=0):
    """Gives the rest of its standard error."""
    process.terminate()
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == status, errors
    return errors


class App:
    """Publishes app.test.n and app.test.total, a frame at a time."""

    def __init__(self, start, period_us=0):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = start(program("publish_frames"), period_us, **pipes)
        self.commit(1)

    def commit(self, count):
        print(count, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def close(self):
        self.process.communicate()


def parse(text):
    """Cells stay text; a last row that is cut short is left out."""
    lines = list(csv.reader(text.split("\n")[:-1]))
    names, *rows = [line for line in lines if not line[0].startswith("#")] or [[]]
    assert all(len(row) == len(names) for row in rows)
    times = [float(row[0]) for row in rows]
    assert all(before < after for before, after in zip(times, times[1:]))
    comments = [line for line in lines if line[0].startswith("#")]
    return Recording(comments, names, [dict(zip(names, row)) for row in rows])


def read(path):
    if not Path(path).exists():
        return parse("")
    if str(path).endswith(".zst"):
        return parse(subprocess.run(["zstd", "-dcq", path], capture_output=True).stdout.decode())
    return parse(Path(path).read_text())


def column(recording, name):
    return [float(row[name]) for row in recording.rows if row.get(name)]


def wait_for_rows(path, count):
    wait_for(lambda: len(read(path).rows) >= count)
