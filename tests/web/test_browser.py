"""The page in real Chromium. Any console error, and any request that leaves the server, fails the test."""

import base64
import re
import threading
from contextlib import closing

import pytest

from tests.web.support import MARKUP
from trajllm_graph.web import service

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
PEOPLE = ".leaflet-overlay-pane canvas >> nth=0"
PAINTED = """canvas => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const painted = [];
  for (let pixel = 0; pixel < data.length / 4; pixel++) if (data[4 * pixel + 3] > 150) painted.push(pixel);
  const middle = painted[painted.length >> 1];
  return { pixels: painted.length, x: middle % canvas.width, y: Math.floor(middle / canvas.width) };
}"""


@pytest.fixture
def visit(browser, serve):  # `serve` first, so that the pages close before their server does
    problems = []
    with closing(browser.new_context(viewport={"width": 1100, "height": 700}, reduced_motion="reduce")) as context:

        def visit(url, tiles=None):
            page = context.new_page()
            page.set_default_timeout(60_000)
            page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on(
                "request",
                lambda call: call.url.startswith((url, "blob:", "data:", tiles or url)) or problems.append(call.url),
            )
            page.goto(url)
            expect(page.locator("#followed li")).to_have_count(10)
            page.wait_for_selector("#map[data-run]")
            return page

        visit.context, visit.problems = context, problems
        yield visit
    assert problems == []


def test_from_starting_a_simulation_to_inspecting_an_agent(visit, serve):
    page = visit(serve())
    expect(page.get_by_text("Synthetic data")).to_be_visible()
    page.get_by_role("button", name="New simulation").click()
    for label, value in {"Agents": "40", "Days": "2", "Start time": "09:15"}.items():
        page.locator("#launcher").get_by_label(label).fill(value)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#clock")).to_have_text("09:15")
    expect(page.locator("#crowd")).to_contain_text("of 40 on the move")

    dot = page.locator(PEOPLE).evaluate(PAINTED)
    page.locator("#map").dispatch_event("click", _at(page.locator("#map").bounding_box(), dot))
    expect(page.locator("#inspector .stay").first).to_contain_text("04:00")
    page.get_by_role("button", name="Close").click()

    _open_a_drawn_stay(page)
    expect(page.locator(".alternatives .chosen")).to_contain_text(re.compile(f"{re.escape(MARKUP)}.*%"))
    page.locator("#tabs").get_by_text("Persona").click()
    expect(page.locator(".traits li")).to_have_count(5)
    page.locator("#tabs").get_by_text("Memories").click()
    expect(page.locator(".memories li").first).to_contain_text(re.compile(r"Importance[01]\.\d\d"))
    page.get_by_label("Search memories").fill("monday")
    page.keyboard.press("Enter")
    expect(page.locator(".memories li").first).to_contain_text("Monday")
    assert page.evaluate("window.ran") is None

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Agents: csv").click()
    assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 41
    page.reload()
    expect(page.locator("#crowd")).to_contain_text("of 40 on the move")


def _at(box, dot):
    return {"clientX": box["x"] + dot["x"], "clientY": box["y"] + dot["y"]}


def _open_a_drawn_stay(page):
    for name in page.locator("#followed .name").all():
        name.click()
        page.wait_for_selector("#inspector:not([hidden]) .stay")
        if (
            outings := page.locator("summary", has_text=re.compile("Shopping|Relaxing|Exercising|errand")).filter(
                has_text=MARKUP
            )
        ).count():
            return outings.first.click()
        page.keyboard.press("Escape")
    raise AssertionError("none of the followed agents goes out")


def test_it_plays_by_itself_through_the_days_and_works_by_keyboard(visit, serve):
    page = visit(serve())
    page.emulate_media(reduced_motion="no-preference")
    page.reload()
    expect(page.locator("#clock")).to_have_text(re.compile("07:3[2-9]|07:[45]|08:"))
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    page.fill("#time", "1430")
    page.keyboard.press("PageUp")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#time")).to_have_attribute("aria-valuetext", "Wednesday 9 April, 03:40")
    page.select_option("#speed", "20")
    page.keyboard.press("Space")
    expect(page.locator("#clock")).to_have_text(re.compile("^0[4-9]"))
    page.keyboard.press("Space")
    expect(page.locator("#date")).to_have_text("Wednesday 9 April")

    page.get_by_label(re.compile("Updates for")).first.press("Space")
    expect(page.locator("#followed .status").first).to_be_hidden()
    dots = page.locator(PEOPLE).evaluate(PAINTED)["pixels"]
    page.locator("#layer-density").press("Space")
    assert page.locator(PEOPLE).evaluate(PAINTED)["pixels"] > dots > 0
    page.locator("#map").press("Enter")
    expect(page.locator("#agent-name")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#map")).to_be_focused()


def test_a_phone_shows_a_sample_says_so_and_credits_the_tiles(visit, serve):
    tiles = []
    visit.context.route("https://tiles.example/**", lambda route: (tiles.append(route), route.fulfill(body=PIXEL)))
    url = serve(limits={"shown_agents": 25}, tiles="https://tiles.example/{z}/{x}/{y}.png", tiles_credit=MARKUP)
    page = visit(url, "https://tiles.example/")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("#notice")).to_have_text("Showing a sample of 25 of the 60 agents.")
    expect(page.locator("#tile-credit")).to_have_text(MARKUP)
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
    assert tiles and page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#followed .name").first.click()
    expect(page.locator("#agent-name")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refusal_is_shown_and_a_simulation_can_be_cancelled(visit, serve, monkeypatch):
    def endless(progress, **_):
        while True:
            progress(1, 2)
            threading.Event().wait(0.05)

    monkeypatch.setattr(service, "simulate", endless)
    page = visit(serve(limits={"agent_days": 1000}))
    page.get_by_role("button", name="New simulation").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#launch-error")).to_contain_text("at most 1,000 agent-days")
    assert "422" in visit.problems.pop()
    page.locator("#launcher").get_by_label("Agents").fill("10")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#job-progress")).to_have_attribute("value", "0.5")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#toast")).to_have_text("The simulation was cancelled.")
    expect(page.locator("#crowd")).to_contain_text("of 60 on the move")


def test_the_form_says_when_a_scenario_misses_the_days(visit, serve):
    page = visit(serve())
    page.get_by_role("button", name="New simulation").click()
    page.locator("#launcher [name=scenario]").select_option("pandemic")
    expect(page.locator("#scenario-note")).to_contain_text("curfew")
    expect(page.locator("#scenario-note")).not_to_contain_text("None of this")
    page.locator("#launcher").get_by_label("Days").fill("2")
    expect(page.locator("#scenario-note")).to_contain_text("None of this")
