"""Websites as documents. Every site here, the "other" one too, is this test's own on loopback."""

import gzip
import threading
from types import SimpleNamespace

import pytest
from loopback_site import page, serving_site
from waiting import eventually

from halfbeat import SettingError
from halfbeat.documents import site_client
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.overview import read_once
from halfbeat.settings import Settings

XML = {"Content-Type": "application/xml"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    for module in ("store", "site_copy"):
        monkeypatch.setattr(f"halfbeat.documents.{module}.cache_folder", lambda name: tmp_path / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving_site() as site:
        yield site


@pytest.fixture
def other():
    with serving_site() as other:
        other.pages["/"] = page("Not ours.")
        yield other
        assert other.asked == []


@pytest.fixture
def read(site):
    def fetch_and_read(start="/", refresh=True, **options):
        settings = Settings().updated({"websites": [{"url": site.url + start, **options}]})
        contents, _ = read_once(HANDBOOK, settings, refresh)
        return SimpleNamespace(
            pages={
                name.removeprefix(site.url): " ".join(each.texts) for name, each in contents.entries.items()
            },
            skipped={each.name.removeprefix(site.url): each.reason for each in contents.problems},
        )

    return fetch_and_read


def redirect(to):
    return 302, {"Location": to}, b""


def robots(text):
    return 200, {"Content-Type": "text/plain"}, text.encode()


def sitemap(root, item, *urls):
    items = "".join(f"<{item}><loc>\n{url} </loc></{item}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root}>'.encode()


def test_links_are_followed_within_the_named_folder_and_each_page_is_read_once(site, other, read):
    links = [
        "fares#top",
        "fares",
        "index.html",
        "../jobs",
        "old/a",
        "logo.png",
        "mailto:a@b.c",
        "//[",
        other.url,
    ]
    site.pages = {
        "/help": redirect("/help/"),
        "/help/": page("Welcome.", *links),
        "/help/index.html": page("Welcome.", *links),
        "/help/fares": '<base href="/help/more/">' + page("A ticket costs $12.", "café.md", "app.js"),
        "/help/more/caf%C3%A9.md": (200, {"Content-Type": "text/plain"}, b"Tea costs **$3**."),
        "/help/more/app.js": (200, {"Content-Type": "text/javascript"}, b"go()"),
    }
    found = read("/help", exclude=["/help/old/"])
    assert list(found.pages) == ["/help/", "/help/fares", "/help/more/caf%C3%A9.md"]
    assert "Tea costs $3." in found.pages["/help/more/caf%C3%A9.md"]
    assert list(found.skipped) == ["/help/more/app.js"]
    assert sorted(site.asked) == sorted(["/robots.txt", *site.pages])


def test_no_redirect_leads_off_the_site_or_past_robots_or_round_for_ever(site, other, read):
    site.pages = {
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
        "/": page("Welcome.", "away", "hidden", "round", "named"),
        "/away": redirect(other.url),
        "/hidden": redirect("/private"),
        "/round": redirect("/round"),
        "/named": redirect(other.url.replace("//", f"//127.0.0.1:{site.server_port}@")),
    }
    found = read()
    assert list(found.pages) == ["/"] and "/private" not in site.asked
    assert "another site" in found.skipped["/away"] and "another site" in found.skipped["/named"]
    assert "robots.txt" in found.skipped["/hidden"] and "more than 5 times" in found.skipped["/round"]


def test_robots_rules_are_those_of_rfc_9309(site, read):
    rules = "\ufeffUser-agent: *\nDisallow: /\n\n"
    rules += "User-agent: HalfBeat\nDisallow: /a\nAllow: /a/b\nDisallow: /*.txt$"
    paths = ["/", "/a/b", "/a/c", "/d.txt", "/d.txt.html"]
    site.pages = {path: page(f"This is {path}.", *paths) for path in paths}
    site.pages |= {"/robots.txt": redirect("/rules"), "/rules": robots(rules)}
    assert list(read().pages) == ["/", "/a/b", "/d.txt.html"]
    assert not {"/a/c", "/d.txt"} & {*site.asked}
    site.pages["/rules"] = robots("User-agent: *\nDisallow: /")
    assert not (found := read()).pages and "robots.txt" in found.skipped["/"]


@pytest.mark.parametrize("answer", [500, 429, None, "elsewhere"])
def test_nothing_is_fetched_while_robots_cannot_be(site, other, read, answer):
    site.pages = {
        "/": page("Welcome."),
        "/robots.txt": redirect(other.url) if answer == "elsewhere" else answer,
    }
    assert "robots.txt" in read().skipped["/"] and site.asked == ["/robots.txt"]


def test_a_crawl_delay_is_waited_out(site, read, monkeypatch):
    site.pages = {"/": page("Welcome.", "a"), "/robots.txt": robots("User-agent: *\nCrawl-delay: 30")}
    waits = []
    stopped = SimpleNamespace(wait=waits.append, is_set=lambda: False)
    monkeypatch.setattr("halfbeat.documents.overview.threading", SimpleNamespace(Event=lambda: stopped))
    monkeypatch.setattr(site_client, "time", SimpleNamespace(monotonic=lambda: 100))
    read()
    assert waits == [0, 30, 30]


def test_a_sitemap_index_gives_its_pages_on_the_site_and_no_others(site, other, read):
    pages = sitemap("urlset", "url", f"{site.url}/fares?a=1&amp;b=2", f"{other.url}/")
    site.pages = {
        "/sitemap.xml": (
            200,
            XML,
            sitemap("sitemapindex", "sitemap", f"{site.url}/1.xml.gz", f"{other.url}/2.xml"),
        ),
        "/1.xml.gz": (200, {"Content-Type": "application/gzip"}, gzip.compress(pages)),
        "/fares?a=1&b=2": page("A ticket costs $12.", "/unlisted"),
    }
    found = read("/sitemap.xml")
    assert list(found.pages) == ["/fares?a=1&b=2"] and "/unlisted" not in site.asked
    assert found.skipped.keys() == {f"{other.url}/", f"{other.url}/2.xml"}
    for broken, reason in (
        (b"<urlset", "not a sitemap"),
        (gzip.compress(bytes(6_000_000)), "larger than 5 MB"),
    ):
        site.pages["/1.xml.gz"] = 200, XML, broken
        assert (later := read("/sitemap.xml")).pages == found.pages and reason in later.skipped[
            "/sitemap.xml"
        ]


def test_pages_and_their_size_are_capped(site, read):
    site.pages = {f"/{number}": page(f"Day {number}.", f"{number + 1}") for number in range(1, 9)}
    packed = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    site.pages |= {"/": page("Welcome.", "big", "1"), "/big": (200, packed, gzip.compress(b"a " * 60_000))}
    found = read(max_pages=4, max_page_megabytes=0.1)
    assert list(found.pages) == ["/", "/1", "/2"] and len(site.asked) == 5
    assert "larger than 0.1 MB" in found.skipped["/big"] and "more than 4 pages" in found.skipped["/"]


def test_the_headers_encoding_overrules_the_pages(site, read):
    body = '<meta charset="utf-8"><p>Café au lait costs €4.</p>'.encode("cp1252")
    site.pages["/"] = 200, {"Content-Type": "text/html; charset=ISO-8859-1"}, body
    assert "Café au lait costs €4." in read().pages["/"]


def test_a_failing_page_keeps_its_copy_and_its_links_and_a_gone_one_does_not(site, read):
    site.pages = {
        "/": page("Welcome.", "a", "b"),
        "/a": page("Ay.", "c"),
        "/b": page("Bee."),
        "/c": page("Old."),
    }
    read()
    site.pages |= {"/a": 503, "/b": 410, "/c": page("New.")}
    found = read()
    assert list(found.pages) == ["/", "/a", "/c"] and "New." in found.pages["/c"]
    assert "last good version" in found.skipped["/a"] and "410" in found.skipped["/b"]


@pytest.mark.parametrize(
    "outage", [{"/robots.txt": None}, {"/": 404}, {"/": 503}, dict.fromkeys(["/b", "/c", "/d"])]
)
def test_an_outage_leaves_the_whole_copy_as_it_was(site, read, outage):
    site.pages = {f"/{name}": page(f"Old {name}.", *"abcd") for name in ("", *"abcd")}
    before = read().pages
    site.pages |= {"/a": page("New."), **outage}
    assert (found := read()).pages == before and "last good copy" in found.skipped["/"]


def test_a_fresh_copy_costs_no_request_and_one_of_another_version_is_fetched_again(site, read, tmp_path):
    site.pages["/"] = page("Welcome.")
    assert read(refresh=False) == read(refresh=False) and len(site.asked) == 2
    (manifest,) = tmp_path.glob("websites/*/site.json")
    manifest.write_text(manifest.read_text().replace('"version":1', '"version":2'))
    assert read(refresh=False).pages and len(site.asked) == 4


def test_an_agent_answers_from_a_site_and_refreshes_it(site, agent_with):
    site.pages["/"] = page("A ferry ticket costs $12.")
    before = set(threading.enumerate())
    agent = agent_with(settings={"websites": [{"url": site.url, "refresh_minutes": 0.005}]})
    answer = agent.ask("How much is a ferry ticket?")
    assert "$12" in answer.reply and answer.sources[0].file == f"{site.url}/" and agent.index.documents == 1
    site.pages["/"] = page("A ferry ticket costs $15.")
    assert eventually(lambda: "$15" in agent.index.pieces[0][1].text)
    assert "$15" in agent.ask("How much is a ferry ticket?").reply
    agent.live_index.close()
    assert eventually(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize(
    "sites",
    [
        [{"url": "file:///documents"}],
        [{"url": "http://me:secret@127.0.0.1/"}],
        [{"url": "http://127.0.0.1/", "exclude": ["blog"]}],
        [{"url": "http://127.0.0.1/"}] * 2,
    ],
)
def test_a_wrong_site_is_refused(sites):
    with pytest.raises(SettingError, match="Setting websites") as raised:
        Settings().updated({"websites": sites})
    assert "secret" not in str(raised.value)
