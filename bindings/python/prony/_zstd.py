"""Decompresses Zstandard with libzstd, which Prony needs anyway and Python lacks a module for."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_void_p

MAGIC = b"\x28\xb5\x2f\xfd"
CHUNK_BYTES = 1 << 20


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_char_p), ("size", c_size_t), ("position", c_size_t)]


def decompress(data: bytes, max_bytes: int) -> bytes:
    """A truncated file gives what it holds. Raises ValueError for a damaged or oversized one."""
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_createDStream.restype = c_void_p
    zstd.ZSTD_decompressStream.restype = c_size_t
    stream = c_void_p(zstd.ZSTD_createDStream())
    chunk, result = ctypes.create_string_buffer(CHUNK_BYTES), bytearray()
    source = Buffer(data, len(data))
    try:
        while True:
            output = Buffer(ctypes.cast(chunk, c_char_p), CHUNK_BYTES)
            status = zstd.ZSTD_decompressStream(stream, byref(output), byref(source))
            if zstd.ZSTD_isError(c_size_t(status)):
                raise ValueError("its compressed data is damaged")
            result += ctypes.string_at(chunk, output.position)
            if len(result) > max_bytes:
                raise ValueError(f"it expands to more than {max_bytes >> 30} GiB")
            if source.position == source.size and output.position < CHUNK_BYTES:
                return bytes(result)
    finally:
        zstd.ZSTD_freeDStream(stream)
