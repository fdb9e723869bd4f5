"""Measures a block of code, and reads the machine's meters."""

from __future__ import annotations

import ctypes
import math
import time
from os import getpid  # by name, since the measured code may be a test that replaces it

from ._decorate import decorate
from ._library import ClientOptions, Frame, Result, check, library, text
from ._reading import QUALITIES, Meters, Reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, Sequence

    from ._decorate import Function

STALE = 1  # PRONY_STALE

# A measurement says why any of these is missing.
EXPECTED_METERS = (
    "cmd.cpu_s cmd.cycles cmd.instructions cmd.energy_estimate_j cmd.wall_energy_estimate_j "
    "system.clock_mhz system.temp_c system.energy_j system.power_w"
).split()


def _options(globs: Sequence[str], interval_s: float | None = None) -> ClientOptions:
    if not all(isinstance(glob, str) for glob in globs):
        raise TypeError("meters are named by strings; as a decorator, write @prony.measure()")
    if interval_s is not None and not 0.001 <= interval_s <= 3600:
        raise ValueError("interval_s must be from 0.001 to 3600")
    names = (ctypes.c_char_p * (len(globs) + 1))(*(glob.encode() for glob in globs))
    return ClientOptions(ctypes.sizeof(ClientOptions), names, round((interval_s or 0) * 1e9))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _reading_of(result: Result) -> Reading:
    origin = text(result.unit), text(result.source), QUALITIES[result.quality]
    return Reading(
        result.value, *origin, _known(result.low), _known(result.high), text(result.note)
    )


class Measurement:
    """What measure() returns. Its results are set when the block or the decorated call ends."""

    def __init__(
        self,
        globs: Sequence[str],
        interval_s: float | None,
        report: Callable[[Measurement], object] | None,
    ) -> None:
        _options(globs, interval_s)
        self.meters = Meters()
        self.energy: Reading | None = None
        self._globs, self._interval_s, self._report = globs, interval_s, report
        self._handle, self._pid = ctypes.c_void_p(), 0

    def __enter__(self) -> Measurement:
        if self._handle:
            raise RuntimeError("this measurement is running; call prony.measure() for another")
        options = _options(self._globs, self._interval_s)
        self._pid = getpid()
        check(library().prony_measurement_start(options, self._handle))
        return self

    def __exit__(self, *exception: object) -> None:
        handle, self._handle = self._handle, ctypes.c_void_p()
        if getpid() != self._pid:  # the sampling threads did not survive the fork
            return
        try:
            check(library().prony_measurement_stop(handle))
            self._read_results(handle)
        finally:
            library().prony_measurement_close(handle)
        if self._report:
            self._report(self)

    def _read_results(self, handle: ctypes.c_void_p) -> None:
        native, meters = library(), Meters()
        index = 0
        while result := native.prony_measurement_result(handle, index):
            meters[text(result.contents.name)] = _reading_of(result.contents)
            index += 1
        for name in (*EXPECTED_METERS, *self._globs):
            if name not in meters and not any(wildcard in name for wildcard in "*?["):
                reason = native.prony_measurement_explain(handle, name.encode())
                meters.unavailable[name] = text(reason)
        energy = native.prony_measurement_energy(handle)
        self.meters, self.energy = meters, _reading_of(energy.contents) if energy else None

    def __call__(self, function: Function) -> Function:
        """Each call is measured by itself, and this object then has the results of the last."""
        decorated = decorate(
            function, lambda: Measurement(self._globs, self._interval_s, self._take_results)
        )
        setattr(decorated, "measurement", self)
        return decorated

    def _take_results(self, call: Measurement) -> None:
        self.meters, self.energy = call.meters, call.energy
        if self._report:
            self._report(call)

    def __str__(self) -> str:
        wall, cpu = (self.meters.get(name, "unknown") for name in ("cmd.wall_s", "cmd.cpu_s"))
        return f"wall time {wall}, CPU time {cpu}, energy {self.energy or 'unknown'}"


def measure(
    *globs: str,
    interval_s: float | None = None,
    report: Callable[[Measurement], object] | None = None,
) -> Measurement:
    """Measures the machine, and this process with all its threads and descendants.

    Use the result as a context manager or a decorator. `globs` choose the meters, and default to
    those of `prony stat`. `report`, such as print, is called with each finished measurement.
    """
    return Measurement(globs, interval_s, report)


def _read_meter(meter: int) -> Reading | None:
    native, frame, low, high = library(), Frame(), ctypes.c_double(), ctypes.c_double()
    if native.prony_meter_read(meter, frame) < 0 or frame.flags & STALE:
        return None
    native.prony_meter_range(meter, frame.value, low, high)
    unit, source = text(native.prony_meter_unit(meter)), text(native.prony_meter_source(meter))
    quality = QUALITIES[native.prony_meter_quality(meter)]
    return Reading(frame.value, unit, source, quality, _known(low.value), _known(high.value))


def _read_board(client: ctypes.c_void_p, globs: Sequence[str]) -> Meters:
    from fnmatch import fnmatchcase

    native, meters = library(), Meters()
    index = 0
    while meter := native.prony_board_meter(native.prony_client_board(client), index):
        index += 1
        name = text(native.prony_meter_name(meter))
        if globs and not any(fnmatchcase(name, glob) for glob in globs):
            continue
        if reading := _read_meter(meter):
            meters[name] = reading
        else:
            meters.unavailable[name] = text(native.prony_client_explain(client, name.encode()))
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in (*meters, *meters.unavailable)):
            meters.unavailable[glob] = text(native.prony_client_explain(client, glob.encode()))
    return meters


def get(*globs: str, duration_s: float = 0.25) -> Meters:
    """Reads the meters that match, such as "cpu*.clock_mhz"; with no globs, all of them.

    A running daemon answers at once. Otherwise this process samples for `duration_s`, and counters
    cover that time. What has no value is in the result's `unavailable`, with the reason.
    """
    native, client = library(), ctypes.c_void_p()
    check(native.prony_client_open(_options(globs), client))
    try:
        if not native.prony_client_uses_daemon(client):
            time.sleep(duration_s)
        return _read_board(client, globs)
    finally:
        native.prony_client_close(client)
