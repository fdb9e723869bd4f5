"""Headless Chromium, and a page that is open in it."""

import json
import os
import shutil

import pytest

TIME_LABELS = """return [...document.querySelectorAll(".plot")].map((plot) =>
    [...plot.querySelectorAll(".dygraph-axis-label-x")].map((label) => label.textContent))"""

OVERFLOW = """return [document.documentElement, ...document.querySelectorAll("header, .scroll")]
    .filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def chromium():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    for flag in (
        "headless=new",
        *["no-sandbox"] * (os.geteuid() == 0),
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "disable-quic",
        "disable-gpu",
        "disable-dev-shm-usage",
        "window-size=1200,1400",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def phone(chromium):
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    chromium.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    yield
    chromium.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


class Page:
    def __init__(self, driver, address):
        self.driver = driver
        driver.get("about:blank")
        self.requests()
        driver.get_log("browser")
        driver.get(address)

    def requests(self):
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return {event["params"]["request"]["url"] for event in sent}

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.driver.execute_script(script, selector)

    def mouse(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=10)

    def shown_span(self):
        """The first and last time on the axis, which every chart must share."""
        first, *others = self.driver.execute_script(TIME_LABELS)
        assert all(labels == first for labels in others)
        return [float(first[i].removesuffix(" s")) for i in (0, -1)]
