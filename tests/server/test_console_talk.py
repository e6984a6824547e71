"""The Talk page when things go wrong: it names the true cause, and loses nothing that was typed."""

import json

import pytest
from playwright.sync_api import expect

from halfbeat.dialogue.options import CallOrigin
from halfbeat.server.admission import Admission
from halfbeat.server.app import guarded_app
from halfbeat.server.console_files import mount_console
from halfbeat.server.document_routes import document_routes
from halfbeat.server.realtime_routes import realtime_routes
from halfbeat.server.secret_routes import secret_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Server

KEY, QUESTION = "a-long-secret", "How much is a day pass?"
MARKED = """async ([text, answer, reply]) => {
  const { renderSources } = await import("/console/sources.js");
  const [source] = renderSources([{ file: "a.md", text }], { answer, reply });
  for (const mark of source.querySelectorAll("mark")) mark.replaceWith(`[${mark.textContent}]`);
  return source.querySelector("blockquote").textContent;
}"""


@pytest.fixture
def app(agent, monkeypatch):
    """It has a key, one seat, a greeting that races a typed question, and no WebRTC."""
    monkeypatch.setattr(agent, "settings", agent.settings.updated({"call": {"greeting": "Hello there."}}))
    monkeypatch.setenv("HALFBEAT_API_KEY", KEY)
    app = guarded_app(Server(), shared := SharedState())
    app.state.admission = Admission({"calls": 1, "speech_streams": 1})
    app.include_router(realtime_routes(agent, shared, app.state.admission))
    app.include_router(secret_routes(agent.settings, shared))
    app.include_router(document_routes(None))
    mount_console(app)
    return app


@pytest.fixture
def page(server_here, launch_browser):
    page, problems = launch_browser().new_page(viewport={"width": 375, "height": 600}), []
    page.on("pageerror", problems.append)
    yield page
    assert not problems


def ask(page, question=QUESTION):
    page.fill("#question", question)
    page.press("#question", "Enter")


def visit(page, server):
    page.add_init_script(f"sessionStorage.setItem('halfbeat-key', '{KEY}')")
    page.goto(f"http://{server.address}/console/index.html")
    page.select_option("#transport", "WebSocket")


def test_each_refusal_is_named_and_the_question_is_kept(page, app, server_here):
    def refused(cause):
        expect(page.locator("#notice-cause")).to_have_text(cause)
        expect(page.locator("#question")).to_have_value(QUESTION)

    page.goto(f"http://{server_here.address}/console/index.html")
    page.get_by_role("button", name="Not now").click()
    expect(page.locator("#notice-cause")).to_have_text("The server needs its key.")
    page.select_option("#transport", "WebSocket")
    with app.state.admission.seat(CallOrigin()):
        ask(page)
        page.get_by_label("Enter the server's key").fill(KEY)
        page.keyboard.press("Enter")
        refused("The server is full.")
    app.state.admission.draining = True
    ask(page)
    refused("The server is stopping.")
    page.context.set_offline(True)
    ask(page)
    refused("The server could not be reached.")


def test_a_silent_server_is_noticed_and_the_question_comes_back(page, server_here):
    created = {"type": "session.created", "session": {"audio": {"output": {"format": {"rate": 24_000}}}}}
    created["session"]["generation_params"] = {"denoising_steps": 6, "guidance_scale": 1}
    page.route_web_socket("**/v1/realtime", lambda socket: socket.send(json.dumps(created)))
    page.clock.install(time=0)
    visit(page, server_here)
    page.clock.pause_at(600)
    ask(page)
    expect(page.locator("#connection")).to_have_text("Connected over WebSocket")
    page.clock.run_for(3_000)
    expect(page.locator("#connection")).to_have_text("The server is not answering")
    page.clock.run_for(5_000)
    expect(page.locator("#notice-cause")).to_have_text("The connection to the server dropped.")
    expect(page.locator("#question")).to_have_value(QUESTION)


def test_a_faulty_tool_is_told_in_its_place_and_a_reload_loses_nothing(page, server_here):
    visit(page, server_here)
    page.click("#toolbox summary")
    page.fill("#tools", tools := '{"type": "function", "description": "It has no name."}')
    page.locator("#steps").fill("3")
    ask(page)
    card = page.locator(".turn", has_text=QUESTION)
    expect(card.locator(".reply")).to_contain_text("$28")
    expect(card.locator(".timeline")).to_be_visible()
    expect(page.locator("#tools-problem")).to_contain_text("name")
    expect(card.locator(".outcome")).to_be_empty()
    page.locator("#buffer").evaluate("last => last.scrollIntoView()")
    expect(page.locator("#hang-up")).to_be_in_viewport(ratio=1)

    page.fill("#question", "And a week")
    page.reload()
    expect(card.locator(".reply")).to_contain_text("$28")
    expect(card.locator(".source mark")).to_contain_text("$28")
    for field, value in (("#question", "And a week"), ("#steps", "3"), ("#tools", tools)):
        expect(page.locator(field)).to_have_value(value)

    for marked, answer, reply in (
        ("Lockers cost $5. Towels cost [$5].", "$5", "Towels cost $5."),
        ("There is no fee. [Cats must stay at home.]", "no", "No. Cats must stay at home."),
        ("Plan: Flex; Price: $9. Plan: Team; Price: [$9].", "$9", "For Team, the price is $9."),
        ("[Adults pay $5 and so do children, $5.] Ask us.", "$5", "Adults pay $5 and so do children, $5."),
    ):
        assert page.evaluate(MARKED, [marked.replace("[", "").replace("]", ""), answer, reply]) == marked
