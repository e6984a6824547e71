import httpx2
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from halfbeat.server.report_routes import report_routes
from halfbeat.settings import Settings

HEADER = "model,context_tokens,token_f1,latency_ms,cost_usd\n"
TABLE = HEADER + "<b>steep</b>,1000,0.5,300,0.001\n<b>steep</b>,11000,0.5,2300,0.01\n"


def test_the_configured_profile_is_shown_and_no_request_names_another(tmp_path):
    (profile := tmp_path / "profile.csv").write_text(TABLE)
    (other := tmp_path / "other.csv").write_text(HEADER + "other,1,1,1,1\n")
    (app := FastAPI()).include_router(report_routes(Settings().updated({"routing": {"profile": profile}})))
    shown = TestClient(app).get("/v1/report", params={"budget_ms": 900, "profile": str(other)})
    assert "reaches it at 4,000 tokens" in shown.text


@pytest.mark.parametrize(
    ("body", "format", "status", "said"),
    [
        (HEADER + "a,many,1,1,1\n", "csv", 400, "The file, line 2, column context_tokens"),
        ("/etc/hostname", "json", 400, "The file is not valid JSON"),
        (TABLE, "../csv", 400, "format"),
        (" " * (4 * 2**20 + 1), "json", 413, "over 4 MiB"),
        (HEADER + "".join(f"m{n},1,1,1,1\n" for n in range(13)), "csv", 413, "over 12 models"),
    ],
    ids=["row", "path", "format", "size", "models"],
)
def test_a_bad_profile_is_told_why(server, body, format, status, said):
    reply = httpx2.post(f"http://{server.address}/v1/report", params={"format": format}, content=body)
    assert reply.status_code == status
    assert said in reply.json()["error"]["message"]


def test_the_page_shows_a_chosen_file_on_a_phone(launch_browser, server, tmp_path):
    browser = launch_browser()
    page, problems = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.goto(f"http://{server.address}/console/benchmark.html")
    expect(page.locator("#empty")).to_be_visible()

    def choose(text):
        (file := tmp_path / "mine.csv").write_text(text)
        page.set_input_files("#file", file)

    choose(TABLE)
    expect(page.locator(".legend").first).to_have_text("<b>steep</b>")
    page.fill("#budget", "900")
    page.press("#budget", "Tab")
    expect(page.locator("#report")).to_contain_text("reaches it at 4,000 tokens")
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
    assert not problems
    choose("nothing useful")
    expect(page.locator("#problem")).to_contain_text("no column named model")
    expect(page.locator("#report")).to_be_empty()
    choose(TABLE)
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("#showing")).to_have_text("Showing mine.csv")
    page.reload()
    expect(page.locator("#budget")).to_have_value("900")
