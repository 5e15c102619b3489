"""The HTML report in real Chromium. Every test also checks that it asks for nothing and that no script fails."""

import io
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
from harness.results.explanation import Difference, Explanation, Pin
from records import audit, record, scope
from studio_session import CHROMIUM, chromium
from support import harness, require

MARKUP = "</script><img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM, "Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    complaints = []
    with ExitStack() as stack:

        def open_page(result, fragment="", **options):
            if result:
                (tmp_path / "report.html").write_text(render(result), "utf-8")
            page = stack.enter_context(browser.new_page(**options))
            page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
            for event in ("pageerror", "console", "dialog"):
                page.on(event, lambda what: complaints.append(what))
            page.goto(f"{(tmp_path / 'report.html').as_uri()}#{fragment}")
            return page

        yield open_page
    assert complaints == []


def test_users_text_stays_text_and_the_keyboard_reaches_a_survivors_test(visit):
    source = Source(f"{MARKUP}.py", f"# {MARKUP}\ndef f():\n    return '{MARKUP}'\n")
    start = source.text.rindex("return")
    pin = Pin(f"def test_it():\n    assert f() == '{MARKUP}'\n", MARKUP)
    explanation = Explanation(found=Difference("f()", f"returns {MARKUP}", "returns None"), pin=pin)
    survivor = record("f-1", "survived", ran=(MARKUP,)).explained_by(explanation)
    outcome = Outcome(Mutant("f-1", Origin.GENERATED, MARKUP, source, start, start + 6, ""), survivor)
    page = visit(audit(outcomes=(outcome,), scope=replace(scope([MARKUP]), subject=MARKUP), command=MARKUP))
    while not page.evaluate("document.activeElement.matches('.entry')"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for text in (f"f() returns {MARKUP}", f"assert f() == '{MARKUP}'", "you must judge", "Run by 1 test"):
        expect(page.locator("#mutant")).to_contain_text(text)
    expect(page.locator("#mutant")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#mutant")).to_be_hidden()
    expect(page.locator(".entry")).to_be_focused()
    for view in ("Source", "Tests"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator("section:visible")).to_contain_text(MARKUP)
    expect(page.locator(".row.missed .marks")).to_have_text("✗1")
    assert page.locator("img, b").count() == 0


def test_the_matrix_is_filtered_sorted_and_walked(visit):
    result = audit(record("few", killed="c"), record("many", killed="bcd"), record("none", "survived", ran=("a",)))
    page = visit(result, "view=matrix", color_scheme="dark")
    cell = page.locator("#cell")
    expect(cell).to_contain_text("a does not kill few")
    assert page.evaluate("[...cells.getContext('2d').getImageData(2, 2, 1, 1).data]") == [0x14, 0x17, 0x1C, 255]
    page.get_by_label("Rows").select_option("most")
    page.get_by_label("Columns").select_option("kills")
    expect(cell).to_contain_text("c kills many")
    for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
        page.locator("#cells").press(key)
    expect(cell).to_contain_text("b was not run on none")
    page.keyboard.press("Enter")
    expect(page.locator("#mutant h2")).to_have_text("survived: none")
    page.get_by_label("Verdict").select_option("killed")
    page.locator("#matrix [name=checks]").fill("d")
    page.reload()
    expect(page.locator("#matrix output")).to_have_text("2 mutants by 1 test.")
    page.locator("#matrix [name=mutants]").fill("no such")
    expect(cell).to_have_text("Nothing fits these filters.")


def test_the_reference_shows_lattices_side_by_side(visit, tmp_path):
    assert harness("audit", "--only", "early-stop", "--html", "report.html", cwd=tmp_path).returncode == 0
    page = visit(None, "mutant=early-stop")
    tables = page.locator(".lattices").first.locator("table")
    expect(tables.locator("caption")).to_have_text(["start", "right heights", "wrong heights"])
    assert len({table.bounding_box()["y"] for table in tables.all()}) == 1
    expect(tables.locator(".marked").first).to_contain_text("*")


def test_hundreds_of_survivors_fit_a_few_screens_and_the_page_shows_the_rest(visit):
    result, printed = made_up_audit(3_000, 20), io.StringIO()
    show(Page(Console(file=printed, width=100)), result)
    lines = printed.getvalue().splitlines()
    assert len(lines) - lines.index("300 survivors") < 60
    assert lines[-3] == "  harness explain f0-0000000000"
    page = visit(result)
    page.get_by_role("button", name="Show more (100 left)").click()
    expect(page.locator(".entry")).to_have_count(300)


def test_an_audit_of_nothing_has_a_page_too(visit):
    page = visit(audit(scope=scope("")))
    for view in ("Survivors", "Source", "Tests", "Kill matrix"):
        page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator("#cell")).to_have_text("Nothing fits these filters.")
