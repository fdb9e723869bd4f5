"""The efficiency page in headless Chromium."""

from pathlib import Path
from typing import Any

import pytest
from browser import Page, chromium  # noqa: F401
from formula import TIME
from loads import own_calibration, write_profile  # noqa: F401
from simulated_sensors import zone
from simulator import Machine
from support import prony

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
