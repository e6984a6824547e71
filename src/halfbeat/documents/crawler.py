"""Walks a website by its links or its sitemap."""

import codecs
import gzip
import io
import mimetypes
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

import httpx2
import webencodings
from lxml import etree

from halfbeat.documents.formats import READERS
from halfbeat.documents.inventory import Problem
from halfbeat.documents.site_client import (
    DisallowedError,
    Download,
    PageFailedError,
    PageRefusedError,
    SiteClient,
    UnreachableError,
    connected,
    page_address,
    too_large,
)
from halfbeat.errors import DocumentError
from halfbeat.settings import Website

MOST_UNANSWERED = 3  # In a row. Then the site is down, and each further page would only be waited for.
ADDRESSES_FOR_A_PAGE = 10  # How many are remembered, for each page that may be asked for.
_HTML = ("text/html", "application/xhtml+xml")
_SITEMAP = ("application/xml", "text/xml", "application/gzip", "application/x-gzip")


@dataclass(frozen=True)
class WebPage:
    url: str
    asked: str  # The address that led to it.
    suffix: str
    data: bytes


def crawl(
    site: Website, kept: Callable[[str], WebPage | None], stopped: threading.Event
) -> Iterator[WebPage | Problem]:
    """`kept` gives the last copy of a page. A DocumentError means that the site as a whole failed."""
    with connected(site, stopped) as client:
        try:
            first = client.get(client.start)
        except DisallowedError as error:
            yield Problem(site.url, str(error))
            return
        if first.media_type in _SITEMAP or first.url.path.endswith((".xml", ".xml.gz")):
            yield from _Walk(site, client, kept, None).pages(_mapped(site, client, first))
        else:
            # "/help" usually redirects to "/help/". But "/" is the whole site, wherever it leads.
            named, reached = (url.path[: url.path.rfind("/") + 1] for url in (client.start, first.url))
            folder = named if named == client.start.path and reached.startswith(named) else reached
            yield from _Walk(site, client, kept, folder).pages([client.start], first)


class _Walk:
    def __init__(
        self, site: Website, client: SiteClient, kept: Callable[[str], WebPage | None], folder: str | None
    ) -> None:
        """Links are followed within `folder`, and with none not at all."""
        self._site, self._client, self._kept, self._folder = site, client, kept, folder
        self._waiting, self._known = deque[httpx2.URL](), set[str]()
        self._unanswered = 0

    def pages(
        self, starts: Iterable[httpx2.URL], first: Download | None = None
    ) -> Iterator[WebPage | Problem]:
        self._add(starts)
        asked, read = 0, set[str]()
        while self._waiting and asked < self._site.max_pages:
            if str(url := self._waiting.popleft()) in read:
                continue
            page, problem = (_page(url, first), None) if first else self._fetched(url)
            asked, first = asked + (not isinstance(problem, DisallowedError)), None
            if problem:
                yield Problem(
                    str(url), f"{problem} Its last good version is in use." if page else str(problem)
                )
            if page and page.url not in read:
                read.add(page.url)
                yield page
                if self._folder and page.suffix == ".html":
                    self._add(filter(self._is_followed, _links(page)))
        if any(str(url) not in read for url in self._waiting):
            reason = f"has more than {self._site.max_pages} pages. Raise websites.max_pages to read the rest."
            yield Problem(self._site.url, f"{self._site.url} {reason}")

    def _fetched(self, url: httpx2.URL) -> tuple[WebPage | None, DocumentError | None]:
        unanswered, self._unanswered = self._unanswered, 0
        try:
            return _page(url, self._client.get(url)), None
        except PageRefusedError as error:
            return None, error
        except PageFailedError as error:
            self._unanswered = unanswered + 1 if isinstance(error, UnreachableError) else 0
            if self._unanswered >= MOST_UNANSWERED:
                raise
            return self._kept(str(url)), error

    def _is_followed(self, url: httpx2.URL) -> bool:
        kind = mimetypes.guess_type(url.path)[0] or ""
        is_inside = self._client.is_on_site(url) and url.path.startswith(self._folder or "")
        return is_inside and not kind.startswith(("image/", "audio/", "video/"))

    def _add(self, urls: Iterable[httpx2.URL]) -> None:
        for url in urls:
            if len(self._known) >= ADDRESSES_FOR_A_PAGE * self._site.max_pages:
                return
            if str(url) not in self._known and not self._client.is_excluded(url):
                self._known.add(str(url))
                self._waiting.append(url)


def _page(asked: httpx2.URL, download: Download) -> WebPage:
    """The server's word for the type counts, unless it is one that servers give to any file."""
    kind, data = download.media_type, download.data
    named = PurePosixPath(download.url.path).suffix.lower()
    suffix = ".html" if kind in _HTML else mimetypes.guess_extension(kind) or ""
    if named in READERS and (suffix not in READERS or kind == "text/plain"):
        suffix = named
    if suffix not in READERS:
        raise PageRefusedError(f"{asked} is of a type that cannot be read ({kind or 'none given'}).")
    if (kind in _HTML or kind.startswith("text/")) and (
        encoding := webencodings.lookup(download.charset or "")
    ):
        # As in a browser, the header's encoding overrules the page's own word, and so does this mark.
        data = codecs.BOM_UTF8 + webencodings.decode(data, encoding)[0].encode()
    return WebPage(str(download.url), str(asked), suffix, data)


def _links(page: WebPage) -> Iterator[httpx2.URL]:
    encoding = None
    with suppress(UnicodeError):  # Left to itself, the parser would take it for Latin-1.
        encoding = page.data.decode() and "utf-8"
    try:
        root = etree.fromstring(page.data, etree.HTMLParser(encoding=encoding or None))
    except etree.LxmlError:
        return
    if root is not None:
        base = httpx2.URL(page.url)
        base = next(_addresses(base, (each.get("href") for each in root.iter("base"))), base)
        yield from _addresses(base, (each.get("href") for each in root.iter("a", "area")))


def _addresses(base: httpx2.URL, references: Iterable[str | None]) -> Iterator[httpx2.URL]:
    for reference in filter(None, references):
        with suppress(httpx2.InvalidURL, ValueError):
            yield page_address(base.join(reference.strip()))


def _mapped(site: Website, client: SiteClient, sitemap: Download) -> Iterator[httpx2.URL]:
    """The pages of a sitemap, or of the sitemaps in an index, as sitemaps.org defines them."""
    root = _parsed(site, sitemap)
    yield from _addresses(sitemap.url, (each.text for each in root.iterfind("{*}url/{*}loc")))
    inner = list(_addresses(sitemap.url, (each.text for each in root.iterfind("{*}sitemap/{*}loc"))))
    for url in inner[: site.max_pages]:
        try:
            root = _parsed(site, client.get(url))
        except PageRefusedError:
            yield url  # It is then reported as any page is.
        else:
            yield from _addresses(url, (each.text for each in root.iterfind("{*}url/{*}loc")))


def _parsed(site: Website, sitemap: Download) -> etree._Element:
    data, most = sitemap.data, round(site.max_page_megabytes * 1_000_000)
    with suppress(etree.LxmlError, OSError, EOFError, zlib.error):
        if (
            data.startswith(b"\x1f\x8b")
            and len(data := gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)) > most
        ):
            raise PageFailedError(too_large(sitemap.url, site))
        root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
        if etree.QName(root).localname in ("urlset", "sitemapindex"):
            return root
    raise PageFailedError(f"{sitemap.url} is not a sitemap. Name a page, or an XML sitemap.")
