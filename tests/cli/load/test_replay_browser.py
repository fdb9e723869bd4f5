"""The efficiency page in headless Chromium."""

from pathlib import Path
from typing import Any

import pytest
from browser import Page, chromium  # noqa: F401
from formula import TIME
from loads import own_calibration, write_profile  # noqa: F401
from replay_results import crossing_pair, write_result
from simulated_sensors import zone
from simulator import Machine
from support import prony, wait_for

pytestmark = pytest.mark.heavy


def open_on_phone(driver: Any, path: Path) -> Page:
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    return Page(driver, path.as_uri())


@pytest.mark.parametrize("has_sensor", [True, False])
def test_the_page_plots_each_level_and_fits_a_phone(chromium, tmp_path, has_sensor):  # noqa: F811
    machine, path = Machine(tmp_path / "m"), tmp_path / "page.html"
    if has_sensor:
        zone(machine, "0", "package-0", TIME * 45e6)
    profile = write_profile(tmp_path / "<b>.json", {"seconds": 0.4, "instructions": 1e8})
    prony("replay", profile, "--levels=100,50", "-o", path, env=machine.live())

    page = open_on_phone(chromium, path)
    assert len(page.find("circle:not(.best)")) == 4 and not page.find("b")
    assert page.texts("h1")[0].startswith(str(profile))
    assert ("measured by powercap" if has_sensor else "estimates") in page.texts("#facts")[0]
    assert page.texts("td:first-child") == ["100%", "50%"]
    assert all(text.startswith("~") != has_sensor for text in page.texts("td:nth-child(3)"))
    assert chromium.execute_script("return document.documentElement.scrollWidth") <= 390
    assert chromium.get_log("browser") == [] and page.requests() == {path.as_uri()}


def test_the_slider_takes_keys_and_touch(chromium: Any, tmp_path: Path) -> None:  # noqa: F811
    from selenium.webdriver import Keys

    prony("view", *crossing_pair(tmp_path), "-o", tmp_path / "page.html")
    page = open_on_phone(chromium, tmp_path / "page.html")
    assert page.texts("#ranges b") == ["small", "large", "large"]
    assert "Best level: 100% of its maximum, at 22.2\u00a0ms/J" in page.texts("#scores p")

    (slider,) = page.find("#load")
    slider.send_keys(Keys.HOME, *[Keys.RIGHT] * 10)
    assert page.texts("#chosen > *") == [
        "40.0%: small wins",
        "small: 60.0\u00a0W",
        "large: 90.0\u00a0W",
    ]
    box = chromium.execute_script("return arguments[0].getBoundingClientRect()", slider)
    finger = {"x": box["right"] - 4, "y": box["top"] + box["height"] / 2}
    for kind, points in ("touchStart", [finger]), ("touchEnd", []):
        chromium.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    wait_for(lambda: page.texts("#chosen > *")[:2] == ["400%: large wins", "small: not carried"])
    assert chromium.get_log("browser") == []


def test_a_results_text_stays_text(chromium: Any, tmp_path: Path) -> None:  # noqa: F811
    markup = "</script><img src=x>" + "w" * 80
    named = {"machine": {"host": markup, "cpus": 2}, "model_name": markup, "warnings": [markup]}
    files = write_result(tmp_path / "a.json", lambda load: 9, **named), crossing_pair(tmp_path)[1]
    prony("view", *files, "-o", tmp_path / "page.html")
    page = open_on_phone(chromium, tmp_path / "page.html")
    assert page.texts("#ranges b")[0] == markup and not page.find("img")
    assert chromium.execute_script("return document.documentElement.scrollWidth") <= 390
    assert chromium.get_log("browser") == []
