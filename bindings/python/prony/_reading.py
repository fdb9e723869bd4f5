"""A meter's value, with what is known about it."""

from __future__ import annotations

QUALITIES = ("measured", "probed", "estimated")


class Reading:
    """`quality` is "measured", "probed" or "estimated". An estimate lies between `low` and `high`,
    which are None for other readings. `note` is a caveat, such as "user space only", or empty."""

    __slots__ = ("value", "unit", "source", "quality", "low", "high", "note")

    def __init__(
        self,
        value: float,
        unit: str,
        source: str,
        quality: str,
        low: float | None = None,
        high: float | None = None,
        note: str = "",
    ) -> None:
        self.value, self.unit, self.source, self.quality = value, unit, source, quality
        self.low, self.high, self.note = low, high, note

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        mark = "~" if self.quality == "estimated" else ""
        text = f"{mark}{_format(self.value)} {self.unit}".rstrip()
        if self.low is None or self.high is None:
            return text
        return f"{text} ({_format(self.low)} to {_format(self.high)})"

    def __repr__(self) -> str:
        return f"<Reading {self}, {self.quality}, from {self.source}>"


def _format(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


class Meters(dict[str, Reading]):
    """Readings by meter name. An unknown value is absent, and `unavailable` may say why."""

    def __init__(self) -> None:
        super().__init__()
        self.unavailable: dict[str, str] = {}

    def __missing__(self, name: str) -> Reading:
        raise KeyError(f"{name}: {self.unavailable[name]}" if name in self.unavailable else name)

    def __str__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {reading}" for name, reading in self.items())
