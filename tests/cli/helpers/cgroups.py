"""Real cgroups under a parent of our own, on a machine with cgroup v1, v2 or both."""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")


class NoCgroups(Exception):
    pass


class Cgroups:
    """A context manager. With `only`, they exist in just that hierarchy, such as "cpuacct"."""

    def __init__(self, only=None):
        self.parent = f"prony-test-{os.getpid()}-{time.monotonic_ns()}"
        names = [only] if only else ["", "unified", "cpuacct", "cpu", "memory"]
        mounts = [(MOUNT / name).resolve() for name in names]
        self.mounts = [m for m in dict.fromkeys(mounts) if (m / "cgroup.procs").exists()]

    def __enter__(self):
        try:
            if not self.mounts:
                raise FileNotFoundError("the hierarchy is not mounted")
            self.create("")
        except OSError as error:
            self.__exit__()
            raise NoCgroups(f"needs to create cgroups: {error}") from error
        for controller in "+cpu", "+memory":
            with suppress(OSError):
                (self.directories("")[0] / "cgroup.subtree_control").write_text(controller)
        return self

    def __exit__(self, *_):
        for top in self.directories(""):
            for directory, _, _ in os.walk(top, topdown=False):
                remove_cgroup(Path(directory))

    def path(self, name):
        return f"/{self.parent}/{name}".rstrip("/")

    def directories(self, name):
        return [mount / self.parent / name for mount in self.mounts]

    def create(self, name):
        for directory in self.directories(name):
            directory.mkdir(exist_ok=True)

    def remove(self, name):
        for directory in self.directories(name):
            remove_cgroup(directory)

    def command(self, name, *argv):
        """Creates the cgroup, and gives a command line that runs `argv` in it."""
        self.create(name)
        script = 'while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs"; shift; done; shift; exec "$@"'
        return [
            str(word) for word in ("sh", "-ec", script, "sh", *self.directories(name), "--", *argv)
        ]

    def set_quota(self, name, cpus):
        """Gives False without the cpu controller."""
        self.create(name)
        for directory in self.directories(name):
            for file in "cpu.max", "cpu.cfs_quota_us":
                if (directory / file).exists():
                    return (directory / file).write_text(f"{cpus * 100000:.0f}") > 0
        return False

    def cpu_s(self, name):
        directory = self.directories(name)[0]
        if (directory / "cpuacct.usage").exists():
            return int((directory / "cpuacct.usage").read_text()) / 1e9
        return int(re.search(r"usage_usec (\d+)", (directory / "cpu.stat").read_text())[1]) / 1e6


def remove_cgroup(directory):
    """Ends its processes too."""
    for _ in range(1000):
        with suppress(OSError):
            return directory.rmdir()
        for pid in (directory / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.01)
    return directory.rmdir()
