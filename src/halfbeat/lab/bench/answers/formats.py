"""The same questions on the same documents, saved in each format."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from halfbeat.documents.files import find_documents, read_pieces
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.answers import saved_as
from halfbeat.lab.bench.answers.run import asked_directly, sampled, shares
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.questions.cases import Collection
from halfbeat.runtime.cache import cache_folder
from halfbeat.runtime.hub import fingerprint
from halfbeat.settings import Settings


def bench_formats(
    collections: Sequence[Collection], formats: Sequence[str], count: int, seed: int, settings: Settings
) -> Report:
    """With a `count` of 0 no model runs, and only the pieces are compared."""
    firsts = [replace(each, cases=[case for case in each.cases if not case.earlier]) for each in collections]
    asked, wanted = sampled(firsts, count, seed), _pieces([each.docs for each in collections])
    rows, details = [], []
    for name in formats:
        folders = saved(collections, name)
        same = (_pieces(list(folders.values())) & wanted).total() / wanted.total()
        rows.append({"format": name, "same_pieces": round(same, 3)})
        if asked:
            results = list(
                asked_directly([replace(each, docs=folders[each.name]) for each in asked], settings)
            )
            rows[-1] |= shares(results)
            details += [
                {"format": name, "question": each.case.question, "reply": each.reply, "grade": each.grade}
                for each in results
            ]
    return {"machine": machine(), "formats": rows, "details": details}


def saved(collections: Sequence[Collection], name: str) -> dict[str, Path]:
    """Each collection's folder in that format. They are kept, since saving them takes a while."""
    folders = {}
    for each in progress(collections, f"Saving as {name}"):
        sources = find_documents(each.docs)[0]
        key = fingerprint(*map(Path.read_bytes, [Path(saved_as.__file__), *sources]))
        folders[each.name] = folder = cache_folder("formats") / f"{each.name}-{name}-{key}"
        if not folder.exists():
            shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
            saved_as.save_as(name, sources, partial)
            partial.rename(folder)
    return folders


def _pieces(folders: Sequence[Path]) -> Counter[tuple[str, str]]:
    files = (file for folder in folders for file in find_documents(folder)[0])
    return Counter((piece.kind, piece.text) for file in files for piece in read_pieces(file))
