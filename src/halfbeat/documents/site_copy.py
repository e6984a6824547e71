"""The last good copy of a website, kept in the cache and replaced whole on a schedule."""

import hashlib
import logging
import os
import re
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from halfbeat.documents.inventory import Document, Inventory, Problem
from halfbeat.errors import HalfbeatError
from halfbeat.runtime import hub
from halfbeat.runtime.cache import DAY, cache_folder, writing
from halfbeat.runtime.scheduler import Cancelled
from halfbeat.settings import Website
from halfbeat.values.text import printable

if TYPE_CHECKING:
    from halfbeat.documents.crawler import WebPage

log = logging.getLogger(__name__)
RETRY_MINUTES = 5


class _StoredPage(BaseModel):
    url: str
    asked: str
    file: str  # In a folder named by its content, so that a crawl never changes a copy that is in use.


class _Manifest(BaseModel):
    version: Literal[1] = 1
    settings: Website | None = None
    fetched_at: float = 0
    pages: list[_StoredPage] = []
    problems: list[Problem] = []


class SiteCopy:
    def __init__(self, site: Website) -> None:
        self.url, self._site = site.url, site
        self._folder = cache_folder("websites") / hub.fingerprint(site.url)
        self._loaded: tuple[object, _Manifest] = None, _Manifest()
        self._failure, self._failed_at = "", 0.0
        self.was_tried = False
        self.pages_so_far: int | None = None  # None: it is not being fetched.

    @property
    def fetched_at(self) -> float | None:
        return self._manifest().fetched_at or None

    def inventory(self) -> Inventory:
        manifest = self._manifest()
        documents = {
            page.url: Document(f"{self._folder}{os.sep}{page.file}", page.url, url=page.url)
            for page in manifest.pages
        }
        failures = []
        if self._failure and manifest.fetched_at < self._failed_at:
            kept = " The site's last good copy is in use." if documents else ""
            failures.append(Problem(self.url, self._failure + kept))
        return Inventory(documents, problems=[*failures, *manifest.problems])

    def refresh(self, stopped: threading.Event, when_due: bool) -> None:
        """A failure leaves the copy as it was, and shows among the inventory's problems."""
        try:
            if not when_due or self._is_due():
                log.info("Fetching %s", self.url)
                self._fetch(stopped)
                self._failure = ""
        except Cancelled:
            raise
        except Exception as error:  # Whatever a site sends, the next refresh must come.
            is_ours = isinstance(error, HalfbeatError)
            self._failure = (
                str(error) if is_ours else f"{self.url} could not be read: {printable(repr(error))}."
            )
            self._failed_at = time.time()
        finally:
            self.was_tried, self.pages_so_far = True, None

    def _is_due(self) -> bool:
        manifest, now, minutes = self._manifest(), time.time(), self._site.refresh_minutes
        is_fresh = manifest.settings == self._site and 0 <= now - manifest.fetched_at < minutes * 60
        return not is_fresh and not 0 <= now - self._failed_at < min(minutes, RETRY_MINUTES) * 60

    def _fetch(self, stopped: threading.Event) -> None:
        from halfbeat.documents.crawler import WebPage, crawl  # Its libraries are slow to load.

        old = {url: page for page in self._manifest().pages for url in (page.asked, page.url)}

        def kept(url: str) -> WebPage | None:
            with suppress(KeyError, OSError):
                file = self._folder / old[url].file
                return WebPage(old[url].url, url, file.suffix, file.read_bytes())
            return None

        manifest, digests = _Manifest(settings=self._site), set[str]()
        self.pages_so_far = 0
        for found in crawl(self._site, kept, stopped):
            if isinstance(found, Problem):
                manifest.problems.append(found)
            # "/" and "/index.html" are often one page.
            elif (digest := hashlib.sha256(found.data).hexdigest()[:20]) not in digests:
                digests.add(digest)
                manifest.pages.append(self._stored(found, digest))
                self.pages_so_far = len(digests)
        manifest.fetched_at = time.time()
        with writing(self._folder / "site.json") as scratch:
            scratch.write_text(manifest.model_dump_json(), "utf-8")
        self._remove_unused(digests)

    def _stored(self, page: "WebPage", digest: str) -> _StoredPage:
        # A page with no title of its own is called by its file's name.
        stem = PurePosixPath(unquote(urlsplit(page.url).path)).stem
        name = f"{digest}/{re.sub(r'[^A-Za-z0-9]+', '-', stem)[:80].strip('-') or 'home'}{page.suffix}"
        with writing(file := self._folder / name, file.exists) as scratch:
            scratch.write_bytes(page.data)
        return _StoredPage(url=page.url, asked=page.asked, file=name)

    def _remove_unused(self, used: set[str]) -> None:
        """Not at once, since another process may be in the middle of its own crawl."""
        oldest = time.time() - min(max(2 * self._site.refresh_minutes * 60, 3_600), DAY)
        for folder in self._folder.glob("[0-9a-f]" * 20):
            with suppress(OSError):
                if folder.name not in used and folder.stat().st_mtime < oldest:
                    shutil.rmtree(folder)

    def _manifest(self) -> _Manifest:
        """Another process may have replaced it. A missing or damaged one leaves the last in force."""
        file: Path = self._folder / "site.json"
        with suppress(OSError, ValueError):
            status = file.stat()
            if (stamp := (status.st_mtime_ns, status.st_ino)) != self._loaded[0]:
                self._loaded = stamp, _Manifest.model_validate_json(file.read_bytes())
        return self._loaded[1]
