"""Loads libprony on first use, and declares the parts of its C API that the package calls."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p

SONAME = "libprony.so.1"


class Error(OSError):
    """A call of libprony failed, or the library could not be loaded."""


class ClientOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("meters", POINTER(c_char_p)), ("interval_ns", c_int64)]


class Result(ctypes.Structure):
    _fields_ = [
        *[(name, c_char_p) for name in ("name", "unit", "source", "note")],
        ("quality", c_int),
        *[(name, c_double) for name in ("value", "low", "high")],
    ]


class Frame(ctypes.Structure):
    _fields_ = [
        ("value", c_double),
        ("time_ns", c_int64),
        ("sequence", c_uint64),
        ("flags", c_uint64),
    ]


_HANDLE = c_void_p
_PROTOTYPES: dict[str, tuple[type | None, list[type]]] = {
    "last_error": (c_char_p, []),
    "client_open": (c_int, [POINTER(ClientOptions), POINTER(_HANDLE)]),
    "client_close": (None, [_HANDLE]),
    "client_board": (_HANDLE, [_HANDLE]),
    "client_uses_daemon": (c_int, [_HANDLE]),
    "client_explain": (c_char_p, [_HANDLE, c_char_p]),
    "board_meter": (_HANDLE, [_HANDLE, c_size_t]),
    "meter_name": (c_char_p, [_HANDLE]),
    "meter_unit": (c_char_p, [_HANDLE]),
    "meter_source": (c_char_p, [_HANDLE]),
    "meter_quality": (c_int, [_HANDLE]),
    "meter_read": (c_int, [_HANDLE, POINTER(Frame)]),
    "meter_range": (c_int, [_HANDLE, c_double, POINTER(c_double), POINTER(c_double)]),
    "measurement_start": (c_int, [POINTER(ClientOptions), POINTER(_HANDLE)]),
    "measurement_stop": (c_int, [_HANDLE]),
    "measurement_close": (None, [_HANDLE]),
    "measurement_result": (POINTER(Result), [_HANDLE, c_size_t]),
    "measurement_energy": (POINTER(Result), [_HANDLE]),
    "measurement_explain": (c_char_p, [_HANDLE, c_char_p]),
    "regions_read": (c_int, [POINTER(_HANDLE)]),
    "regions_free": (None, [_HANDLE]),
    "regions_json": (c_void_p, [_HANDLE]),
    "regions_table": (c_void_p, [_HANDLE]),
    "regions_send": (None, []),
}

_loaded: ctypes.CDLL | None = None


def library_path() -> str:
    """An installation puts the library, or a link to it, beside this file."""
    beside = os.path.join(os.path.dirname(__file__), SONAME)
    return os.environ.get("PRONY_LIBRARY") or (beside if os.path.exists(beside) else SONAME)


def library() -> ctypes.CDLL:
    global _loaded
    if _loaded is None:
        try:
            loaded = ctypes.CDLL(library_path())
            for name, (result, arguments) in _PROTOTYPES.items():
                function = getattr(loaded, f"prony_{name}")
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as error:
            raise Error(
                f"cannot load libprony 1.1 or later ({error}); "
                f"install Prony, or set PRONY_LIBRARY to the path of {SONAME}"
            ) from None
        _loaded = loaded
    return _loaded


def text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def check(status: int) -> None:
    if status < 0:
        raise Error(-status, text(library().prony_last_error()))


def take_text(address: int | None) -> str:
    """Copies a string that the library has allocated, and frees it."""
    if not address:
        raise MemoryError
    try:
        return text(ctypes.string_at(address))
    finally:
        ctypes.CDLL(None).free(c_void_p(address))
