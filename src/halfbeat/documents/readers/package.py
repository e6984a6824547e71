"""Opens the zipped XML that Office and OpenDocument files are made of, within the limits."""

import io
import posixpath
import zipfile
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from halfbeat.documents.readers.contents import (
    MAX_UNPACKED_MEGABYTES,
    MAX_XML_TAGS,
    TooDeepError,
    UnreadableError,
    check_limit,
)

Element: TypeAlias = etree._Element
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Package:
    """Only the parts that are asked for are unpacked, so pictures cost nothing."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLD_OFFICE_SIGNATURE):
            raise UnreadableError(
                "is locked with a password or is in an old Office format. "
                "Save it in the present format, without a password."
            )
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {each.filename.replace("\\", "/").lower(): each for each in self._archive.infolist()}
        self._bytes = self._tags = 0

    def has(self, path: str) -> bool:
        return path.lower() in self._members

    def xml(self, path: str) -> Element:
        member = self._members[path.lower()]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("Neither standard allows this compression.")
        self._bytes += member.file_size
        check_limit(self._bytes / 1e6, MAX_UNPACKED_MEGABYTES, "MB", "unpacks to")
        with self._archive.open(member) as part:
            data = part.read(member.file_size)  # No more than it claims to hold.
        self._tags += data.count(b"<")
        check_limit(self._tags, MAX_XML_TAGS, "XML tags")
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):
                raise TooDeepError from error
            raise

    def links(self, path: str, kind: str = "") -> dict[str, str]:
        """By their ids, the paths of the Office parts that a part refers to. "" is the package itself."""
        folder, file = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        paths = {
            link.get("Id", ""): posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", ""))))
            for link in (self.xml(listing) if self.has(listing) else ())
            if not kind or link.get("Type", "").endswith(f"/{kind}")
        }
        return {key: each.lstrip("/") for key, each in paths.items() if self.has(each.lstrip("/"))}

    def linked(self, path: str, kind: str) -> Element:
        """The part of that kind, or an empty element."""
        return next(map(self.xml, self.links(path, kind).values()), etree.Element("absent"))

    def main_part(self) -> str:
        (path,) = self.links("", "officeDocument").values()
        return path

    def title(self) -> str:
        return (self.linked("", "core-properties").findtext("{*}title") or "").strip()


# Names are matched without their namespaces, which differ between Strict and Transitional Office files.
def name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, key: str, default: str = "") -> str:
    for full, value in element.items() if element is not None else ():
        if str(full).rpartition("}")[2] == key:
            return str(value)
    return default


def link_id(element: Element) -> str:
    """Its `r:id`, which may stand beside a plain `id`."""
    return next((str(value) for key, value in element.items() if str(key).endswith("}id")), "")


def child(element: Element | None, path: str) -> Element | None:
    return None if element is None else next(iter(children(element, path)), None)


def children(element: Element, path: str) -> list[Element]:
    return list(element.iterfind("/".join(step and f"{{*}}{step}" for step in path.split("/"))))


def is_true(value: str) -> bool:
    return value in ("1", "true", "on")
