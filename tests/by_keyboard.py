"""Using a page with no mouse, at a phone's width."""

from playwright.sync_api import expect

WIDTH, MOST_TABS = 375, 40


def press(control, key="Enter"):
    """Tab to the control, which must show that it has the focus."""
    expect(control).to_be_visible()
    for _ in range(MOST_TABS):
        if control.evaluate("control => control === document.activeElement"):
            break
        control.page.keyboard.press("Tab")
    expect(control).to_have_css("outline-style", "solid", timeout=1_000)
    control.page.keyboard.press(key)


def width_of(page):
    return page.evaluate("document.documentElement.scrollWidth")
