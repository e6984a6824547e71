"""First indexing of a tenth of some pages and of all of them, each in a new process with no index cached.

python benchmarks/indexing.py PAGES [PAGES ...] [--before OTHER_CHECKOUT/src]
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from page import publish

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import find_documents
from halfbeat.documents.index import Index
from halfbeat.runtime.cache import cache_folder


@contextmanager
def cold_copy(pages: Sequence[Path], every: int = 1) -> Iterator[tuple[Path, dict[str, str]]]:
    """A folder of the pages, and the variables for a cache that has the models' graphs but no index."""
    with tempfile.TemporaryDirectory() as name:
        docs, cache = Path(name, "docs"), Path(name, "cache")
        files = [file for folder in pages for file in find_documents(folder)[0]]
        for number, file in list(enumerate(files))[::every]:
            (docs / str(number)).mkdir(parents=True)
            shutil.copy(file, docs / str(number))
        cache.mkdir()
        for kind in ("graphs", "signatures"):
            cache_folder(kind).mkdir(parents=True, exist_ok=True)
            (cache / kind).symlink_to(cache_folder(kind))
        yield docs, {"HALFBEAT_CACHE": str(cache)}


def measure(docs: Path) -> dict[str, object]:
    embedder = Embedder()
    cpu, wall = time.process_time(), time.perf_counter()
    index = Index(docs, embedder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "Pages": index.documents,
        "Pieces": len(index.pieces),
        "CPU seconds": round(time.process_time() - cpu, 1),
        "Seconds": round(time.perf_counter() - wall, 1),
        "Peak MB": round(peak / 1e6),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--before", help="The src folder of another version, to measure in the same run.")
    parser.add_argument("--every", type=int, nargs="+", default=[10, 1], help="Take every Nth page.")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(options.pages[0])))

    versions, rows = {"before": {"PYTHONPATH": options.before}} if options.before else {}, []
    for version, source in (versions | {"now": {}}).items():
        # The first run of a version builds its graph, which would count as its peak of memory.
        for every in (sys.maxsize, *options.every):
            with cold_copy(options.pages, every) as (docs, cache):
                command = [sys.executable, __file__, "--measure", str(docs)]
                row = json.loads(subprocess.check_output(command, env=os.environ | cache | source))
            if every in options.every:
                rows.append({"Version": version, **row})
    return publish("indexing", rows, "One run each.", False)


if __name__ == "__main__":
    main()
