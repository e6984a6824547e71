"""Requests to one website: only to it, only where its robots.txt allows, and only up to a size."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
from protego import Protego

from halfbeat.errors import DocumentError
from halfbeat.runtime.scheduler import Cancelled
from halfbeat.settings import Website

AGENT = "halfbeat"  # Its name in a robots.txt.
MOST_REDIRECTS = 5  # RFC 9309 asks for so many, and for at least 500 KiB of a robots.txt to be read.
ROBOTS_BYTES = 512 * 1024
QUIET_SECONDS, LONGEST_REQUEST_SECONDS, LONGEST_DELAY_SECONDS = 10, 60, 86_400


class PageRefusedError(DocumentError):
    """The page is gone or is not ours to read, so no copy of it is kept."""


class DisallowedError(PageRefusedError):
    """The site's robots.txt forbids the page."""


class PageFailedError(DocumentError):
    """The page could not be had this time, so its last copy stands."""


class UnreachableError(PageFailedError):
    """The server gave no answer."""


@dataclass(frozen=True)
class Download:
    url: httpx2.URL  # After redirects.
    media_type: str
    charset: str | None
    data: bytes


class SiteClient:
    def __init__(self, site: Website, client: httpx2.Client, stopped: threading.Event) -> None:
        self.start, self._site = page_address(httpx2.URL(site.url)), site
        self._client, self._stopped = client, stopped
        self._robots, self._delay, self._asked_at = Protego.parse(""), 0.0, 0.0
        self._robots = self._read_robots()
        self._delay = min(self._robots.crawl_delay(AGENT) or 0, LONGEST_DELAY_SECONDS)

    def is_on_site(self, url: httpx2.URL) -> bool:
        start = self.start
        return (url.scheme, url.raw_host, url.port, url.userinfo) == (
            start.scheme,
            start.raw_host,
            start.port,
            b"",
        )

    def is_excluded(self, url: httpx2.URL) -> bool:
        return url.path.startswith(self._site.exclude)

    def get(self, url: httpx2.URL) -> Download:
        with self._opened(url) as response:
            if not response.is_success:
                is_gone = response.is_client_error and response.status_code not in (408, 429)
                raise (PageRefusedError if is_gone else PageFailedError)(_answered(url, response))
            data = self._body(response, most := round(self._site.max_page_megabytes * 1_000_000))
        if len(data) > most:
            raise PageFailedError(too_large(url, self._site))
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Download(response.url, media_type, response.charset_encoding, data)

    def _read_robots(self) -> Protego:
        """By RFC 9309, a missing file allows everything, and one that cannot be reached allows nothing."""
        with self._opened(url := self.start.join("/robots.txt"), is_page=False) as response:
            if response.is_client_error and response.status_code != 429:
                return self._robots
            if not response.is_success:
                raise PageFailedError(_answered(url, response))
            data = self._body(response, ROBOTS_BYTES)
        whole_lines = data if len(data) <= ROBOTS_BYTES else data[:ROBOTS_BYTES].rpartition(b"\n")[0]
        return Protego.parse(whole_lines.decode("utf-8-sig", "replace"))

    @contextmanager
    def _opened(self, asked: httpx2.URL, is_page: bool = True) -> Iterator[httpx2.Response]:
        """Redirects are followed here, so that each address is checked before it is asked for."""
        url = asked
        for _ in range(MOST_REDIRECTS + 1):
            where = str(url) if url == asked else f"{asked} redirects to {url}, which"
            if not self.is_on_site(url):
                raise PageRefusedError(
                    f"{where} is on another site. Name that site under [[websites]] to read it."
                )
            if is_page and self.is_excluded(url):
                raise PageRefusedError(f"{where} is excluded by the settings.")
            if not self._robots.can_fetch(str(url), AGENT):
                raise DisallowedError(
                    f"{where} is forbidden by robots.txt. Allow the user agent {AGENT} there."
                )
            if self._stopped.wait(max(self._asked_at + self._delay - time.monotonic(), 0)):
                raise Cancelled
            self._asked_at = time.monotonic()
            try:
                with self._client.stream("GET", url) as response:
                    if not response.next_request:
                        yield response
                        return
                    url = page_address(response.next_request.url)
            except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
                cause = str(error).rstrip(".") or type(error).__name__
                raise UnreachableError(f"{url} could not be fetched: {cause}.") from error
        raise PageFailedError(f"{asked} redirects more than {MOST_REDIRECTS} times.")

    def _body(self, response: httpx2.Response, most: int) -> bytes:
        """It ends soon after `most` bytes, which are counted once they are decompressed."""
        data = bytearray()
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > most:
                break
            if self._stopped.is_set():
                raise Cancelled
            if time.monotonic() > self._asked_at + LONGEST_REQUEST_SECONDS:
                raise UnreachableError(f"{response.url} took more than {LONGEST_REQUEST_SECONDS} seconds.")
        return bytes(data)


@contextmanager
def connected(site: Website, stopped: threading.Event) -> Iterator[SiteClient]:
    headers = {"User-Agent": AGENT, "Accept-Encoding": "gzip"}
    with httpx2.Client(headers=headers, timeout=QUIET_SECONDS) as client:
        yield SiteClient(site, client, stopped)


def page_address(url: httpx2.URL) -> httpx2.URL:
    """With no fragment, and "/" for an empty path."""
    return url.copy_with(raw_path=url.raw_path, fragment=None)


def too_large(url: httpx2.URL, site: Website) -> str:
    return (
        f"{url} is larger than {site.max_page_megabytes:g} MB. Raise websites.max_page_megabytes to read it."
    )


def _answered(url: httpx2.URL, response: httpx2.Response) -> str:
    return f"{url} answered with status {response.status_code}."
