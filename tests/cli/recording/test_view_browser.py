"""The page in headless Chromium."""

import math
import random
import re
import shlex
import signal
import subprocess
import time
from bisect import bisect
from itertools import accumulate

import pytest
from browser import OVERFLOW, Page, chromium, phone  # noqa: F401
from fake_gpus import FakeNvml, Gpu
from pages import noisy_recording, record, summary, ticks
from pytest import approx
from recordings import start_daemon
from sensor_machine import machine_with_sensors
from support import PRONY, SHARED, needs_shared, prony, wait_for

pytestmark = pytest.mark.heavy

# The share of each chart's columns of pixels that have a vivid colour, as no grid line has.
INKED = """return [...document.querySelectorAll(".plot canvas:first-of-type")].map((canvas) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const columns = new Set();
    for (let i = 0; i < data.length; i += 4) {
        const rgb = data.subarray(i, i + 3);
        if (data[i + 3] > 80 && Math.max(...rgb) - Math.min(...rgb) > 50)
            columns.add((i / 4) % canvas.width);
    }
    return columns.size / canvas.width;
})"""

# How many separate stretches of a chart's line are in the upper half of it.
PEAKS = """const canvas = arguments[0].querySelector("canvas");
    const copy = new OffscreenCanvas(canvas.width, canvas.height / 2).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height / 2);
    const inked = Array(canvas.width).fill(false);
    for (let i = 0; i < data.length; i += 4)
        if (data[i + 3] > 80 && Math.abs(data[i] - data[i + 2]) > 50)
            inked[(i / 4) % canvas.width] = true;
    return inked.filter((on, x) => on && !inked[x - 1]).length"""

# Notes the last moment at which the page, given the chance to check, still said that it was live.
WATCH_STATUS = """setInterval(() => {
    const now = Date.now();
    document.dispatchEvent(new Event("visibilitychange"));
    if (document.getElementById("status").textContent === "Live") window.lastLiveAt = now;
}, 20)"""


@pytest.fixture
def view(chromium, tmp_path):  # noqa: F811
    """Opens files' page, and at the end checks that it was silent and asked for nothing."""
    pages, path = [], tmp_path / "page.html"

    def opener(*files):
        prony("view", *files, "-o", path)
        pages.append(Page(chromium, path.as_uri()))
        return pages[-1]

    yield opener
    assert chromium.get_log("browser") == []
    assert pages[-1].requests() - {"data:,"} == {path.as_uri()}


def swipe(page, element, *fingers):
    """Each finger is its x and y at the start and at the end, from the element's corner."""
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    box = page.driver.execute_script("return arguments[0].getBoundingClientRect()", element)

    def touch(kind, share):
        places = [
            {"x": box["x"] + x0 + share * (x1 - x0), "y": box["y"] + y0 + share * (y1 - y0)}
            for x0, y0, x1, y1 in fingers
        ]
        event = {"type": kind, "touchPoints": [] if kind == "touchEnd" else places}
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    for kind, share in ("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1):
        touch(kind, share)
    time.sleep(0.2)  # a finger that lifts while it moves leaves the page scrolling
    touch("touchEnd", 1)


def plot_of(page, title):
    return page.find(f'.plot[aria-label^="{title},"]')[0]


def tiles(page):
    return dict(zip(page.texts(".tile h3"), page.texts(".tile .figure")))


def zoomed_span(page):
    page.driver.execute_async_script("requestAnimationFrame(arguments[0])")
    return [float(t) for t in re.findall(r"[\d.]+", page.find("#span")[0].get_attribute("title"))]


def drag_to(page, plot, start, end):
    """Selects at least 40 pixels at a time, as a person would."""
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    width = plot.size["width"] - 2 * 66
    for _ in range(4):
        low, high = zoomed_span(page)
        left, right = (round(((t - low) / (high - low) - 0.5) * width) for t in (start, end))
        margin = max(40 - (right - left), 0) // 2
        drag = page.mouse().move_to_element_with_offset(plot, left - margin, 0).click_and_hold()
        drag.move_by_offset(right - left + 2 * margin, 0).release().perform()
        if not margin:
            break
    return zoomed_span(page)


def machine(cpus, mhz=3000):
    return {
        "system.busy_pct": lambda t: 80,
        "system.clock_mhz": lambda t: mhz - 1000 * (40 <= t < 50),
        "system.temp_c": lambda t: round(60 + 10 * math.sin(t / 9)),
        "system.energy_j": lambda t: 120 * t,
        "system.mem_latency_ns": lambda t: 100,
        **{f"cpu{i}.busy_pct": lambda t, i=i: i % 101 for i in range(cpus)},
    }


def test_charts_are_drawn_and_zoom_together(view, tmp_path):
    from selenium.webdriver import Keys

    page = view(record(tmp_path / "run.csv", machine(2), ticks(100)))
    assert page.texts(".tile .figure") == ["80.0%", "2.90GHz", "70.0°C", "120W", "12.0kJ", "100ns"]
    assert page.texts(".chart h2") == [
        "Disturbances",
        "Clock",
        "Temperature and utilisation",
        "Power",
        "Memory latency",
        "Utilisation by CPU",
    ]
    assert "base 2.40 GHz" in page.texts(".key")
    disturbed, *others = page.driver.execute_script(INKED)
    assert disturbed == approx(0.09, abs=0.02) and min(others) > 0.8

    whole, plot = page.shown_span(), page.find(".plot")[1]
    page.mouse().click_and_hold(plot).move_by_offset(200, 0).release().perform()
    wait_for(lambda: page.shown_span() != whole)
    assert page.shown_span() == approx([52, 67], abs=4)

    shift_drag = page.mouse().key_down(Keys.SHIFT).click_and_hold(plot).move_by_offset(300, 0)
    shift_drag.release().key_up(Keys.SHIFT).perform()
    wait_for(lambda: page.shown_span()[0] < 48)
    page.mouse().double_click(plot).perform()
    wait_for(lambda: page.shown_span() == whole)

    page.find(".notice button")[0].click()
    wait_for(lambda: page.shown_span() == approx([37, 53], abs=3))
    page.mouse().move_to_element(plot).perform()
    wait_for(lambda: "clock2.00 GHz" in page.texts(".key"))


def test_many_cpus_make_a_heat_map_in_both_themes(view, tmp_path):
    page = view(record(tmp_path / "run.csv", machine(256), ticks(30, rate=2), cpus=256))
    assert len(page.find(".ramp")) == 1 and "cpu224" in page.texts(".dygraph-axis-label-y")
    backgrounds = set()
    for _ in range(2):
        assert min(page.driver.execute_script(INKED)) > 0.8
        backgrounds.add(page.find("body")[0].value_of_css_property("background-color"))
        page.find("#theme")[0].click()
    assert len(backgrounds) == 2

    page.find("#filter")[0].send_keys("cpu200.")
    page.find("#table td button")[0].click()
    assert page.texts(".chart h2")[-1] == "cpu200.busy_pct"
    assert page.texts(".chart:last-child .key b") == ["99.0%"]


def test_recordings_are_overlaid(view, tmp_path):
    before = record(tmp_path / "before.csv", machine(2), ticks(30))
    after = record(tmp_path / "after.csv", machine(2, 3300), ticks(15), "2026-01-02T03:05:05Z")
    page = view(before, after)
    assert {"before.csv3.00 GHz", "after.csv3.30 GHz"} <= set(page.texts(".key"))
    assert page.texts(".change")[:3] == ["−50.2%", "±0.0 pt", "+10.0%"]
    assert page.shown_span()[1] < 30
    page.find("#align")[0].click()
    assert page.shown_span()[1] >= 60


def test_a_file_of_one_row_is_no_baseline(view, tmp_path):
    (tmp_path / "one.csv").write_text("time,P\n0,5\n")
    before = record(tmp_path / "before.csv", machine(2), ticks(30))
    after = record(tmp_path / "after.csv", machine(2, 3300), ticks(30), "2026-01-02T03:04:15Z")
    page = view(tmp_path / "one.csv", before, after)
    assert page.texts("#align") == ["Aligned by clock"] and "+10.0%" in page.texts(".change")


def test_zoom_shows_the_samples_and_their_figures(view, tmp_path):
    """A minute at 1 ms, with bursts of 10 ms at 31.21, 31.23 and 31.25 s."""
    shuffler = random.Random(1)
    times = [round(i / 1000 + shuffler.uniform(0, 1e-4), 7) for i in range(60000)]
    watts = [
        shuffler.uniform(35, 45) + 100 * (31210 <= i < 31260 and (i - 31210) % 20 < 10)
        for i in range(60000)
    ]
    joules = list(accumulate(w * (t - s) for w, s, t in zip(watts, [0, *times], times)))
    path = tmp_path / "run.csv"
    rows = [f"{t},{j:.6f},{w:.3f}\n" for t, j, w in zip(times, joules, watts)]
    path.write_text("time_s,system.energy_j,system.power_w\n" + "".join(rows))

    def joules_at(time):
        i = bisect(times, time)
        return joules[i] - watts[i] * (times[i] - time)

    page = view(path)
    assert not page.find(".reduced")
    plot = plot_of(page, "Power")
    for stretch in (25, 40), (31.2, 31.27), (31.214, 31.226):
        start, end = drag_to(page, plot, *stretch)
        energy = joules_at(end) - joules_at(start)
        shown = [float(re.match(r"[\d.]+", tiles(page)[name])[0]) for name in ("Power", "Energy")]
        assert shown == approx([energy / (end - start), energy], rel=0.01)
        assert page.texts("#table tr:nth-child(3) td")[1] == f"{tiles(page)['Power'][:-1]} W"
        if stretch == (31.2, 31.27):
            assert page.driver.execute_script(PEAKS, plot) == 3


def test_a_reduced_page_gives_the_command_for_every_sample(view, tmp_path):
    page = view(noisy_recording(tmp_path / "my run.csv"))
    start, end = drag_to(page, page.find(".plot")[0], 31, 32)
    _, *argv, _, _ = shlex.split(page.texts(".reduced code")[0])
    recording = summary(*argv[1:], cwd=tmp_path)
    assert [recording["from_s"], recording["to_s"]] == approx([start, end], abs=0.02)
    assert not view(*argv[1:-1], tmp_path / argv[-1]).find(".reduced")


def test_the_keyboard_and_the_time_of_day(view, tmp_path):
    from selenium.webdriver import Keys

    page = view(record(tmp_path / "run.csv", machine(2), ticks(100, rate=1) + [100]))
    plot = plot_of(page, "Power")
    plot.send_keys("++", Keys.ARROW_RIGHT)
    assert zoomed_span(page) == [43.75, 68.75] and tiles(page)["Energy"] == "3.00kJ"
    plot.send_keys(",")
    assert "55.8 s" in [one.get_attribute("data-time") for one in page.find(".cursor.labelled")]
    plot.send_keys("0")
    assert zoomed_span(page) == [0, 100]
    page.find("#clock")[0].send_keys(Keys.ENTER)
    assert re.fullmatch(r"\d+:\d[49]:15", page.texts(".dygraph-axis-label-x")[0])


def test_a_phone(view, phone, tmp_path):  # noqa: F811
    before = record(tmp_path / "before.csv", machine(8), ticks(100, rate=1))
    after = record(tmp_path / "after.csv", machine(8), ticks(100, rate=1), "2026-01-03T00:00:00Z")
    page = view(before, after)
    plot = plot_of(page, "Power")
    swipe(page, plot, (120, 60, 240, 65))
    start, end = zoomed_span(page)
    assert end - start == approx(50, abs=6)
    swipe(page, plot, (160, 60, 130, 60), (200, 60, 230, 60))
    pinched = zoomed_span(page)
    assert pinched[1] - pinched[0] == approx((end - start) * 0.4, rel=0.05)
    swipe(page, plot, (160, 100, 162, 10))
    assert zoomed_span(page) == pinched and page.driver.execute_script(OVERFLOW) == []

    next(one for one in page.find("#table td button") if one.text.startswith("cpu*")).click()
    title, header = (page.find(one)[-1] for one in (".chart h2", "header"))
    top = "return arguments[0].getBoundingClientRect().top"
    assert page.driver.execute_script(top, title) >= header.size["height"]


def test_the_hottest_of_128_cores(view, tmp_path):
    sensors = machine_with_sensors(tmp_path / "m", packages=2, cores=64, threads=1)
    sensors.file("sys/class/hwmon/hwmon1/temp15_input", 97000)
    path = tmp_path / "run.csv"
    prony("log", "-o", path, "-n", 8, "*.temp_c", "*.energy_j", env=sensors.sysroot())
    page = view(path)
    assert tiles(page)["Hottest core"] == "97.0°C" and page.texts(".tile button") == ["core77"]
    assert float(tiles(page)["Power"][:-1]) == approx(170, rel=0.2)
    wait_for(lambda: "system.energy_j · measured" in page.texts(".tile .source"))

    page.find("#filter")[0].send_keys("core")
    next(one for one in page.find("#table th button") if one.text == "Max").click()
    assert page.texts("#table td button.link")[:2] == ["core*.temp_c", "core77.temp_c"]


@needs_shared
def test_turbostat_beside_a_wall_meter(view):
    logs = SHARED / "data/recorded/turbostat"
    page = view(logs / "epyc-9354-2s.intervals.txt", logs / "epyc-9354-2s.wall-meter.csv")
    assert page.texts("#align") == ["Aligned by clock"]
    assert {"1.59 GHz", "197 W", "289 W"} <= set(page.texts(".key b"))


def test_markup_stays_text(view, tmp_path):
    markup = "</script><img src=x onerror=alert(1)>"
    path = tmp_path / "<img src=x>.csv"
    meters = {f"app.{markup}": lambda t: t, "app.odd (<img>)": lambda t: 1, "__proto__": abs}
    meters |= {"system.busy_pct": abs} | {f"cpu{i}.{markup}": abs for i in range(8)}
    record(path, meters, ticks(2), command=markup)
    path.write_text(path.read_text().replace("Example CPU", markup) + f"{markup}\n")

    page = view(path)
    next(one for one in page.find("#table button") if one.text.startswith("cpu*")).click()
    page.mouse().move_to_element(page.find(".plot")[-1]).perform()
    assert page.find("img") == []
    assert page.texts("h1, code") == [path.name, markup]
    assert page.texts(".chart h2")[1:] == [f"app.{markup}", "app.odd (<img>)", f"cpu*.{markup}"]
    assert markup in page.texts(".notice")[0]


def test_the_live_page_is_current_or_says_that_it_is_not(chromium, phone, start, tmp_path):  # noqa
    sensors = machine_with_sensors(tmp_path / "m")
    daemon = start_daemon(start, env=sensors.sysroot())
    serving = {"stdout": subprocess.PIPE, "text": True, "env": sensors.sysroot()}
    server = start(PRONY, "serve", "--listen", "127.0.0.1:0", **serving)
    address = re.search(r"http://\S+/", server.stdout.readline())[0]
    page = Page(chromium, address)
    chromium.execute_script(WATCH_STATUS)
    wait_for(lambda: re.fullmatch(r"(7\d|8\d)\.\dW", tiles(page).get("Power now", "")))
    wait_for(lambda: "system.energy_j · measured" in page.texts(".tile .source"))

    # After a scroll by touch, it goes on updating, and keeps the focus.
    swipe(page, plot_of(page, "Power"), (160, 100, 162, 10))
    button = page.find("#table td button")[0]
    chromium.execute_script("arguments[0].focus()", button)
    sensors.file("sys/class/hwmon/hwmon0/temp1_input", 99000)
    wait_for(lambda: tiles(page)["Temperature now"] == "99.0°C")
    assert chromium.switch_to.active_element == button and chromium.execute_script(OVERFLOW) == []
    assert chromium.get_log("browser") == []
    assert page.requests() - {"data:,"} == {address + p for p in ("", "data.json", "status.json")}

    for process, number, cause in [
        (server, signal.SIGSTOP, "no answer from the server"),
        (daemon, signal.SIGSTOP, "sampling has stopped"),
        (daemon, signal.SIGTERM, "sampling has stopped"),
    ]:
        wait_for(lambda: page.texts("#status") == ["Live"])
        process.send_signal(number)
        stopped_ms = chromium.execute_script("return Date.now()")
        wait_for(lambda: page.texts("#status") == [f"Stale: {cause}"])
        assert chromium.execute_script("return lastLiveAt") - stopped_ms < 2000
        process.send_signal(signal.SIGCONT)
    assert page.find(".stale .chart")


def test_gpus_have_a_headline_and_charts(view, tmp_path):
    path, fake = tmp_path / "run.csv", FakeNvml(tmp_path, Gpu(300), Gpu(80))
    prony("log", "-o", path, "-i", "100ms", "-n", 8, env=fake.env)
    text = view(path).find("body")[0].text
    for title in "energy", "power", "utilisation", "clock", "temperature":
        assert f"GPU {title}" in text


def test_carbon_and_watt_hours_follow_the_zoom(view, tmp_path):
    meters = {"system.energy_j": lambda t: 600 * t, "gpu0.energy_j": lambda t: 400 * t}
    page = view("--carbon", 500, record(tmp_path / "run.csv", meters, range(0, 7201, 10)))
    assert tiles(page)["Carbon"] == "~1.00kg" and "1.20 kWh" in page.texts(".tile .remark")
    page.find("#zoom-in")[0].click()
    zoomed_span(page)
    assert tiles(page)["Carbon"] == "~500g" and "600 Wh" in page.texts(".tile .remark")
