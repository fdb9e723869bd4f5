"""Detects, without Prony, when the machine is too loaded to wake a sleeping thread on time."""

import os
import threading
import time

PERIOD_S = 0.01
USUAL_LATENESS_S = 0.001


class Watchdog:
    """Within a with statement, a thread on each CPU sleeps repeatedly and records late wake-ups."""

    def __init__(self):
        self.stalls = {cpu: [] for cpu in os.sched_getaffinity(0)}
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self.watch, args=[cpu]) for cpu in self.stalls]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def watch(self, cpu):
        woke = time.monotonic()
        os.sched_setaffinity(0, {cpu})  # of this thread alone
        while not self.stopping.is_set():
            due = woke + PERIOD_S
            time.sleep(PERIOD_S)
            if (woke := time.monotonic()) > due + USUAL_LATENESS_S:
                self.stalls[cpu].append((due, woke))

    def longest_stall_s(self):
        return max((end - begin for cpu in self.stalls.values() for begin, end in cpu), default=0)

    def stalled_s(self, begin, end):
        """The most time that any CPU lost between two readings of time.monotonic()."""
        return max(
            sum(max(0, min(end, woke) - max(begin, due)) for due, woke in cpu)
            for cpu in self.stalls.values()
        )

    def explains(self, machine, gaps):
        """Whether there are gaps, and the machine stalled for a good part of each. A gap is a pair
        of times on the clock of a simulated machine."""
        origin = machine.origin_ns / 1e9
        return bool(gaps) and all(
            self.stalled_s(origin + begin, origin + end) > (end - begin) / 5 for begin, end in gaps
        )


def gaps_in(times, limit_s):
    """Each pair of consecutive times that are more than the limit apart."""
    return [(begin, end) for begin, end in zip(times, times[1:]) if end - begin > limit_s]
