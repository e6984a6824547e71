"""What has been read of each document, brought up to date a step at a time. It has no thread or clock."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import EmptyDocumentError, find_documents, pieces_of, read_bytes
from halfbeat.documents.inventory import Document, Inventory, Problem, list_folder
from halfbeat.documents.store import Entry, save_entry, state_of, stored_entry
from halfbeat.errors import DocumentError
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.values.text import printable

log = logging.getLogger(__name__)
PIECES_A_STEP = 32
KEPT = "Its last good version is in use."


@dataclass(frozen=True)
class Progress:
    stage: Literal["reading", "embedding"]
    done: int  # Documents.
    total: int


@dataclass(frozen=True)
class Contents:
    """One version of the documents."""

    entries: dict[str, Entry] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # Files of other types.
    files_read: int = field(default=0, compare=False)  # Not taken from the cache.

    def check(self, where: object) -> None:
        if not self.entries:
            reasons = (printable(problem.reason) for problem in self.problems)
            raise DocumentError("\n".join([f"No document in {where} could be read.", *reasons]))


@dataclass(frozen=True)
class _Held:
    document: Document
    entry: Entry | None
    problem: str = ""
    may_pass: bool = False  # The system refused it, so it is tried again though it has not changed.


class Corpus:
    def __init__(self, embedder: str) -> None:
        self.contents = Contents()
        self._embedder, self._files_read = embedder, 0
        self._held: dict[str, _Held] = {}
        self._unsaved: set[str] = set()
        self._removed: set[str] = set()
        self._saved, self._announced = 0, ""  # Since everything was last embedded.

    @property
    def is_embedded(self) -> bool:
        return not self._unsaved

    def reading(self, found: Inventory) -> Iterator[Progress]:
        """Reads what has changed. `contents` is replaced once all of it is read, and only if it differs."""
        held = dict(self._held)
        changed = [
            name
            for name, document in found.documents.items()
            if name not in held or held[name].document != document or held[name].may_pass
        ]
        for done, name in enumerate(changed):
            if name not in held or held[name].document != found.documents[name]:
                yield Progress("reading", done, len(changed))
            held[name] = self._read(name, found.documents[name], held.get(name))
        files = (name for name, each in held.items() if not each.document.url)
        hidden = {name: problem for name in files if (problem := found.hiding(name))}
        self._held = {name: held[name] for name in (*found.documents, *hidden)}
        self._removed |= held.keys() - self._held.keys()
        entries = {name: each.entry for name, each in self._held.items() if each.entry}
        self._unsaved &= entries.keys()
        self._saved *= bool(self._unsaved)
        problems = self._problems(found, {hidden[name] for name in hidden if name in entries})
        contents = Contents(entries, problems, list(found.others), self._files_read)
        if contents != self.contents:
            self.contents = contents

    def embedding(self, embedder: Embedder, job: Job) -> Iterator[Progress]:
        """Fills in the entries' vectors, and saves each entry that is whole. It may be left at any step."""
        entries = self.contents.entries
        names = [name for name in entries if name in self._unsaved]
        total = self._saved + len(names)
        for name in names:
            entry = entries[name]
            if name != self._announced:
                self._announced = name
                log.info("Indexing %s (%d of %d)", printable(name), self._saved + 1, total)
            missing = [at for at, vector in enumerate(entry.vectors) if vector is None]
            for start in range(0, len(missing), PIECES_A_STEP):
                yield Progress("embedding", self._saved, total)
                step = missing[start : start + PIECES_A_STEP]
                vectors = embedder.many([entry.texts[at] for at in step], job).astype(np.float16)
                for at, vector in zip(step, vectors, strict=True):
                    entry.vectors[at] = vector
            self._unsaved.discard(name)
            self._saved, self._announced = self._saved + 1 if self._unsaved else 0, ""
            save_entry(self._held[name].document, self._embedder, entry)

    def _read(self, name: str, document: Document, before: _Held | None) -> _Held:
        last, file = before.entry if before else stored_entry(document, self._embedder), Path(document.file)
        try:
            state = state_of(data := read_bytes(file))
            if last and last.state == state:
                return _Held(document, last)
            pieces, left_out = pieces_of(file, data)
            known = dict(zip(last.texts, last.vectors, strict=True)) if last else {}
            entry = Entry(pieces, [], state, left_out)
            entry.vectors.extend(map(known.get, entry.texts))
            "".join(entry.texts).encode()  # Half a surrogate pair would fail later, in a caller's turn.
        except Exception as error:  # Whatever one file does to its reader, the others are read.
            reason = str(error) if isinstance(error, DocumentError) else _unforeseen(file, error)
            cause = error.__cause__
            # Whoever empties or deletes a file means its text to go, though the cache still has it.
            is_gone = isinstance(error, EmptyDocumentError) or isinstance(cause, FileNotFoundError)
            is_gone |= not before and name in self._removed
            may_pass = isinstance(cause, OSError) and cause.filename == document.file
            return _Held(
                document, None if is_gone else last, reason.replace(str(file), document.label), may_pass
            )
        self._unsaved.add(name)
        self._files_read += 1
        return _Held(document, entry)

    def _problems(self, found: Inventory, outlived: set[Problem]) -> list[Problem]:
        problems = [
            replace(each, reason=f"{each.reason} {KEPT}") if each in outlived else each
            for each in found.problems
        ]
        for name, each in self._held.items():
            if each.problem:
                problems.append(Problem(name, f"{each.problem} {KEPT}" if each.entry else each.problem))
            for reason in each.entry.left_out if each.entry else ():
                problems.append(Problem(name, f"In {each.document.label}: {reason}"))
        return problems


def log_what_is_skipped(contents: Contents, before: Contents) -> None:
    if others := sorted({*contents.others} - {*before.others}):
        log.info("Left out %d files of other types, such as %s", len(others), printable(others[0]))
    known = set(before.problems)
    for problem in (each for each in contents.problems if each not in known):
        log.warning("Skipped: %s", printable(problem.reason))


def read_whole(path: Path, embedder: Embedder) -> Contents:
    """`path` as it is now, read and embedded. Unchanged files come from the cache."""
    find_documents(path)
    corpus = Corpus(embedder.name)
    list(corpus.reading(list_folder(path)))
    corpus.contents.check(path)
    log_what_is_skipped(corpus.contents, Contents())
    list(corpus.embedding(embedder, Job(Priority.BACKGROUND)))
    return corpus.contents


def _unforeseen(file: Path, error: Exception) -> str:
    log.debug("Reading %r failed.", file, exc_info=error)
    return f"{file} could not be read ({type(error).__name__}). Save it again, or in another format."
