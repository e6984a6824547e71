"""The pages for calls, unanswered questions, messages and documents, by keyboard and at a phone's width."""

import csv
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from by_keyboard import WIDTH, press, width_of
from logged_calls import add_call
from playwright.sync_api import expect

from halfbeat import Agent
from halfbeat.agent.new_project import write_project
from halfbeat.call_log.log import CallLog
from halfbeat.server.app import guarded_app
from halfbeat.server.call_log_routes import call_log_routes
from halfbeat.server.console_files import mount_console
from halfbeat.server.document_routes import document_routes
from halfbeat.server.mending_routes import mending_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Server, Settings, load_settings
from halfbeat.speech.audio import Audio

KEY, NUMBER = "a-long-secret", "+15550100123"
MARKUP = "=1+1 <img src=x onerror=alert(1)>" + "x" * 80
SAUNA, ANSWER = "Do you have a sauna?", "We have <b>no</b> sauna."
PRICE = "How much is a day pass?", "A day pass costs $28.", "answered", 400


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    write_project(folder := tmp_path_factory.mktemp("project"))
    (folder / "documents/logo.psd").write_bytes(b"8BPS")
    agent = Agent(settings=load_settings(folder / "halfbeat.toml"))
    agent.live_index.wait(120)
    yield SimpleNamespace(folder=folder, agent=agent)
    agent.call_log.close()
    agent.live_index.close()


@pytest.fixture
def served(project):
    """What the log's routes read. A test may swap it."""
    return SimpleNamespace(call_log=project.agent.call_log, settings=project.agent.settings)


@pytest.fixture
def app(project, served, monkeypatch):
    monkeypatch.setenv("HALFBEAT_API_KEY", KEY)
    app, agent = guarded_app(Server(), SharedState()), project.agent
    for routes in (call_log_routes(served), mending_routes(agent), document_routes(agent.live_index)):
        app.include_router(routes)
    mount_console(app)
    return app


@pytest.fixture
def page(server_here, launch_browser):
    address, problems = f"http://{server_here.address}/console/", []
    page = launch_browser().new_page(viewport={"width": WIDTH, "height": 700}, base_url=address)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
    yield page
    assert not problems


def control(page, name, role="button"):
    return page.get_by_role(role, name=name, exact=True).first


def enter_key(page):
    page.get_by_label("Enter the server's key").fill(KEY)
    page.keyboard.press("Enter")


def shows(page, words):
    expect(page.locator("main")).to_contain_text(words)
    assert width_of(page) == WIDTH
    assert not page.locator("main img").count()


def test_each_page_says_why_it_has_nothing_to_show(page, served, tmp_path):
    def every_page_shows(*words):
        for name, said in zip(("overview", "calls", "unanswered", "messages"), words, strict=True):
            page.goto(f"{name}.html")
            shows(page, said)

    served.call_log = None
    page.goto("calls.html")
    press(control(page, "Not now"))
    shows(page, "The server needs its key")
    press(control(page, "Enter the key"))
    enter_key(page)
    shows(page, "The call log is off")
    every_page_shows(*["The call log is off"] * 4)

    (file := tmp_path / "calls.db").write_text("This is no database. " * 100)
    with CallLog(Settings().updated({"call_log": {"url": f"sqlite:///{file}"}})) as served.call_log:
        every_page_shows(*["The call log is not available"] * 4)
    with CallLog(
        Settings().updated({"call_log": {"url": f"sqlite:///{tmp_path}/new.db"}})
    ) as served.call_log:
        press(control(page, "Try again"))
        shows(page, "No message is waiting")
        every_page_shows(
            "No calls in the last 30 days", "No calls yet", "Nothing is unanswered", "No message"
        )


def test_a_kept_recording_plays_to_its_end(page, served, tmp_path):
    kept = {"call_log": {"url": f"sqlite:///{tmp_path}/calls.db", "keep_audio": True}}
    with CallLog(Settings().updated(kept)) as served.call_log:
        call = add_call(served.call_log, [(*PRICE, Audio(np.zeros(1_600, np.float32), 16_000))])
        page.goto(f"call.html?id={call}")
        enter_key(page)
        press(control(page, "Play"))
        expect(page.locator("audio")).to_have_js_property("ended", True)


def test_an_operator_s_day(page, project):
    log, yesterday = project.agent.call_log, datetime.now(UTC) - timedelta(days=1)
    for _ in range(28):
        add_call(log, [PRICE], started_at=yesterday)
    add_call(log, [(SAUNA,)], handoff="asked")
    add_call(log, [(MARKUP,), PRICE, (SAUNA,)], NUMBER, message=(MARKUP, "javascript:alert(1)", MARKUP))

    page.goto("overview.html")
    enter_key(page)
    expect(page.locator(".figures b")).to_have_text(["30", "91%", "1", "400 ms"])
    heights = (
        page.locator(".day-plot")
        .first.locator("rect")
        .evaluate_all("all => all.map(one => one.getBBox().height)")
    )
    assert max(heights) == pytest.approx(14 * sorted(heights)[-2], rel=0.01)
    shows(page, SAUNA)

    with page.expect_response("**/v1/calls?*") as fetched:
        press(control(page, "Calls", "link"))
    expect(page.locator(".rows li")).to_have_count(len(fetched.value.json()["data"]))
    shows(page, "Showing 25 of 30")
    control(page, "Show more").press("Enter")
    expect(page.locator(".rows a").nth(25)).to_be_focused()
    page.get_by_label("Search").fill("sauna")
    shows(page, "Showing 2 of 2")
    page.get_by_label("Which calls").select_option("message")
    shows(page, "Showing 1 of 1")
    page.reload()
    shows(page, "Showing 1 of 1")
    with page.expect_download() as export:
        press(control(page, "Export CSV"))
    rows = list(csv.DictReader(export.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["heard"] for row in rows] == [f"'{MARKUP}", PRICE[0], SAUNA]

    press(page.locator(".rows a"))
    expect(page.locator(".heard")).to_have_text([MARKUP, PRICE[0], SAUNA])
    expect(page.locator(".source mark")).to_have_text(PRICE[1])
    press(page.get_by_text("First audio after 400 ms").first)
    shows(page, "end of turn")
    press(control(page, "Save as a test"))
    shows(page, "conversations.yaml")
    assert PRICE[0] in (project.folder / "conversations.yaml").read_text()
    the_call = page.url

    press(control(page, "Messages", "link"))
    shows(page, MARKUP)
    assert not page.locator("a[href*=alert]").count()
    press(control(page, "Mark as done"))
    shows(page, "Open it again")
    assert log.messages(True, 10, 0)["total"] == 1

    press(control(page, "Unanswered", "link"))
    expect(page.locator(".gap h3")).to_have_text([SAUNA, MARKUP])
    press(control(page, "Write the answer"))
    expect(page.get_by_label("The agent says")).to_be_focused()
    page.keyboard.insert_text(ANSWER)
    page.reload()
    expect(page.get_by_label("The agent says")).to_have_value(ANSWER)
    page.context.set_offline(True)
    press(control(page, "Save the answer"))
    shows(page, "The server could not be reached.")
    page.context.set_offline(False)
    press(control(page, "Save the answer"))
    expect(page.locator(".receipt blockquote")).to_have_text(ANSWER)
    assert ANSWER in (project.folder / "tests.csv").read_text("utf-8-sig")
    press(control(page, "Dismiss"))
    shows(page, "is dismissed")
    assert log.unanswered(10, 0)["total"] == 0

    press(control(page, "Documents", "link"))
    press(page.locator(".files summary"))
    for words in ("A sourdough loaf costs $7.", "logo.psd is not of a supported type", ANSWER):
        shows(page, words)
    press(control(page, "Delete"))
    press(control(page.get_by_role("dialog"), "Delete"))
    shows(page, "is deleted")
    assert not project.agent.mended.answers

    page.goto(the_call)
    press(control(page, "Delete this caller"))
    expect(control(page, "Cancel")).to_be_focused()
    press(control(page.get_by_role("dialog"), "Delete"))
    shows(page, "1 call deleted")
    page.reload()
    shows(page, "This call is not in the log")
