"""The HTML report in real browsers. Every test also checks that it asks for nothing and that no script fails."""

import io
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest
from html_report import made_up_audit
from playwright.sync_api import expect
from rich.console import Console

from harness.mutants.mutant import Mutant, Origin, Source
from harness.reports.html.page import render
from harness.reports.terminal.audit import show
from harness.reports.terminal.page import Page
from harness.results.acceptance import Outcome
from harness.results.baseline import Comparison
from harness.results.explanation import Difference, Explanation, Pin
from records import audit, record, scope
from studio_session import CHROMIUM, FIREFOX, launched
from support import harness, mostly_long, require

MARKUP = "</script><img src=x onerror=alert(1)><b>"
PHONE = {"viewport": {"width": 375, "height": 667}}
FAR, FARTHER = "f240-0000002240", "f240-0000002740"


@pytest.fixture(scope="module", params=mostly_long(["Chromium", "Firefox"], "Chromium"))
def browser(request):
    require({"Chromium": CHROMIUM, "Firefox": FIREFOX}[request.param], request.param)
    with launched(request.param) as browser:
        yield browser


@pytest.fixture(scope="module")
def large():
    """Its 300 survivors are more than the list draws at first."""
    return render(made_up_audit(3_000, 120))


@pytest.fixture
def visit(browser, tmp_path):
    complaints = []
    with ExitStack() as stack:

        def open_page(result, fragment="", **options):
            if result:
                (tmp_path / "report.html").write_text(result if isinstance(result, str) else render(result), "utf-8")
            page = stack.enter_context(browser.new_page(**options))
            page.on(
                "request",
                lambda request: re.match("file:.*report.html|data:", request.url) or complaints.append(request.url),
            )
            for event in ("pageerror", "console", "dialog"):
                page.on(event, lambda what: complaints.append(what))
            page.goto(f"{(tmp_path / 'report.html').as_uri()}#{fragment}")
            return page

        yield open_page
    assert complaints == []


def open_tab(page, name):
    tab = page.locator("nav").get_by_role("link", name=name, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def expect_uncovered(locator):
    """What a click on its left end would hit is the thing itself."""
    expect(locator).to_be_in_viewport()
    assert locator.evaluate("""each => {
        const {left, top, height} = each.getBoundingClientRect();
        return each.contains(document.elementFromPoint(Math.max(left, 20) + 10, top + height / 2));
    }""")


def test_users_text_stays_text_and_the_keyboard_reaches_a_survivors_test(visit):
    source = Source(f"{MARKUP}.py", f"# {MARKUP}\ndef f():\n    return '{MARKUP}'\n")
    start = source.text.rindex("return")
    pin = Pin(f"def test_it():\n    assert f() == '{MARKUP}'\n", MARKUP)
    explanation = Explanation(found=Difference("f()", f"returns {MARKUP}", "returns None"), pin=pin)
    survivor = record("f-1", "survived", ran=(MARKUP,)).explained_by(explanation)
    outcome = Outcome(Mutant("f-1", Origin.GENERATED, MARKUP, source, start, start + 6, "yield"), survivor)
    result = audit(outcomes=(outcome,), scope=replace(scope([MARKUP]), subject=MARKUP), command=MARKUP)
    page = visit(result, "view=survivors")
    while not page.evaluate("document.activeElement.matches('.entry')"):
        page.keyboard.press("Tab")
    expect(page.locator(".entry mark")).to_have_text(["return", "yield"])
    page.keyboard.press("Enter")
    for text in (f"f() returns {MARKUP}", f"assert f() == '{MARKUP}'", "you must judge", "Run by 1 test"):
        expect(page.locator("#mutant")).to_contain_text(text)
    expect(page.locator("#mutant mark")).to_have_text(["return", "yield"])
    expect(page.locator("#mutant .details")).to_be_focused()
    page.get_by_role("button", name="Copy the command").press("Enter")
    expect(page.locator("#mutant")).to_contain_text(re.compile("Copied|Selected"))
    assert page.evaluate("getSelection().toString()") == "harness audit --only 'f-*'"
    page.keyboard.press("Escape")
    expect(page.locator("#mutant")).to_be_hidden()
    expect(page.locator(".entry")).to_be_focused()
    for view in ("Overview", "Source", "Matrix", "Tests"):
        open_tab(page, view)
        expect(page.locator("section:visible")).to_contain_text(MARKUP)
    expect(page.locator(".row.missed .marks")).to_have_text("✗1")
    assert page.locator("img, b").count() == 0


@pytest.mark.parametrize("size", [{}, pytest.param(PHONE, marks=pytest.mark.long)], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    ("view", "texts"),
    [
        ("overview", ("m8.py", "m10.py")),
        ("survivors", (FAR, FARTHER)),
        ("source", ("962", "962")),
        ("matrix", (FAR, FARTHER)),
    ],
)
def test_a_link_a_reload_back_and_forward_bring_the_chosen_mutant_into_view(visit, large, view, texts, size):
    page = visit(large, f"view={view}&mutant={FAR}", **size)
    chosen = page.locator(f"#{view} [aria-current]")
    moves = (
        page.reload,
        lambda: page.evaluate(f"location.hash = 'view={view}&mutant={FARTHER}'"),
        page.go_back,
        page.go_forward,
    )
    for move, which in zip((lambda: None, *moves), (0, 0, 1, 0, 1), strict=True):
        move()
        expect(page.locator("#mutant h2")).to_contain_text((FAR, FARTHER)[which])
        expect(chosen).to_contain_text(texts[which])
        expect_uncovered(chosen)
        if view == "matrix":
            expect(page.locator("#cell")).to_contain_text((FAR, FARTHER)[which])
        page.evaluate("for (const each of [views, cells]) each.scrollTop = 0")


@pytest.mark.parametrize("size", [{}, PHONE], ids=["desktop", "phone"])
@pytest.mark.long
def test_opening_the_panel_keeps_the_entry_on_show_and_next_follows_the_list(visit, large, size):
    page = visit(large, "view=survivors", **size)
    entries = page.locator(".listing .entry")
    entries.nth(150).evaluate("each => each.scrollIntoView({block: 'end'})")
    entries.nth(150).click()
    expect(page.locator(".position")).to_have_text("151 of 300")
    expect_uncovered(entries.nth(150))
    page.set_viewport_size({"width": 667, "height": 500})
    expect_uncovered(entries.nth(150))
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator(".position")).to_have_text("152 of 300")
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    page.keyboard.press("n")
    expect_uncovered(entries.nth(152).and_(page.locator("[aria-current]")))
    page.get_by_role("button", name="Previous").click()
    expect(page.locator(".position")).to_have_text("152 of 300")
    page.get_by_role("button", name="Close").click()
    expect(entries.nth(151)).to_be_focused()
    expect_uncovered(entries.nth(151))


@pytest.mark.long
def test_filters_and_the_readers_place_last_and_the_tally_follows(visit, large):
    page = visit(large, "view=survivors")
    page.locator("#survivors [name=find]").fill("pkg/m1")
    expect(page.locator("#survivors output")).to_have_text("75 survivors")
    entry = page.locator(".listing .entry").nth(60)
    entry.evaluate("each => each.scrollIntoView()")
    place = entry.bounding_box()["y"]
    for view in ("Matrix", "Source", "Survivors"):
        open_tab(page, view)
    expect(page.locator("#matrix output")).to_contain_text("750 mutants (675 killed, 75 survived)")
    assert entry.bounding_box()["y"] == pytest.approx(place, abs=2)
    page.wait_for_function("() => history.state")
    page.reload()
    assert entry.bounding_box()["y"] == pytest.approx(place, abs=2)
    entry.click()
    page.locator("#mutant").get_by_role("link", name=re.compile(r"\.py:")).click()
    expect(page.locator("#source [name=file]")).to_have_value("pkg/m11.py")
    open_tab(page, "Survivors")
    expect(page.locator("#survivors [name=find]")).to_have_value("pkg/m1")
    expect_uncovered(entry)


def test_a_mutant_that_cannot_be_shown_gets_a_message(visit):
    result = audit(record("dead", killed="a"), record("alive", "survived"))
    page = visit(result, "view=survivors&mutant=gone")
    notice = page.locator("#notice")
    expect(notice).to_contain_text("no mutant with the id gone")
    page.evaluate("location.hash = 'view=survivors&mutant=dead'")
    expect(notice).to_contain_text("dead is not listed here")
    page.evaluate("location.hash = 'view=matrix&mutant=alive&verdict=killed'")
    expect(page.locator("#cell")).not_to_contain_text("dead")
    notice.get_by_role("link", name="Clear the filters").click()
    expect(notice).to_be_hidden()
    expect(page.locator("#cell")).to_contain_text("alive")


def test_a_failed_gate_says_so_and_survivors_are_labelled_old_or_new(visit):
    result = audit(record("known", "survived"), record("fresh", "survived"), record("dead", killed="a"))
    page = visit(replace(result, comparison=Comparison(frozenset({"known"}), ())))
    expect(page.locator("header .gate")).to_have_text("Failed")
    expect(page.locator(".files tbody tr:visible")).to_have_text(re.compile(r"1 new\s*33.3%\s*3\s*2"))
    page.get_by_role("link", name="2 survivors in").click()
    expect(page.locator(".listing .head")).to_have_text([re.compile("freshnew"), re.compile("knownold")])
    page.locator("[name=age]").select_option("old")
    expect(page.locator("#survivors output")).to_have_text("1 survivor · 1 old")


def test_the_matrix_is_filtered_sorted_and_walked(visit):
    result = audit(record("few", killed="c"), record("many", killed="bcd"), record("none", "survived", ran=("a",)))
    page = visit(result, "view=matrix", viewport={"width": 1280, "height": 900})
    cell = page.locator("#cell")
    expect(cell).to_contain_text("few is killed by c")
    for y in (10, 400):
        page.locator("#cells").click(position={"x": 400, "y": y})
    assert "mutant=" not in page.url
    page.locator("[name=rows]").select_option("most")
    page.locator("[name=columns]").select_option("kills")
    expect(cell).to_contain_text("many is killed by c")
    for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
        page.locator("#cells").press(key)
    expect(cell).to_contain_text("none was not run by b")
    page.keyboard.press("Enter")
    expect(page.locator("#mutant h2")).to_have_text("survived none")
    page.locator("#cells").press("ArrowUp")
    expect(page.locator("#mutant h2")).to_have_text("killed few")
    expect(cell).to_contain_text("few is not killed by b")
    page.locator("[name=verdict]").select_option("killed")
    page.locator("#matrix [name=checks]").fill("d")
    page.reload()
    expect(page.locator("#matrix output")).to_contain_text("2 mutants (2 killed), and 1 test.")
    page.locator("#matrix [name=find]").fill("no such")
    expect(cell).to_have_text("Nothing fits these filters.")


def test_the_matrix_opens_on_kills_tells_its_columns_apart_and_scrolls_by_small_steps(visit):
    tests = [
        f"t.py::test_should_do_one_thing_with_a_long_name[a-long-parameter-{n}-that-ends-alike]" for n in range(200)
    ]
    tests[-3:] = "one.py::test_same", "two.py::test_same", "two.py::test_other"
    alive = [record(f"alive-{n}", "survived", ran=()) for n in range(50)]
    page = visit(
        audit(*alive, *(record(f"m{n}", killed=[tests[-1 - n]]) for n in range(50)), scope=scope(tests)), "view=matrix"
    )
    expect(page.locator(".sheet .sole").nth(5)).to_be_in_viewport()
    names = page.locator(".sheet .head i").all_inner_texts()
    assert len(set(names)) == len(names) > 20
    page.locator("#cells").hover()
    for _ in range(5):
        page.mouse.wheel(0, 3)
    page.wait_for_function("() => cells.scrollTop >= 10")


@pytest.mark.parametrize("browser", ["Chromium"], indirect=True)
def test_the_matrix_scrolls_by_touch(visit, large):
    page = visit(large, "view=matrix", has_touch=True, **PHONE)
    session = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 500), *(("touchMove", y) for y in range(490, 300, -10))]:
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 250, "y": y}]})
    page.wait_for_function("() => cells.scrollTop > 100")


def test_sole_kills_the_smallest_set_and_idle_tests_are_one_click_away(visit):
    page = visit(audit(record("few", killed="c"), record("many", killed="bcd")))
    names = page.locator("#worth tbody tr:visible td:first-child")
    page.get_by_role("link", name="The smallest set (1)").click()
    expect(names).to_have_text(["c in the smallest set"])
    page.get_by_role("link", name="1 sole kill of c").click()
    expect(page.locator(".sheet .mutant .name")).to_have_text(["few"])
    page.get_by_role("link", name="Tests that kill nothing").click()
    expect(page.locator(".sheet .head i")).to_have_text(["a"])


def test_the_reference_shows_lattices_side_by_side_with_their_own_evidence(visit, tmp_path):
    assert harness("audit", "--only", "early-stop", "--html", "report.html", cwd=tmp_path).returncode == 0
    page = visit(None)
    expect(page.locator(".deliberate .tag").first).to_have_text("★ stability")
    page.get_by_role("link", name="early-stop").click()
    tables = page.locator(".lattices").first.locator("figure")
    expect(tables.locator("figcaption")).to_have_text(["start", "right heights", "wrong heights"])
    assert len({table.bounding_box()["y"] for table in tables.all()}) == 1
    expect(tables.locator(".marked").first).to_contain_text("*")
    assert set(re.findall(r"\(\d+, \d+\)", page.locator("#mutant").inner_text())) == {"(0, 0)"}


def test_hundreds_of_survivors_fit_a_few_screens_and_the_page_shows_the_rest(visit, large):
    printed = io.StringIO()
    show(Page(Console(file=printed, width=100)), made_up_audit(3_000, 20))
    lines = printed.getvalue().splitlines()
    assert (lines.index("300 survivors"), lines.index("What was audited") < 60) == (3, True)
    assert lines[-3] == "  harness explain f0-0000000000"
    page = visit(large, "view=survivors")
    page.get_by_role("button", name="Show more (100 left)").click()
    expect(page.locator(".entry")).to_have_count(300)


def test_an_audit_of_nothing_has_a_page_too(visit):
    page = visit(audit(scope=scope("")))
    for view in ("Survivors", "Source", "Tests", "Matrix"):
        open_tab(page, view)
    expect(page.locator("#cell")).to_have_text("Nothing fits these filters.")


def test_the_overview_leads_to_the_first_findings_and_a_tab_scrolls_by_key(visit, large):
    page = visit(large)
    expect(page.locator(".first .entry")).to_have_count(5)
    open_tab(page, "Survivors")
    expect(page.locator("#survivors")).to_contain_text("The most serious come first")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => views.scrollTop > 100")
    open_tab(page, "Overview")
    page.locator(".first .entry").first.click()
    expect(page.locator(".position")).to_have_text("1 of 300")


def test_a_filter_from_another_tab_and_a_step_to_another_file_are_told(visit, large):
    page = visit(large, "view=survivors&find=pkg/m1", viewport={"width": 1280, "height": 700})
    open_tab(page, "Matrix")
    expect(page.locator("#notice")).to_contain_text("Filtered by “pkg/m1”")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator("#notice")).to_be_hidden()
    page.evaluate("location.hash = 'view=source&marked=undetected&mutant=f240-0000000240'")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#notice")).to_have_text("You have left pkg/m0.py. This is pkg/m1.py.")


def test_a_link_keeps_the_column_and_small_windows_keep_room_to_read(visit, large):
    page = visit(large, "view=matrix", viewport={"width": 1280, "height": 340})
    assert (
        page.locator("#cells").bounding_box()["height"] - page.locator(".sheet .head").bounding_box()["height"]
    ) > 120
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.locator("#cells").press(key)
    expect(page.locator("#mutant")).to_be_visible()
    cell = page.locator("#cell").inner_text()
    page.reload()
    expect(page.locator("#cell")).to_have_text(cell)
    for width, height, least in ((375, 667, 340), (667, 340, 230)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("#mutant .details").bounding_box()["height"] > least


def test_with_first_kills_no_link_leads_to_a_matrix(visit):
    page = visit(audit(record("dead", killed="a"), record("alive", "survived"), first_kill=True), "view=matrix")
    expect(page.locator("nav a:visible")).to_have_text(["Overview", "Survivors", "Source", "Tests"])
    page.get_by_role("link", name="1 killed").click()
    expect(page.locator("#mutant")).to_contain_text("First killed by 1 test")
    open_tab(page, "Tests")
    expect(page.locator("#worth th:visible")).to_have_text(["Test", "First kills"])
    assert page.locator("main a[href*='view=matrix']").count() == 0
