"""Recordings to give to prony view, and the data of the pages that it makes."""

import base64
import csv
import json
import re
from array import array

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


def ticks(seconds, rate=10, start=0):
    return [i / rate for i in range(start * rate, (start + seconds) * rate)]


def summary(*argv, **options):
    """What view makes of one recording."""
    (recording,) = prony_json("view", *argv, **options)["recordings"]
    return recording


def page_data(*argv):
    page = prony("view", *argv).stdout
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def points(data, name):
    """The first recording's points of a meter, as the page decodes them."""
    stored = data["recordings"][0]["meters"][name]["points"]
    decoded = {
        key: list(array("f", base64.b64decode(stored.get(key, stored["mean"]))))
        for key in ("min", "mean", "max")
    }
    times = list(array("d", base64.b64decode(data["clocks"][stored["clock"]])))
    return {**decoded, "times": times, "breaks": stored["breaks"]}
