"""Recordings to give to prony view, and the data of the pages that it makes."""

import base64
import csv
import json
import random
import re
import struct
from itertools import accumulate

from support import prony, prony_json

ORIGIN = "2026-01-02T03:04:05Z"


def record(path, meters, times, origin=ORIGIN, cpus=2, command=None):
    """`meters` gives each name a function of time, which gives None for unknown."""
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["# prony recording", 1])
        writer.writerow(["# origin", origin, 0])
        writer.writerow(["# machine", "Example CPU", cpus, 2400, "node1"])
        writer.writerows([["# command", command]] if command else [])
        writer.writerow(["time_s", *meters])
        writer.writerows([time, *(meter(time) for meter in meters.values())] for time in times)
    return path


def noisy_recording(path):
    """Too much for a page: a minute of 50 random meters at 1 ms. One has a spike at 31.337 s."""
    shuffler, meters = random.Random(1), 50
    cells = [str(shuffler.randrange(1000, 3000)) for _ in range(10000)]
    with open(path, "w") as file:
        print("time_s", *(f"app.a.m{i}" for i in range(meters)), sep=",", file=file)
        for row in range(60000):
            start = shuffler.randrange(len(cells) - meters)
            values = ["5000"] * meters if row == 31337 else cells[start : start + meters]
            print(row / 1000, ",".join(values), sep=",", file=file)
    return path


def ticks(seconds, rate=10, start=0):
    return [i / rate for i in range(start * rate, (start + seconds) * rate)]


def summary(*argv, **options):
    """What view makes of one recording."""
    (recording,) = prony_json("view", *argv, **options)["recordings"]
    return recording


def page_data(*argv):
    page = prony("view", *argv).stdout
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def unpack_integers(text, count):
    data, at, deltas = base64.b64decode(text), 0, []
    while len(deltas) < count:
        zigzag = shift = 0
        while shift == 0 or data[at - 1] >= 128:
            zigzag, shift, at = zigzag | (data[at] & 127) << shift, shift + 7, at + 1
        smallest, width, size = zigzag >> 1 ^ -(zigzag & 1), data[at], min(32, count - len(deltas))
        end = at + 1 + (size * width + 7) // 8
        bits, at = int.from_bytes(data[at + 1 : end], "little"), end
        deltas += [smallest + (bits >> i * width) % (1 << width) for i in range(size)]
    return list(accumulate(deltas))


def points(data, name):
    """The first recording's points of a meter, as the page decodes them."""
    stored = data["recordings"][0]["meters"][name]["points"]
    times = data["times"][stored["times"]]

    def floats(text):
        codes = unpack_integers(text, times["count"])
        words = [abs(code) << stored["dropped_bits"] | (code < 0) << 31 for code in codes]
        return [struct.unpack("f", struct.pack("I", word))[0] for word in words]

    decoded = {key: floats(stored.get(key, stored["mean"])) for key in ("min", "mean", "max")}
    ends = [end * times["tick_s"] for end in unpack_integers(times["ends"], times["count"])]
    return {**decoded, "times": ends, "breaks": stored["breaks"], "reduced": stored["reduced"]}
