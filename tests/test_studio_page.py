"""The studio in real Chromium. Every test also checks that no request leaves the origin and no script fails."""

import os
import re
import signal
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import harness as library
from harness.model.lattice import digest
from harness.model.presets import additions
from studio_session import CHROMIUM, launched, studio
from support import harness, require

pytestmark = pytest.mark.long
SMALL = "?size=11&grains=300"
LONG = "?size=65&grains=100000&cap=999999999"
COLOURS = np.array([(0xFF, 0xFF, 0xFF), (0x00, 0xBF, 0xFF), (0xFF, 0xD7, 0x00), (0xB0, 0x30, 0x60)])
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def session():
    require(CHROMIUM, "Chromium")
    with studio() as (address, _), launched() as browser:
        yield address, browser


@pytest.fixture
def visit(session):
    address, browser = session
    requested, errors = [], []
    with ExitStack() as stack:

        def open_page(suffix, **options):
            page = stack.enter_context(browser.new_page(**options))
            page.on("request", lambda request: requested.append(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            page.on(
                "console",
                lambda message: (
                    "Content Security" in message.text and "inline" not in message.text and errors.append(message.text)
                ),
            )
            page.requested = requested
            page.goto(address + suffix)
            return page

        yield open_page
    assert requested
    assert [url for url in requested if not url.removeprefix("blob:").startswith(address)] == []
    assert errors == []


def proved(page):
    expect(page.locator("#status")).to_contain_text("pass")
    expect(page.get_by_role("button", name="Download SVG")).to_be_enabled()


def downloaded(page, name, folder=None):
    with page.expect_download() as download:
        page.locator(f"[data-file='{name}']").press("Enter")
    assert re.fullmatch(name.replace(".", "-[0-9a-f]{16}."), download.value.suggested_filename)
    if folder:
        download.value.save_as(folder / download.value.suggested_filename)
    return download.value.path().read_bytes()


def test_a_new_look_needs_no_run_and_downloads_what_the_command_writes(visit, tmp_path):
    page = visit(SMALL)
    proved(page)
    before = page.evaluate("document.getElementById('preview').toDataURL()")
    page.select_option("#palette", "nocturne")
    page.fill("#crop", "2")
    proved(page)
    assert page.evaluate("document.getElementById('preview').toDataURL()") != before
    assert sum("/api/run" in url for url in page.requested) == 1
    options = ("--size", 11, "--grains", 300, "--palette", "nocturne", "--crop", 2)
    assert harness("edition", *options, "--out", ".", cwd=tmp_path).returncode == 0
    page.reload()
    proved(page)
    for name in ("edition.svg", "receipt.json"):
        assert downloaded(page, name) == (tmp_path / name).read_bytes()
    expect(page.locator("#mutants tr")).to_have_count(6)
    expect(page.locator("#facts")).to_contain_text("Largest difference in heights0")


def test_errors_stand_beside_their_fields_as_text(visit):
    page = visit("?size=10&palette=<img src=x>")
    expect(page.locator("#size")).to_have_accessible_description(re.compile("odd whole number"))
    expect(page.locator("#palette-problem")).to_contain_text("<img src=x>")
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    expect(page.locator("[data-file]:disabled")).to_have_count(2)


def test_downloads_wait_for_a_proof_of_the_recipe_on_show(visit):
    page = visit(f"{SMALL}&cap=10")
    expect(page.locator("#status")).to_contain_text("incomplete")
    expect(page.locator("#invariants")).to_contain_text("schedule-agreementunresolved")
    expect(page.locator("[data-file]:disabled")).to_have_count(2)
    page.select_option("#palette", "paper-ink")
    page.click("#raise-cap")
    proved(page)
    page.fill("#grains", "320")
    expect(page.locator("[data-file]:disabled")).to_have_count(2)
    run_with(page, 320)


def test_typing_keeps_the_picture_and_starts_nothing(visit):
    page = visit(SMALL)
    proved(page)
    picture = page.evaluate("preview.toDataURL()")
    for field, text in (("#grains", ""), ("#grains", "2"), ("#crop", ""), ("#crop", "99")):
        page.fill(field, text)
    expect(page.locator("#crop-problem")).to_contain_text("from 0 to 5")
    assert page.evaluate("preview.toDataURL()") == picture
    page.fill("#crop", "0")
    for view in ("The rule", "Edition"):
        go_to(page, view)
    expect(page.locator("#status")).to_contain_text("The recipe has changed")
    expect(page.locator("#grains")).to_have_value("2")
    page.fill("#grains", "300")
    proved(page)
    assert sum("/api/run" in url for url in page.requested) == 1
    expect(page.locator("#arrays")).to_contain_text("blank, since they differ nowhere")
    page.fill("#cap", "2,000,000")
    run_with(page, 200)
    assert b'"cap": 2000000' in downloaded(page, "receipt.json")


def test_a_picture_that_does_not_parse_is_not_offered(visit):
    def damage(route):
        drawing = route.fetch().json()
        drawing["files"]["edition.svg"] = drawing["files"]["edition.svg"][:-20]
        route.fulfill(json=drawing)

    page = visit(f"{SMALL}#rule")
    page.route("**/api/draw*", damage)
    page.get_by_role("link", name="Edition").click()
    expect(page.locator("#status")).to_contain_text("did not parse")
    expect(page.locator("[data-file]:disabled")).to_have_count(2)


def test_conservation_is_live_and_a_run_can_be_cancelled(visit):
    page = visit("?size=33&grains=100000&cap=99999999")
    line = page.locator("#conservation")
    expect(line).to_contain_text("100,000 added = ")
    expect(line).not_to_have_text(line.inner_text())
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled.")


def test_the_rule(visit):
    page = visit("#rule")
    figures = page.locator(".topplings figure").all()
    assert [(each.locator(".given").count(), each.locator(".sink").count()) for each in figures] == [
        (4, 0),
        (3, 1),
        (2, 2),
    ]
    expect(page.locator(".sink").first).not_to_have_css("stroke-dasharray", "none")
    finals = page.get_by_role("table", name="Final").all()
    assert ["".join(table.locator("td").all_inner_texts()) for table in finals] == ["010101010", "010100000"]


@pytest.mark.parametrize(
    ("shape", "motion"), [((300, 300), "no-preference"), ((150, 400), "no-preference"), ((600, 600), "reduce")]
)
def test_the_frame_at_100000_grains_is_what_stabilize_gives(visit, shape, motion):
    page = visit("#growth", reduced_motion=motion)
    page.select_option("#shape", "{}x{}".format(*shape))
    page.select_option("#speed", "2000")
    if motion == "reduce":
        clicked = "toggle.click(), document.getElementById('growth-status').textContent"
        during, after = page.evaluate(f"[({clicked}), ({clicked})]")
        assert (during.startswith("Growing to 100,000"), after) == (True, "")
    page.click("#toggle")
    truth = library.stabilize(additions("center", *shape, 100_000))
    expect(page.locator("#growth-status")).to_contain_text(digest(truth.heights))
    expect(page.locator("#growth-status")).to_contain_text("hash of {} × {}".format(*shape))
    expect(page.locator("#growth-conservation")).to_contain_text(
        f"100,000 added = {truth.heights.sum():,} on the lattice + {truth.sink_loss:,} lost"
    )
    pixels = page.evaluate(
        "([h, w]) => document.getElementById('pile').getContext('2d').getImageData(0, 0, w, h).data.join()", shape
    )
    assert np.array_equal(np.array(pixels.split(","), int).reshape(*shape, 4)[..., :3], COLOURS[truth.heights])
    assert sum("/api/grow" in url for url in page.requested) in ((1, 2) if motion == "reduce" else (50,))


def test_growth_stops_resumes_and_restarts_by_keyboard(visit):
    page = visit("#rule")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    counter = page.locator("#grain-count")
    expect(counter).to_be_visible()
    for key in ("Tab", "Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(counter).to_contain_text(",")
    page.keyboard.press("Space")
    expect(page.locator(":focus")).to_have_text("Resume")
    stopped_at = counter.inner_text()
    page.wait_for_timeout(300)
    assert counter.inner_text() == stopped_at
    page.keyboard.press("Space")
    expect(counter).not_to_have_text(stopped_at)
    page.select_option("#speed", "1")
    page.locator("#restart").press("Enter")
    expect(counter).to_have_text(re.compile(r"^\d{1,3}$"))


def test_phone_width_and_forced_colours(visit):
    page = visit(SMALL, viewport={"width": 320, "height": 600}, forced_colors="active")
    proved(page)
    for name in ("Edition", "The rule", "Growth"):
        page.get_by_role("link", name=name).press("Enter")
        expect(page.locator("[aria-current]")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_css("outline-width", "3px")
    background = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    for selector, aspect in (("#toggle", "border-top-color"), (":focus", "outline-color"), ("#status", "color")):
        expect(page.locator(selector)).not_to_have_css(aspect, background)


def go_to(page, view):
    page.get_by_role("link", name=view).click()
    expect(page).to_have_title(re.compile(f"^{view}"))


def run_with(page, grains):
    page.fill("#grains", str(grains))
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#conservation")).to_contain_text(f" {grains} added")
    shows_only(page, grains)


def shows_only(page, grains):
    expect(page.locator("#preview")).to_have_accessible_name(re.compile("A stabilized"))
    proved(page)
    expect(page.locator("#grains")).to_have_value(str(grains))
    expect(page.locator("#conservation")).to_contain_text(f" {grains} added")
    expect(page.locator("#schedules")).to_contain_text(f"initial + added{grains}{grains}")
    assert f'"grains": {grains},'.encode() in downloaded(page, "receipt.json")
    assert f"grains={grains}&" in page.url


def leave_and_come_back(page):
    page.goto(page.url.partition("?")[0] + "page/icon.svg")
    page.go_back()


def test_back_returns_to_the_paused_pile_and_the_list_of_lattices_loses_none(visit):
    page = visit("#growth")
    page.click("#toggle")
    expect(page.locator("#toggle")).to_have_text("Pause")
    expect(page.locator("#grain-count")).not_to_have_text("0")
    go_to(page, "Edition")
    grains = page.locator("#grain-count").text_content()
    page.go_back()
    expect(page.locator("#toggle")).to_be_visible()
    for key, shown in (("ArrowDown", "0"), ("ArrowUp", grains)):
        page.locator("#shape").press(key)
        expect(page.locator("#grain-count")).to_have_text(shown)
    expect(page.locator("#toggle")).to_have_text("Resume")
    expect(page.locator("#key")).to_contain_text("Grains in a cell")


def test_back_and_forward_go_from_recipe_to_recipe_and_a_reload_keeps_it(visit):
    page = visit(SMALL)
    proved(page)
    run_with(page, 200)
    for move, grains in ((page.go_back, 300), (page.go_forward, 200), (page.reload, 200)):
        move()
        expect(page.locator("#conservation")).to_contain_text(f" {grains} added")
        shows_only(page, grains)


def test_coming_back_shows_one_recipe_and_one_lattice(visit):
    page = visit("?size=21&grains=900")
    proved(page)
    run_with(page, 700)
    page.fill("#grains", "900")
    leave_and_come_back(page)
    shows_only(page, 700)
    go_to(page, "Growth")
    page.select_option("#shape", "600x600")
    leave_and_come_back(page)
    expect(page.locator("#shape")).to_have_value("600x600")
    expect(page.locator("#pile")).to_have_attribute("width", "600")


def test_two_downloads_in_one_folder_verify_as_the_page_says(visit, tmp_path):
    page = visit(SMALL)
    for grains in (100, 200):
        run_with(page, grains)
        for name in ("edition.svg", "receipt.json"):
            downloaded(page, name, tmp_path)
        assert harness(*page.locator("#verify-command").inner_text().split()[1:], cwd=tmp_path).returncode == 0
    assert "2 editions: 2 pass" in harness("verify", ".", cwd=tmp_path).stdout


def test_a_refused_run_leads_to_its_first_bad_field_and_a_corrected_one_loses_its_error(visit):
    page = visit(SMALL)
    for name, value in (("size", "66"), ("grains", ""), ("crop", "20")):
        page.fill(f"#{name}", value)
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#size")).to_be_focused()
    expect(page.locator("#grains-problem")).to_contain_text("grains is empty")
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    page.fill("#size", "65")
    expect(page.locator("[aria-invalid=true]")).to_have_count(1)
    expect(page.locator("[aria-invalid=true]")).to_have_id("grains")


def test_a_run_that_the_server_has_forgotten_is_run_again_and_says_if_it_waits(visit, session):
    page = visit(SMALL)
    proved(page)
    with ExitStack() as others:
        for query in [*(f"size=9&grains={grains}" for grains in range(8)), *["size=65&grains=99999&cap=999999999"] * 2]:
            other = others.enter_context(closing(HTTPConnection(urlsplit(session[0]).netloc, timeout=60)))
            other.request("POST", f"/api/run?{query}")
            response = others.enter_context(other.getresponse())
            assert response.read() if "size=9" in query else response.readline()
        page.select_option("#palette", "paper-ink")
        expect(page.locator("#status")).to_contain_text("Waiting for")
        expect(page.locator("#progress")).not_to_have_attribute("value", re.compile(".*"))
    shows_only(page, 300)


def test_ctrl_c_during_a_run_is_quiet_and_the_page_says_what_happened(session, tmp_path):
    with (tmp_path / "errors").open("w") as errors, studio(errors) as (address, pid), session[1].new_page() as page:
        page.goto(f"{address}?size=65&grains=99999&cap=999999999")
        expect(page.locator("#status")).to_contain_text("Running")
        os.kill(pid, signal.SIGINT)
        expect(page.locator("#status")).to_contain_text("server was stopped")
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert (tmp_path / "errors").read_text() == ""


def test_it_opens_on_the_whole_disc_and_a_phone_sees_the_pile_at_once(visit):
    page = visit("", viewport={"width": 375, "height": 667})
    proved(page)
    expect(page.locator("#conservation")).to_contain_text("+ 0 sink loss")
    expect(page.locator("#preview")).to_be_in_viewport(ratio=1)
    assert page.locator("#legend svg:has(*)").first.bounding_box()["height"] > 14
    page.fill("#grains", "100")
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#conservation")).to_contain_text(" 100 added")
    proved(page)
    expect(page.locator("#preview")).to_be_in_viewport(ratio=0.99)
    go_to(page, "Growth")
    for part in ("#pile", "#toggle", "#grain-count"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_back_restores_the_palette_and_crop_of_each_edition(visit):
    page = visit(f"{SMALL}&palette=mineral&crop=1")
    proved(page)
    first = downloaded(page, "edition.svg")
    page.select_option("#palette", "paper-ink")
    proved(page)
    second = downloaded(page, "edition.svg")
    page.fill("#size", "21")
    page.select_option("#palette", "nocturne")
    page.fill("#crop", "8")
    run_with(page, 200)
    for palette, picture in (("paper-ink", second), ("mineral", first)):
        page.go_back()
        expect(page.locator("#palette")).to_have_value(palette)
        expect(page.locator("#crop")).to_have_value("1")
        shows_only(page, 300)
        assert downloaded(page, "edition.svg") == picture


def test_an_error_goes_with_the_last_mark(visit):
    page = visit("?size=10&grains=300&crop=99")
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    page.fill("#crop", "0")
    expect(page.locator("[aria-invalid=true]")).to_have_count(1)
    expect(page.locator("#status")).to_have_text("error: correct the marked fields")
    page.fill("#size", "11")
    expect(page.locator("#status")).to_contain_text("The recipe has changed")
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)


def test_a_crop_is_checked_against_the_size_in_the_form(visit):
    page = visit(SMALL)
    proved(page)
    page.fill("#size", "21")
    page.fill("#crop", "11")
    expect(page.locator("#crop-problem")).to_contain_text("from 0 to 10")
    page.fill("#crop", "8")
    expect(page.locator("#status")).to_contain_text("The recipe has changed")
    page.fill("#size", "9")
    expect(page.locator("#crop-problem")).to_contain_text("from 0 to 4")


def test_a_mistyped_recipe_leaves_the_run_going(visit):
    page = visit(LONG)
    line = page.locator("#conservation")
    expect(line).to_contain_text("100,000 added = ")
    page.fill("#grains", "many")
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#grains-problem")).to_contain_text("'many'")
    expect(page.locator("#status")).to_contain_text("Running")
    expect(line).not_to_have_text(line.inner_text())


def test_pass_is_said_only_beside_a_picture(visit):
    page = visit(f"{SMALL}#rule")
    page.evaluate(
        """() => {
            window.besidePass = new Set();
            const status = document.getElementById("status");
            const note = () => status.textContent.startsWith("pass") && besidePass.add(preview.ariaLabel.slice(0, 12));
            new MutationObserver(note).observe(document.body, { subtree: true, childList: true, attributes: true });
        }"""
    )
    go_to(page, "Edition")
    proved(page)
    page.route("**/api/*", lambda route: route.abort())
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#status")).to_contain_text("does not answer")
    page.unroute("**/api/*")
    page.fill("#grains", "30")
    page.fill("#grains", "300")
    proved(page)
    assert page.evaluate("[...besidePass]") == ["A stabilized"]


def test_raising_the_cap_is_offered_only_for_the_pile_that_reached_it(visit):
    page = visit(f"{SMALL}&cap=10")
    expect(page.locator("#raise-cap")).to_be_visible()
    page.fill("#grains", "3000")
    expect(page.locator("#raise-cap")).to_be_hidden()
    page.fill("#grains", "300")
    expect(page.locator("#raise-cap")).to_be_visible()


def test_a_phone_keeps_cancel_and_the_result_in_view(visit):
    def in_view(*parts):
        for part in parts:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    page = visit(LONG, viewport={"width": 390, "height": 844})
    in_view("#cancel", "#status", "#progress")
    page.fill("#cap", "10")
    page.fill("#size", "11")
    page.fill("#grains", "300")
    page.get_by_role("button", name="Run and prove").click()
    expect(page.locator("#status")).to_contain_text("incomplete")
    in_view("#status", "#raise-cap")
    for field in page.locator("#recipe :is(input, select)").all():
        field.focus()
        box = field.bounding_box()
        assert box["y"] + box["height"] <= page.locator("#outcome").bounding_box()["y"]
    page.click("#raise-cap")
    proved(page)
    in_view("#status", "#preview")
