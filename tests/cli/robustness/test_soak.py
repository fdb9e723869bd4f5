"""The daemon at 1 kHz with two loggers, a scraper and 100 readers, under kills, stops and a full
disk. PRONY_SOAK_S sets the length; `./dev soak` runs it for 20 minutes."""

import csv
import io
import os
import random
import re
import signal
import subprocess
import threading
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest
from recordings import start_daemon, stop
from support import PRONY, SANITIZERS, needs_root, program, prony, wait_for

SECONDS = float(os.environ.get("PRONY_SOAK_S", 8))
READERS, SPARED = 100, 10
DAEMON = "-i", "1ms", "-e", "cpu-clock"
TOTAL = "system.cpu_clock_ns"

# Some readers race the writer for the oldest frame, and some are lapped by it.
RACERS, LAPPED_MS = 4, 2100
ALLOWED_GROWTH_KIB, PASSING_MAPPINGS = 64, 2

# The server keeps this much for its charts. By then the logger has had its largest batch.
HISTORY_S = 600

pytestmark = [needs_root, pytest.mark.skipif(bool(SANITIZERS), reason="measures its memory")]


@pytest.fixture
def small_disk(tmp_path, start):
    """A file system that only this test sees, and that ends with it."""
    (place := tmp_path / "disk").mkdir()
    # The daemon drops its capabilities, and may then enter the root only of a process without any.
    hold = "setpriv --bounding-set=-all --inh-caps=-all sh -c 'echo; exec cat'"
    script = f"mount -t tmpfs -o size=32m,mode=755 none {place} && exec {hold}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = start("unshare", "--mount", "sh", "-c", script, **pipes)
    if not holder.stdout.readline():
        pytest.skip("cannot mount a small file system")
    return Path(f"/proc/{holder.pid}/root{place}")


def holdings(process):
    """The least of a few looks, since a refresh holds a descriptor for a moment."""
    proc, looks = Path(f"/proc/{process.pid}"), []
    for _ in range(5):
        kib = int(re.search(r"RssAnon:\s+(\d+)", (proc / "status").read_text())[1])
        maps = len((proc / "maps").read_text().splitlines())
        looks.append((kib, len(os.listdir(proc / "fd")), maps))
        time.sleep(0.02)
    return tuple(map(min, zip(*looks)))


def check_recording(lines):
    """Gives its number of rows."""
    counters, last, count, names = set(), {}, 0, None
    for row in csv.reader(lines):
        if row[0].startswith("#"):
            counters |= {row[1]} if row[0] == "# meter" and row[3] == "counter" else set()
        elif not names:
            names = row
            rising = [i for i, name in enumerate(names) if name in counters | {"time_s"}]
            parts = [i for i, name in enumerate(names) if re.match(r"cpu\d+.cpu_clock_ns", name)]
            total = names.index(TOTAL)
        else:
            assert len(row) == len(names)
            for i in rising:
                if row[i]:
                    assert float(row[i]) >= last.get(i, 0), (names[i], row)
                    last[i] = float(row[i])
            assert not row[total] or int(row[total]) == sum(int(row[i]) for i in parts), row
            count += 1
    return count


class Scraper(threading.Thread):
    def __init__(self, url):
        super().__init__(daemon=True)
        self.url, self.scrapes, self.faults, self.done = url, 0, [], threading.Event()

    def run(self):
        last, opener = {}, urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while not self.done.wait(0.2):
            try:
                text = opener.open(self.url, timeout=60).read().decode()
            except OSError as error:
                self.faults.append(error)
                continue
            for series, value in re.findall(r"^(\w+_total\S*) (\S+)$", text, re.MULTILINE):
                if float(value) < last.get(series, 0):
                    self.faults.append((series, value, last[series]))
                last[series] = float(value)
            self.scrapes += 1


class Deployment:
    """One logger writes to the small disk and is killed. The other, the server and some readers
    are only ever stopped, so that a leak has the whole run in which to show."""

    def __init__(self, start, directory, disk):
        self.start, self.directory, self.disk = start, directory, disk
        self.random, self.tally, self.stopped = random.Random(1), Counter(), {}
        self.daemon = start_daemon(start, *DAEMON)
        self.counts = open(directory / "frames", "a")
        self.readers = [self.new_reader(index) for index in range(READERS)]
        self.logger = start(
            PRONY, "log", "-o", directory / "all.csv.zst", stderr=subprocess.DEVNULL
        )
        self.victim = self.new_victim()
        self.server = start(
            PRONY,
            "serve",
            "--listen",
            "0",
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.scraper = Scraper(self.server.stdout.readline().split()[-1])
        self.scraper.start()

    def new_reader(self, index):
        pause_ms = LAPPED_MS if index % 5 == 0 else self.random.randint(2, 100)
        return self.start(
            program("soak_reader"), 0 if index < RACERS else pause_ms, stdout=self.counts
        )

    def new_victim(self):
        path = self.disk / "short.csv"
        logger = self.start(PRONY, "log", "-o", path, stderr=subprocess.PIPE, text=True)
        wait_for(lambda: path.exists() and TOTAL in path.read_text())
        return logger

    def replace_victim(self):
        self.victim.communicate()
        path = self.disk / "short.csv"
        text = path.read_text()
        self.tally["rows in cut recordings"] += check_recording(text.split("\n")[:-1])
        path.unlink()
        self.victim = self.new_victim()
        return text

    def kill_reader(self):
        index = self.random.randrange(SPARED, READERS)
        assert self.readers[index].poll() is None
        self.readers[index].kill()
        self.readers[index].wait()
        self.readers[index] = self.new_reader(index)

    def kill_logger(self):
        assert self.victim.poll() is None, self.victim.stderr.read()
        self.victim.kill()
        self.replace_victim()

    def kill_daemon(self, meanwhile=None):
        assert self.daemon.poll() is None
        self.daemon.kill()
        self.daemon.communicate()
        meanwhile() if meanwhile else time.sleep(self.random.uniform(0, 0.5))
        self.daemon = start_daemon(self.start, *DAEMON)

    def stop_one(self):
        reader = self.random.choice(self.readers)
        process = self.random.choice(
            [self.daemon, self.logger, self.server, self.victim, reader, reader]
        )
        process.send_signal(signal.SIGSTOP)
        self.stopped[process] = time.monotonic() + self.random.uniform(0, 3)

    def resume(self, now=float("inf")):
        for process in [process for process, until in self.stopped.items() if until <= now]:
            process.send_signal(signal.SIGCONT)
            del self.stopped[process]

    def fill_disk(self):
        self.resume()
        with open(ballast := self.disk / "ballast", "wb", buffering=0) as file:
            with pytest.raises(OSError, match="No space"):
                while file.write(bytes(1 << 16)):
                    pass
        assert self.victim.wait(60) == 1 and "No space left" in self.victim.stderr.read()
        other = prony("daemon", "--board", self.disk / "other", *DAEMON, status=1)
        assert "No space left" in other.stderr
        ballast.unlink()
        assert self.replace_victim().endswith("\n")

    def abuse(self, seconds, acts):
        """Each act at least once, and then at random."""
        end, due = time.monotonic() + seconds, list(acts)
        while due or time.monotonic() < end:
            act = due.pop() if due else self.random.choices(list(acts), acts.values())[0]
            if act in (self.kill_logger, self.kill_daemon):
                self.resume()
            act()
            self.tally[act.__name__] += 1
            time.sleep(self.random.uniform(0, 0.4))
            self.resume(time.monotonic())
            assert not self.scraper.faults
            assert all(reader.poll() is None for reader in self.readers)
        self.resume()

    def holdings(self, *names):
        """Once all have found the daemon again."""
        time.sleep(2.5)
        assert self.daemon.poll() is None, self.daemon.stderr.read()
        spared = {f"reader {index}": self.readers[index] for index in range(SPARED)}
        return {name: holdings(spared.get(name) or getattr(self, name)) for name in names}


def test_soak(tmp_path, start, small_disk, monkeypatch):
    monkeypatch.setenv("PRONY_BOARD", str(small_disk / "board"))
    deployment, began = Deployment(start, tmp_path, small_disk), time.monotonic()
    mild = {
        deployment.kill_reader: 20,
        deployment.stop_one: 8,
        deployment.kill_logger: 2,
        deployment.fill_disk: 0.5,
    }
    harsh = {**mild, deployment.kill_daemon: 1}
    readers, buffering = [f"reader {index}" for index in range(SPARED)], ["logger", "server"]

    deployment.abuse(0.02 * SECONDS, harsh)
    before = deployment.holdings("daemon", *readers)
    deployment.abuse(0.4 * SECONDS, mild)
    after = deployment.holdings("daemon")
    deployment.abuse(0.1 * SECONDS, harsh)
    before |= deployment.holdings(*buffering)
    buffers_are_full = time.monotonic() - began > HISTORY_S
    deployment.abuse(0.48 * SECONDS, harsh)
    after |= deployment.holdings(*readers, *buffering)

    deployment.scraper.done.set()
    deployment.scraper.join()
    for process in deployment.logger, deployment.server, deployment.daemon:
        stop(process)
    with subprocess.Popen(
        ["zstd", "-dc", tmp_path / "all.csv.zst"], stdout=subprocess.PIPE
    ) as zstd:
        deployment.tally["rows"] = check_recording(io.TextIOWrapper(zstd.stdout))
    deployment.tally["frames"] = sum(map(int, (tmp_path / "frames").read_text().split()))
    deployment.tally["scrapes"] = deployment.scraper.scrapes
    print(f"\n{dict(deployment.tally)}\nKiB, descriptors and mappings:")
    for name in before:
        print(f"  {name}: {before[name]} then {after[name]}")

    assert all(deployment.tally.values()) and not deployment.scraper.faults
    for name, (kib, descriptors, mappings) in before.items():
        if buffers_are_full or name not in buffering:
            assert after[name][0] <= kib + ALLOWED_GROWTH_KIB, name
        assert after[name][1] <= descriptors and after[name][2] <= mappings + PASSING_MAPPINGS, name
