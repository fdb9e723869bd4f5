"""Regions in asyncio's tasks.

libprony nests regions by thread, but tasks take turns on one thread. So each task's innermost
region is kept in a context variable, and the thread switches to it whenever the loop runs that
task. While the loop waits, the regions that no other task contests stay open.

This runs inside the program's event loop, so nothing here may raise an exception.
"""

from __future__ import annotations

import asyncio
import ctypes
import sys
import threading
from asyncio import _get_running_loop
from contextvars import ContextVar
from typing import Any

from ._library import library_path

Path = tuple[bytes, ...]

_native = ctypes.PyDLL(library_path())


class Call:
    """One use of a region by a task. The tasks that it creates inherit it, and may outlast it."""

    __slots__ = ("outer", "path")

    def __init__(self, outer: Call | None, name: bytes) -> None:
        self.outer = outer
        self.path: Path = (*_path_of(outer), name)


def _path_of(call: Call | None) -> Path:
    return call.path if call else ()


_innermost: ContextVar[Call | None] = ContextVar("prony_region", default=None)


class ThreadRegions(threading.local):
    def __init__(self) -> None:
        self.entered: Path = ()  # the tasks' regions that are open in libprony
        self.calls: dict[Call, None] = {}  # those open in any task, oldest first
        self.names_within: dict[Path, dict[bytes, int]] = {}  # their number, by outer path and name
        self.has_warned = False

    def still_open(self, call: Call | None) -> Call | None:
        while call and call not in self.calls:
            call = call.outer
        return call

    def switch_to(self, path: Path) -> None:
        if (entered := self.entered) == path:
            return
        self.entered = path
        while entered != path[: len(entered)]:
            _native.prony_region_end(entered[-1])
            entered = entered[:-1]
        for name in path[len(entered) :]:
            _native.prony_region_resume(name)

    def uncontested(self) -> Path:
        path: Path = ()
        while len(names := self.names_within.get(path, ())) == 1:
            path += tuple(names)
        return path

    def enter_task(self, loop: object) -> Call | None:
        """Returns the running task's innermost region, having switched to it."""
        call = self.still_open(_innermost.get())
        if _path_of(call) != self.entered:
            self.switch_to(_path_of(call))
            if not self.has_warned and not _follows(loop):
                self.has_warned = True
                _native.prony_region_note_mistake(
                    b"the regions of tasks overlapped in an event loop of %a, which hides when "
                    b"each task runs, so their figures are mixed; use asyncio's own loop"
                    % type(loop).__module__
                )
        return call

    def push(self, call: Call) -> None:
        names = self.names_within.setdefault(call.path[:-1], {})
        names[call.path[-1]] = names.get(call.path[-1], 0) + 1
        self.calls[call] = None
        self.entered = call.path
        _innermost.set(call)

    def forget(self, call: Call) -> None:
        outer, name = call.path[:-1], call.path[-1]
        names = self.names_within.get(outer, {})
        if (others := names.pop(name, 1) - 1) > 0:
            names[name] = others
        elif not names:
            self.names_within.pop(outer, None)
        self.calls.pop(call, None)

    def oldest(self, name: bytes) -> Call | None:
        return next((call for call in list(self.calls) if call.path[-1] == name), None)


_thread = ThreadRegions()
_has_tasks = _is_wrapped = False


def _follows(loop: object) -> bool:
    return _is_wrapped and isinstance(loop, asyncio.BaseEventLoop)


def _wrap_callbacks() -> None:
    """asyncio has no public hook for a switch of tasks. A version without these is left alone."""
    global _is_wrapped
    run: Any = getattr(asyncio.Handle, "_run", None)
    if not run or not hasattr(asyncio.Handle, "_context"):
        return

    def run_in_regions(handle: Any, *args: object, **kwargs: object) -> object:
        thread, context = _thread, getattr(handle, "_context", None)
        thread.switch_to(_path_of(thread.still_open(context.get(_innermost))) if context else ())
        try:
            return run(handle, *args, **kwargs)
        finally:
            del handle, context  # a traceback keeps this frame, which must not keep the task alive
            # If loops are nested, the caller is itself in a task.
            thread.switch_to(_path_of(thread.still_open(_innermost.get())) or thread.uncontested())

    _is_wrapped = True
    setattr(asyncio.Handle, "_run", run_in_regions)


def begin(name: bytes) -> None:
    """Replaces prony_region_begin()."""
    global _has_tasks
    if (loop := _get_running_loop()) is None:
        if _has_tasks and _thread.entered:  # a loop has stopped while its tasks were in regions
            _thread.switch_to(())
        _native.prony_region_begin(name)
        return
    _has_tasks = True
    if not _is_wrapped and isinstance(loop, asyncio.BaseEventLoop):
        _wrap_callbacks()
    call = Call(_thread.enter_task(loop), name)
    _native.prony_region_begin(name)
    _thread.push(call)


def end(name: bytes) -> None:
    """Replaces prony_region_end(). It may be called by another task that finishes a generator, or
    by the garbage collector for an abandoned task."""
    own = call = None
    if _has_tasks and (loop := _get_running_loop()) is not None:
        own = _thread.enter_task(loop)
        call = own if own and own.path[-1] == name else _thread.oldest(name)
    elif _has_tasks and (_thread.calls or _thread.entered):
        _thread.switch_to(())
        call = _thread.oldest(name) if sys.exc_info()[0] is GeneratorExit else None
    if call:
        _thread.forget(call)
        _thread.switch_to(_path_of(_thread.still_open(own)))
    else:
        _native.prony_region_end(name)
