"""The flame graph in headless Chromium."""

import pytest
from browser import OVERFLOW, Page, chromium, phone  # noqa: F401
from profiles import PHASES, function, profile_json
from pytest import approx
from support import prony, run

pytestmark = pytest.mark.heavy

BARS = """return [...document.querySelectorAll(".bar")].map((bar) =>
    [bar.textContent, (bar.offsetWidth + 1) / (bar.parentNode.clientWidth + 1)])"""

IN_VIEW = """const { x, y } = arguments[0].getBoundingClientRect();
    return document.elementFromPoint(x + 2, y + 10) === arguments[0]"""
ENTER, ESCAPE, UP, DOWN = "\ue007", "\ue00c", "\ue013", "\ue015"


class Flame(Page):
    def width(self, name):
        return sum(width for text, width in self.driver.execute_script(BARS) if text == name)

    def bar(self, name):
        return self.driver.find_element("xpath", f"//*[@id='graph']/*[text()='{name}']")

    def shows(self, bar):
        return self.driver.execute_script(IN_VIEW, bar)


@pytest.fixture
def flame(chromium, tmp_path):  # noqa: F811
    """Gives a command's page and report, and at the end checks that the page kept to itself."""
    pages, path = [], tmp_path / "flame.html"

    def opener(*argv, edit=lambda text: text):
        report = profile_json("-o", path, *argv)
        path.write_text(edit(path.read_text()))
        pages.append(Flame(chromium, path.as_uri()))
        return pages[0], report

    yield opener
    assert chromium.get_log("browser") == []
    assert pages[0].requests() - {"data:,"} == {path.as_uri()}


def share(report, name, key="cpu_s"):
    return function(report, name)["total"][key] / report["meters"][f"cmd.{key}"]["value"]


def test_widths_zoom_search_and_tip(flame):
    page, report = flame(PHASES, "split", 0.4, "library", 0.1, "deep", 0.05)
    for name in ("main", "first", "second", "relay"):
        assert page.width(name) == approx(share(report, name), abs=0.01)
    assert page.texts("#functions td")[0] == "churn"

    page.mouse().move_to_element(page.bar("churn")).perform()
    assert "phases.c:" in page.texts("#tip")[0] and "inlined into first" in page.texts("#tip")[0]

    page.bar("relay").click()
    assert page.width("relay") == approx(1, abs=0.01) and page.width("second") == 0
    assert "main" in page.texts(".bar.above") and "within relay" in page.texts("#listed")[0]
    page.find("#reset")[0].click()

    page.mouse().send_keys("/DESC").perform()
    labelled = [text for text in page.texts(".bar.match") if text]  # not a stray sample's frame
    assert labelled == ["descend"] * 20
    matched = float(page.texts("#matched")[0].removesuffix("% matched"))
    assert matched == approx(100 * share(report, "descend"), abs=0.1)
    assert len(page.find("#functions tr")) == 2
    page.mouse().send_keys(ESCAPE).perform()
    assert page.find(".bar.match") == []


def test_the_weights_switch_the_widths(flame):
    """Energy that follows time would switch nothing, so the page gets two stacks of our own."""

    def two_stacks(text):
        head, rest = text.split(',"functions":[', 1)
        stacks = '"functions":[["cool",0,0],["hot",0,0]],"paths":["a"],'
        stacks += '"ranking":[],"nodes":"0 0 0 3000000 100000000 0,0 1 0 1000000 300000000 5000,"}'
        return f"{head},{stacks}{rest[rest.index('</script>'):]}"

    page, _ = flame("--weight", "energy", PHASES, "first", 0.2, edit=two_stacks)
    time, energy, contention = page.find("#weights button")
    assert energy.get_attribute("aria-pressed") == "true" and "~400" in energy.text
    assert page.width("hot") == approx(0.75, abs=0.01)
    assert page.texts("#functions td")[0] == "hot"
    time.click()
    assert page.width("hot") == approx(0.25, abs=0.01)
    assert page.texts("#functions td")[0] == "cool"
    if contention.is_enabled():
        contention.click()
        assert (page.width("hot"), page.width("cool")) == approx((1, 0), abs=0.01)


def test_names_stay_text_in_either_theme(flame, tmp_path):
    name = "</script><img src=x>"
    renames = tmp_path / "renames"
    renames.write_text("second </script><img>\n")
    run("objcopy", f"--redefine-syms={renames}", PHASES, tmp_path / "odd")
    run("cp", PHASES.with_name("librelay.so"), tmp_path)
    page, _ = flame(tmp_path / "odd", "second", 0.1, name)
    assert page.width("</script><img>") > 0.8 and name in page.texts("#command")[0]
    assert page.find("img") == []

    colour = page.bar("main").value_of_css_property("background-color")
    page.find("#theme")[0].click()
    assert page.bar("main").value_of_css_property("background-color") != colour


def test_the_hottest_lines_are_the_terminal_s(flame):
    page, report = flame(PHASES, "split", 0.1, "clock", 0.1)
    shown = set(zip(page.texts("#functions td:first-child"), page.texts("#functions td.remark")))
    for entry in report["functions"][:15]:
        if entry["file"]:
            line = f":{entry['line']}" if entry["line"] else ""
            assert (entry["name"], entry["file"].rpartition("/")[2] + line) in shown
    assert ("main", "phases.c") in shown or function(report, "main")["line"]


def test_the_keyboard_and_the_back_button(flame):
    page, _ = flame(PHASES, "first", 0.1, "second", 0.1)
    page.mouse().send_keys("/\t", DOWN * 20, UP).perform()
    chosen = page.driver.switch_to.active_element.accessible_name
    assert chosen != "all" and page.find("#tip h2")[0].text == chosen
    page.mouse().send_keys(ENTER).perform()
    assert f"within {chosen}" in page.texts("#listed")[0]
    assert page.driver.switch_to.active_element.accessible_name == chosen
    page.driver.back()
    assert page.find(".bar.above") == [] and page.width("main") > 0.5


def test_a_phone_shows_deep_matches_and_a_tapped_frame(flame, phone):  # noqa: F811
    page, _ = flame(PHASES, "deep", 0.1)
    assert page.driver.execute_script(OVERFLOW) == []
    page.mouse().send_keys("/churn").perform()
    match = page.find(".bar.match")[0]
    assert page.shows(match)

    box = page.driver.execute_script("return arguments[0].getBoundingClientRect()", match)
    finger = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 10}
    for kind, points in ("touchStart", [finger]), ("touchEnd", []):
        event = {"type": kind, "touchPoints": points}
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)
    page.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    assert "within churn" in page.texts("#listed")[0] and page.find("#tip h2")[0].text == "churn"
    page.mouse().send_keys(ESCAPE).perform()
    assert page.shows(page.bar("all"))


def test_a_baseline_makes_the_graph_differential(flame, tmp_path):
    prony("profile", "-o", tmp_path / "before.json", PHASES, "first", 0.4)
    page, _ = flame("--baseline", tmp_path / "before.json", PHASES, "first", 0.1, "second", 0.2)
    name, _, added = page.texts("#functions td")[:3]
    assert name == "second" and added.startswith("+")
    assert "--red" in page.bar("second").get_attribute("style")
    assert "--blue" in page.bar("churn").get_attribute("style")


def test_a_profile_with_next_to_nothing(flame):
    page, _ = flame("-F", 1, "true")
    assert "no samples" in page.texts(".notice")[0]
    assert page.texts(".bar")[0] == "all" and all(
        "not sampled" in bar for bar in page.texts(".bar")[1:]
    )
