"""The page in headless Chromium."""

import math
import re
import subprocess

import pytest
from browser import Page, chromium  # noqa: F401
from pages import record, ticks
from pytest import approx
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


@pytest.fixture
def view(chromium, tmp_path):  # noqa: F811
    """Opens files' page, and at the end checks that it was silent and asked for nothing."""
    pages, path = [], tmp_path / "page.html"

    def opener(*files):
        prony("view", *files, "-o", path)
        pages.append(Page(chromium, path.as_uri()))
        return pages[0]

    yield opener
    assert chromium.get_log("browser") == []
    assert pages[0].requests() - {"data:,"} == {path.as_uri()}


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
    page.find("#table button")[0].click()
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


@needs_shared
def test_turbostat_beside_a_wall_meter(view):
    logs = SHARED / "data/recorded/turbostat"
    page = view(logs / "epyc-9354-2s.intervals.txt", logs / "epyc-9354-2s.wall-meter.csv")
    assert page.texts("#align") == ["Aligned by clock"]
    assert {"1.58 GHz", "197 W", "290 W"} <= set(page.texts(".key b"))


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


def test_live_page_follows_the_server(chromium, start):  # noqa: F811
    server = start(PRONY, "serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE, text=True)
    address = re.search(r"http://\S+/", server.stdout.readline())[0]
    page = Page(chromium, address)
    wait_for(lambda: "Utilisation" in " ".join(page.texts(".chart h2")).title())
    facts = page.texts("#summary > .remark")
    wait_for(lambda: page.texts("#summary > .remark") != facts)
    assert page.texts("#status") == ["Live"] and chromium.get_log("browser") == []
    assert page.requests() - {"data:,"} == {address, f"{address}data.json"}

    server.terminate()
    wait_for(lambda: page.texts("#status") == ["No answer; trying again"])
    assert page.find(".chart")
