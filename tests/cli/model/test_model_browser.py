"""The page of prony model check in headless Chromium."""

import pytest
from browser import Page, chromium  # noqa: F401
from power_logs import GOLDEN_MODEL, random_states, write_recording
from support import prony

pytestmark = pytest.mark.heavy


def test_the_page_plots_each_sample_and_fits_a_phone(chromium, tmp_path):  # noqa: F811
    recording = write_recording(tmp_path / "<b>.csv", random_states(50), processor="</script><b>")
    prony("model", "check", "--model", GOLDEN_MODEL, "-o", path := tmp_path / "p.html", recording)

    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page = Page(chromium, path.as_uri())
    assert len(page.find(".measured circle")) == 50 and len(page.find("polyline")) == 2
    assert page.texts("td")[:2] == ["<b>.csv", "</script><b>"] and not page.find("b")
    assert "another processor" in page.texts(".notice")[0]
    assert str(tmp_path) not in path.read_text()
    assert chromium.execute_script("return document.documentElement.scrollWidth") <= 390
    assert chromium.get_log("browser") == [] and page.requests() == {path.as_uri()}
