"""The widget in Chromium, on a page of another origin."""

from contextlib import ExitStack

import numpy as np
from playwright.sync_api import expect
from realtime_line import PRICE
from server.strangers.visitors import KEY, call_with
from waiting import eventually

from halfbeat.speech.audio import Audio

HOSTILE = """
html { font-size: 40px; direction: rtl; }
body { transform: scale(0.9); overflow: hidden; height: 300px; }
* { font: italic 30px/3 cursive !important; color: lime !important; letter-spacing: 6px !important;
    text-transform: uppercase !important; box-sizing: content-box !important; --accent: pink !important; }
*::before, *::after { content: "!" !important; }
button, input, div, p, section, [popover], body > :not(h1, aside) {
    display: none !important; opacity: 0 !important; visibility: hidden !important; zoom: 3 !important; }
aside { position: fixed; inset: 0; z-index: 2147483647; height: 200vh; background: #f0f6; }
"""
# Tells whether anything audible was handed to the speaker.
LISTEN = """() => {
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (...when) {
    const loud = this.context.sampleRate === 24000 && this.buffer.getChannelData(0).some((x) => x > 0.05);
    if (loud) this.addEventListener("ended", () => (window.played = true));
    start.apply(this, when);
  };
}"""


def visit(page, public, style="", attributes="", host="127.0.0.1"):
    """The page allows no inline code or style, and no markup in strings."""
    server, pages = f"http://{public.address}", public.site.pages
    policy = f"default-src 'self'; script-src {server}; connect-src {server} ws://{public.address}; "
    html = (
        '<!doctype html><meta name="viewport" content="width=device-width">'
        f'<link rel="stylesheet" href="/style.css">'
        f'<script src="{server}/widget.js" async {attributes}></script>'
        "<h1>The shop</h1><aside></aside>"
    )
    headers = {"Content-Security-Policy": f"{policy}require-trusted-types-for 'script'"}
    pages["/"] = 200, {"Content-Type": "text/html", **headers}, html.encode()
    pages["/style.css"] = 200, {"Content-Type": "text/css"}, style.encode()
    page.goto(public.site.url.replace("127.0.0.1", host))
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def type_in(page, text):
    page.get_by_label("Type a message").fill(text)
    page.keyboard.press("Enter")


def test_a_spoken_question_is_answered_aloud(public, launch_browser, caller, tmp_path):
    question = caller(PRICE).at(48_000)
    Audio(np.pad(question.samples * 0.5, (48_000, 288_000)), 48_000).save(recording := tmp_path / "mic.wav")
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    browser = launch_browser(*flags, f"--use-file-for-fake-audio-capture={recording}")  # It repeats.
    page = visit(browser.new_page(), public)
    page.evaluate(LISTEN)
    button(page, "Talk to us").click()
    expect(page.get_by_role("status")).to_have_text("Listening")
    expect(page.locator(".agent", has_text="$28").first).to_be_visible()
    expect(page.locator(".caller", has_text="day pass").first).to_be_visible()
    page.evaluate("window.played = false")
    assert eventually(lambda: page.evaluate("window.played"))
    button(page, "End call").click()
    expect(page.get_by_role("status")).to_have_text("Call ended")
    assert eventually(lambda: public.admission.idle)


def test_with_no_microphone_it_works_by_keyboard_on_a_small_and_hostile_page(public, launch_browser):
    page = launch_browser("--deny-permission-prompts").new_page(viewport={"width": 320, "height": 568})
    box = button(visit(page, public), "Talk to us").bounding_box()
    assert button(visit(page, public, HOSTILE), "Talk to us").bounding_box() == box
    button(page, "Talk to us").click(trial=True)  # Nothing covers it.
    page.evaluate("addEventListener('keydown', (key) => key.key === 'a' && key.preventDefault())")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("microphone")
    expect(page.locator(".agent").first).to_contain_text("automated")
    for key in ("Shift+Tab", "Shift+Tab", "Space", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(button(page, "Spoken replies")).to_have_attribute("aria-pressed", "false")
    page.keyboard.type(f"{(typed := '<b>How much</b> is a day pass?')}\n")
    expect(page.locator(".agent").last).to_contain_text("$28")
    expect(page.locator(".caller")).to_have_text(f"You: {typed}")
    for control in page.locator(".panel button, .panel input").all():
        expect(control).to_be_in_viewport(ratio=1)
        assert control.bounding_box()["height"] == 44
    page.keyboard.press("Escape")
    expect(button(page, "Talk to us")).to_be_focused()
    assert eventually(lambda: public.admission.idle)


def test_it_says_why_there_is_no_call_and_keeps_what_was_typed(public, launch_browser):
    page = launch_browser(
        "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    ).new_page()
    status, field = page.get_by_role("status"), page.get_by_label("Type a message")
    button(visit(page, public, host="localhost"), "Talk to us").click()
    expect(status).to_have_text("Unavailable")
    with ExitStack() as others:
        for _ in range(4):
            others.enter_context(call_with(public, KEY))
        button(visit(page, public, attributes='data-label="Ask us"'), "Ask us").click()
        expect(page.get_by_role("alert")).to_contain_text("lines are busy")
        with page.expect_response("**/secret"):
            type_in(page, PRICE)
        expect(status).to_have_text("Busy")
        expect(field).to_have_value(PRICE)
    assert eventually(lambda: public.admission.idle)
    field.press("Enter")
    expect(page.locator(".agent").last).to_contain_text("$28")
    expect(button(page, "Spoken replies")).to_have_attribute("aria-pressed", "false")  # They only typed.
    public.server.should_exit = True
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    button(page, "Call again").click()
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
    expect(status).to_have_text("Offline")


def test_losing_the_last_seat_after_getting_a_secret_is_busy_too(public, launch_browser):
    def fill_up(route):
        given = route.fetch()
        for _ in range(4):
            others.enter_context(call_with(public, KEY))
        route.fulfill(response=given)

    page = launch_browser("--deny-permission-prompts").new_page()
    with ExitStack() as others:
        page.route("**/secret", fill_up, times=1)
        button(visit(page, public), "Talk to us").click()
        expect(page.get_by_role("status")).to_have_text("Busy")


def test_a_line_that_goes_dead_without_closing_is_noticed(public, launch_browser):
    page = launch_browser("--deny-permission-prompts").new_page()
    page.clock.install()
    page.route_web_socket("**/v1/realtime", lambda line: line.send('{"type": "session.created"}'))
    button(visit(page, public), "Talk to us").click()
    expect(page.get_by_role("status")).to_have_text("Mic off")
    page.clock.run_for(15_000)
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
