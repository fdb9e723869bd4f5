"""Marks named parts of a program."""

from __future__ import annotations

import ctypes
import functools
import os
import sys

from ._decorate import decorate
from ._library import library, library_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

    from ._decorate import Function

MAX_NAME_BYTES = 100

# These have no prototypes and keep the GIL, each of which would cost more than the call itself.
_begin: Callable[[bytes], object]
_end: Callable[[bytes], object]
_native: ctypes.PyDLL | None = None


class Region:
    """What region() returns. It has no state, so threads and recursive calls can share it."""

    __slots__ = ("name", "_encoded")

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region is named by a string, as in @prony.region("solve")')
        self.name, self._encoded = name, name.encode(errors="replace")
        if not 0 < len(self._encoded) <= MAX_NAME_BYTES or "\0" in name:
            raise ValueError(f"a region's name has 1 to {MAX_NAME_BYTES} bytes, and no NUL")
        if not _native:
            _bind()

    def __enter__(self) -> None:
        if _awaits_asyncio and "asyncio" in sys.modules:
            _follow_tasks()
        _begin(self._encoded)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _end(self._encoded)

    def __call__(self, function: Function) -> Function:
        return decorate(function, lambda: self)

    def __reduce__(self) -> tuple[Callable[[str], Region], tuple[str]]:
        return region, (self.name,)


@functools.lru_cache(maxsize=4096)
def region(name: str) -> Region:
    """A context manager and decorator that counts its code in the region `name`.

    Regions nest. `prony stat` and `prony log` report them, and so does prony.regions().
    """
    return Region(name)


def _bind() -> None:
    global _native, _begin, _end
    library()
    native = ctypes.PyDLL(library_path())
    _begin, _end, _native = native.prony_region_begin, native.prony_region_end, native
    os.register_at_fork(before=_watch_workers)
    _watch_workers()


_awaits_asyncio = True


def _follow_tasks() -> None:
    global _awaits_asyncio, _begin, _end
    _awaits_asyncio = False  # first, since an import hook may begin a region
    try:
        from ._tasks import begin as _begin, end as _end
    except ImportError:  # asyncio is still being imported, or the interpreter is exiting
        _awaits_asyncio = True


_watches_workers = False


def _watch_workers() -> None:
    """A forked worker of multiprocessing ends by _exit(), which would lose its regions."""
    global _watches_workers
    if _watches_workers or "multiprocessing.util" not in sys.modules:
        return
    util = sys.modules["multiprocessing.util"]
    _watches_workers = True

    def send_at_exit(_: object = None) -> None:
        util.Finalize(None, library().prony_regions_send, exitpriority=-sys.maxsize)

    util.register_after_fork(Region, send_at_exit)
    if sys.modules["multiprocessing"].parent_process():
        send_at_exit()
