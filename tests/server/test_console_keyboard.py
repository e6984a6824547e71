"""Each page's main job, with no mouse, at a phone's width."""

from by_keyboard import WIDTH, press, width_of
from playwright.sync_api import expect

PROFILE = "model,context_tokens,token_f1,latency_ms\nsteep,1000,0.5,300\nsteep,11000,0.5,2300\n"


def test_every_page_works_by_keyboard_and_fits_a_phone(launch_browser, server):
    page, problems = launch_browser().new_page(viewport={"width": WIDTH, "height": 700}), []
    page.on("pageerror", problems.append)
    page.goto(f"http://{server.address}/")

    press(example := page.locator("#examples button").first)
    expect(page.locator(".turn .timeline")).to_be_visible()
    expect(example).to_be_focused(timeout=1_000)
    assert width_of(page) == WIDTH
    press(page.get_by_role("button", name="Hang up"))
    expect(page.get_by_role("button", name="Microphone")).to_be_focused()

    press(page.get_by_role("link", name="Fill"))
    press(page.get_by_role("button", name="Coffee order"))
    press(page.get_by_role("button", name="Fill"))
    expect(page.locator("#rendered")).to_contain_text("NAME: Dana")
    press(page.get_by_role("slider", name="Draft"), "Home")
    expect(page.locator("#draft-place")).to_contain_text("Draft 1 of")
    assert width_of(page) == WIDTH

    press(page.get_by_role("link", name="Benchmark"))
    expect(page.locator("#empty")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        press(page.get_by_label("Profile"), "Space")
    chooser.value.set_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": PROFILE.encode()})
    expect(page.locator("#report")).to_contain_text("reaches it at 7,000 tokens")
    press(page.get_by_role("region", name="Latency in ms"), "ArrowRight")
    assert page.locator(".legend .key").first.bounding_box()["width"] == 14
    assert width_of(page) == WIDTH
    assert not problems
