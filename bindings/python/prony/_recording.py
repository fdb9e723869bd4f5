"""Loads the recordings of `prony log` into pandas."""

from __future__ import annotations

import codecs
import io
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas

VERSION = "1"
MAX_BYTES = 4 << 30
REGION_COLUMNS = {
    "start_s": float,
    "end_s": float,
    "pid": int,
    "depth": int,
    "path": str,
    "wall_s": float,
    "cpu_s": float,
    "energy_j": float,
    "quality": str,
}


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _read(path: str | os.PathLike[str]) -> tuple[list[list[str]], str]:
    """Returns the cells of the metadata rows, and the text of the others."""
    import csv
    import re

    from . import _zstd

    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 30} GiB")
        text = _decode(_zstd.decompress(data, MAX_BYTES) if data.startswith(_zstd.MAGIC) else data)
        text = text[: text.rfind("\n") + 1]  # a crash may have cut the last row short
        comment = re.compile(r'^"?#.*\n', re.MULTILINE)
        metadata = [next(csv.reader([line])) for line in comment.findall(text)]
        if not metadata or metadata[0][0] != "# prony recording":
            raise ValueError("it is not a recording of prony log")
        if metadata[0][1:2] != [VERSION]:
            raise ValueError(f"its format is later than version {VERSION}; update Prony")
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    return metadata, comment.sub("", text)


def _rows(metadata: list[list[str]], kind: str, width: int) -> list[list[str]]:
    """A cell that a spreadsheet would take for a formula was written with an apostrophe."""
    import re

    guard = re.compile(r"(^|;)'(?=[ \"]*[-=+@])")
    padded = (row[1:] + [""] * width for row in metadata if row[0] == f"# {kind}")
    return [[guard.sub(r"\1", cell) for cell in row[:width]] for row in padded]


def _describe_meter(cells: list[str]) -> dict[str, Any]:
    _, unit, kind, source, quality, low, high, note = cells
    factors = {"low": float(low) if low else None, "high": float(high) if high else None}
    return dict(unit=unit, kind=kind, source=source, quality=quality, note=note, **factors)


def read_recording(path: str | os.PathLike[str]) -> pandas.DataFrame:
    """Loads a recording, plain or compressed, with a column for each meter and time_s as its index.

    attrs["meters"] has each meter's unit, kind, source, quality and note, and the range of an
    estimate as `low` and `high` multiples of its value. attrs also has "origin" and "command".
    """
    import pandas

    metadata, rows = _read(path)
    try:
        frame = pandas.read_csv(io.StringIO(rows), index_col="time_s", dtype=float)
        frame.attrs["meters"] = {
            row[0]: _describe_meter(row) for row in _rows(metadata, "meter", 8)
        }
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    for key in "origin", "command":
        frame.attrs[key] = next((row[0] for row in _rows(metadata, key, 1)), None)
    return frame


def read_regions(path: str | os.PathLike[str]) -> pandas.DataFrame:
    """Loads the periods in which regions ran, from a recording of `prony log -- COMMAND`."""
    import pandas

    rows = _rows(_read(path)[0], "region", len(REGION_COLUMNS))
    frame = pandas.DataFrame(rows, columns=list(REGION_COLUMNS))
    frame["energy_j"] = pandas.to_numeric(frame["energy_j"])
    return frame.astype(REGION_COLUMNS).sort_values(["start_s", "depth"], ignore_index=True)
