import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def page(launch_browser, server):
    browser = launch_browser()
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    problems = []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: server.address in request.url or problems.append(request.url))
    page.goto(f"http://{server.address}/console/fill.html")
    yield page
    assert not problems


def fill(page, skeleton, text):
    page.select_option("#model", "auto")
    page.fill("#skeleton", skeleton)
    page.fill("#input", text)
    page.press("#input", "Control+Enter")


def test_the_workers_drafts_and_result_are_shown_as_text(page):
    fill(page, "CITY: [the city]\nNAME: [who it is for] <b>thanks</b>", "Book a table in Lisbon for Dana.")
    expect(page.locator("#rendered")).to_have_text(result := "CITY: Lisbon\nNAME: Dana <b>thanks</b>")
    expect(page.locator("#slots tr").first).to_have_text(re.compile(r"CITYLisbon\d+%worker"))
    expect(page.locator("#progress")).to_have_text(re.compile(r"\d ms in \d+ pass(es)? by worker"))
    expect(page.locator("#canvas")).to_contain_text("Lisbon")

    expect(page.locator("#note")).to_have_text(
        "Each value was copied from the input, or chosen from your options."
    )
    expect(page.locator("#why-chosen")).to_contain_text("known shape")

    page.press("#draft", "Home")
    expect(page.locator("#draft-place")).to_contain_text("Draft 1 of")
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").strip() == result


def test_a_malformed_skeleton_and_a_refusal_name_their_causes(page):
    fill(page, "\n" * 40 + "CITY: [the city]\nDAY: [date, required" + "\n" * 40, "Book a table in Lisbon.")
    expect(page.locator("#problem")).to_contain_text("line 42", ignore_case=True)
    top, height, whole = page.evaluate("[skeleton.scrollTop, skeleton.clientHeight, skeleton.scrollHeight]")
    assert top < whole * 41 / 82 and whole * 42 / 82 < top + height
    page.keyboard.type("]")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#problem")).to_contain_text("no value for DAY")
    expect(page.locator("#slots .value")).to_have_text(["Lisbon", "required, but absent"])
    expect(page.locator("#copy")).to_be_hidden()


def test_the_complaint_is_the_shipped_one_and_loading_it_loses_nothing(page):
    page.fill("#skeleton", "MINE: [text]")
    page.get_by_role("button", name="Complaint").click()
    assert page.input_value("#skeleton") == (EXAMPLES / "complaint-skeleton.txt").read_text().strip()
    assert page.input_value("#input") == (EXAMPLES / "complaint.txt").read_text().strip()
    page.fill("#input", "My own complaint.")
    page.get_by_role("button", name="Invoice").click()
    page.fill("#input", "My own invoice.")
    page.get_by_role("link", name="Benchmark").click()
    page.get_by_role("link", name="Fill").click()
    expect(page.locator("#input")).to_have_value("My own invoice.")
    page.reload()
    page.click("#restore")
    assert page.input_value("#skeleton") == "MINE: [text]"
    for text in ("My own complaint.", "My own invoice."):
        page.click("#restore")
        assert page.input_value("#input") == text
