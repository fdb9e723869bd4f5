"""Regions in asyncio's tasks.

libprony nests regions by thread, but tasks take turns on one thread. So each task's open regions
are kept in a context variable, and the thread switches to them whenever the loop runs that task.
While the loop waits, the regions that no other task contests stay open.
"""

from __future__ import annotations

import asyncio
import ctypes
import threading
from collections import Counter, defaultdict
from contextvars import ContextVar
from typing import Any, Callable

Stack = tuple[bytes, ...]
Marker = Callable[[bytes], object]

_task_stack: ContextVar[Stack] = ContextVar("prony_regions", default=())


class ThreadRegions(threading.local):
    def __init__(self, native: ctypes.PyDLL) -> None:
        self.resume, self.end = native.prony_region_resume, native.prony_region_end
        self.entered: Stack = ()  # the tasks' regions that are open in libprony
        self.open_within: defaultdict[Stack, Counter[bytes]] = defaultdict(Counter)  # in any task

    def switch_to(self, stack: Stack) -> None:
        entered = self.entered
        while entered != stack[: len(entered)]:
            self.end(entered[-1])
            entered = entered[:-1]
        for name in stack[len(entered) :]:
            self.resume(name)
        self.entered = stack

    def uncontested(self) -> Stack:
        stack: Stack = ()
        while len(names := self.open_within.get(stack, ())) == 1:
            stack += tuple(names)
        return stack

    def push(self, name: bytes) -> None:
        self.open_within[self.entered][name] += 1
        self.entered += (name,)
        _task_stack.set(self.entered)

    def pop(self) -> None:
        outer, name = self.entered[:-1], self.entered[-1]
        self.open_within[outer] -= Counter([name])
        self.entered = outer
        _task_stack.set(outer)


def _switch_at_each_callback(thread: ThreadRegions) -> None:
    """asyncio has no public hook for this. A loop that bypasses Handle switches only at edges."""
    run = asyncio.Handle._run

    def run_in_regions(handle: Any) -> None:
        thread.switch_to(handle._context.get(_task_stack, ()))
        try:
            run(handle)
        finally:
            thread.switch_to(thread.uncontested())

    setattr(asyncio.Handle, "_run", run_in_regions)


def task_aware_markers(native: ctypes.PyDLL) -> tuple[Marker, Marker]:
    """Replacements for prony_region_begin() and prony_region_end()."""
    begin, end = native.prony_region_begin, native.prony_region_end
    running_loop, thread = asyncio._get_running_loop, ThreadRegions(native)
    has_tasks = False

    def begin_in_task(name: bytes) -> None:
        nonlocal has_tasks
        if not running_loop():
            if has_tasks and thread.entered:
                thread.switch_to(())
            begin(name)
            return
        if not has_tasks:
            has_tasks = True
            _switch_at_each_callback(thread)
        thread.switch_to(_task_stack.get())
        begin(name)
        thread.push(name)

    def end_in_task(name: bytes) -> None:
        if has_tasks and running_loop():
            thread.switch_to(_task_stack.get())
            if thread.entered[-1:] == (name,):
                thread.pop()
        elif has_tasks and thread.entered:  # a loop has stopped while its tasks were in regions
            thread.switch_to(())
        end(name)

    return begin_in_task, end_in_task
