"""The cache survives damage, explains why it cannot be written, and removes only its own leftovers."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from halfbeat import HalfbeatError
from halfbeat.documents.corpus import read_whole
from halfbeat.documents.store import FORMAT_VERSION
from halfbeat.models.planner.drafter import signature
from halfbeat.runtime import cache, hub
from halfbeat.runtime.graphs import Graph, cached_network
from halfbeat.runtime.sources import source_of, sources_behind
from halfbeat.settings import SMOLLM

KEY = "0123456789abcdef0123"
BUILT = []
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX users and limits")


def scaling(factor):
    BUILT.append(factor)
    graph = Graph()
    return graph.finish(graph.linear(graph.input("x", 2), np.eye(256, dtype=np.float32) * factor))


def use_graph(factor=2):
    (result,) = cached_network(scaling, factor, threads=1).run_now({"x": np.ones((1, 256), np.float32)})
    assert (result == factor).all()


class Ones:
    name = "ones"

    def many(self, texts, job):
        return np.ones((len(texts), 384), np.float32)


def read_ferry():
    return read_whole(Path(os.environ["HALFBEAT_CACHE"]).with_name("ferry.md"), Ones())


def use_index():
    return read_ferry().entries["ferry.md"]


@pytest.fixture
def folder(monkeypatch):
    """Not under `tmp_path`, which no other user can enter."""
    BUILT.clear()
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        Path(name, "ferry.md").write_text("# Ferry\n\nThe ferry leaves at 9 am.")
        monkeypatch.setenv("HALFBEAT_CACHE", str(Path(name, "cache")))
        yield Path(name, "cache")


@pytest.fixture
def read_only(folder):
    """Root may write anywhere, so it becomes another user."""

    @contextmanager
    def locked():
        for each in (folder, *folder.rglob("*")):
            each.chmod(each.stat().st_mode & ~0o222)
        os.seteuid((user := os.geteuid()) or 65534)
        try:
            yield
        finally:
            os.seteuid(user)

    return locked


def refused(folder, cause):
    return pytest.raises(
        HalfbeatError, match=rf"^Cannot write .*{re.escape(str(folder))}.*{cause}.*HALFBEAT_CACHE.*\Z"
    )


def flip_a_bit(file, at):
    (content := bytearray(file.read_bytes()))[at] ^= 64
    file.write_bytes(content)


DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda file: file.write_bytes(b""),
    "truncated": lambda file: os.truncate(file, file.stat().st_size // 2),
    "garbled": lambda file: file.write_bytes(b"\xff" * file.stat().st_size),
    "one bit": lambda file: flip_a_bit(file, file.stat().st_size // 2),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["onnx", "weights", "crc"])
def test_a_damaged_graph_is_rebuilt_once(folder, part, damage):
    use_graph()
    DAMAGE[damage](*folder.glob(f"graphs/*.{part}"))
    use_graph()
    use_graph()
    assert BUILT == [2, 2]


@pytest.mark.parametrize(
    ("build", "others"),
    [
        ("documents.embedder.sentence_embedder", ["documents.bert"]),
        ("documents.ranker.piece_ranker", ["documents.bert"]),
        ("models.planner.drafter.drafter_block", ["models.planner.llama_graph"]),
        ("speech.synthesis.text_encoder.text_encoder", ["speech.synthesis.piper_graph"]),
        ("speech.synthesis.vocoder.windowed_vocoder", ["speech.synthesis.piper_graph"]),
        ("speech.hearing.whisper_graphs.whisper_decoder", []),
    ],
)
def test_a_graphs_key_has_all_the_code_that_writes_it_and_no_other(build, others):
    function = pkgutil.resolve_name(f"halfbeat.{build}")
    modules = [function.__module__, *(f"halfbeat.{each}" for each in others)]
    assert sources_behind(function) == [source_of(each) for each in sorted(modules)]


def test_a_graph_is_rebuilt_when_a_helper_in_another_module_changes(folder, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/build.py").write_text(
        "from halfbeat.runtime.graphs import Graph\nfrom own.helper import factor\n"
        "def constant():\n    return (graph := Graph()).finish(graph.op('Identity', factor()))"
    )
    program = (
        "from halfbeat.runtime.graphs import cached_network; from own.build import constant\n"
        "print(cached_network(constant).run_now({})[0])"
    )
    for factor in (2, 30):
        (tmp_path / "own/helper.py").write_text(f"import numpy\ndef factor(): return numpy.array({factor})")
        assert int(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)) == factor


def test_no_damaged_byte_of_an_index_entry_changes_what_is_read(folder):
    right = use_index()
    (entry,) = folder.glob("index/*")
    whole = entry.read_bytes()
    for at in [*range(400), *range(400, len(whole), 23)]:
        entry.write_bytes(whole)
        flip_a_bit(entry, at)
        found = use_index()
        assert found.pieces == right.pieces
        assert (np.array(found.vectors) == 1).all()


def test_an_index_entry_without_a_checksum_is_rebuilt(folder):
    right = use_index()
    (entry,) = folder.glob("index/*")
    notes = {"state": right.state, "version": str(FORMAT_VERSION)}
    save_file(load_file(shutil.copy(entry, folder)), entry, notes)
    assert read_ferry().files_read == 1
    assert use_index().pieces == right.pieces


def test_a_damaged_signature_does_not_cost_the_planner_its_drafter(folder):
    right = signature(weights := hub.model_file(SMOLLM, "model.safetensors"))
    (folder / "signatures" / hub.fingerprint(weights)).write_text("")
    assert signature(weights) == right != ""


@posix_only
@pytest.mark.parametrize("use", [use_graph, use_index])
def test_a_full_cache_is_named_and_keeps_nothing(folder, use):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with refused(folder, "File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, before[1]))
        try:
            use()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(folder.glob("*/*"))


@posix_only
@pytest.mark.parametrize("use", [use_graph, use_index])
def test_a_cache_that_is_a_file_is_named(folder, use):
    folder.write_text("mine")
    with refused(folder, "Not a directory"):
        use()
    assert folder.read_text() == "mine"


@posix_only
def test_a_read_only_cache_serves_what_it_holds_and_is_named_for_the_rest(folder, read_only, monkeypatch):
    use_graph()
    use_index()
    with read_only():
        use_graph()
        assert (BUILT, len(use_index().pieces)) == ([2], 1)
        with refused(folder, "Permission denied"):
            use_graph(3)
        monkeypatch.setenv("HALFBEAT_CACHE", str(folder / "new"))
        with refused(folder / "new", "Permission denied"):
            use_graph()


@posix_only
def test_a_private_document_has_a_private_entry(folder):
    folder.with_name("ferry.md").chmod(0o600)
    use_index()
    assert [entry.stat().st_mode & 0o777 for entry in folder.glob("index/*")] == [0o600]


def refuse(*_):
    raise PermissionError(13, "Access is denied")


def test_a_file_that_another_process_has_written_and_opened_is_used(folder, monkeypatch):
    def build():
        cache.cached_file(path, lambda: "theirs", Path.write_text)
        monkeypatch.setattr(Path, "replace", refuse)  # As Windows does.
        return "ours"

    path = cache.cache_folder("graphs") / KEY
    assert cache.cached_file(path, build, Path.write_text).read_text() == "theirs"


def aged(days, *files):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    for file in (*files, *(file.parent for file in files)):
        os.utime(file, (time.time() - days * cache.DAY,) * 2)
    return list(files)


def test_what_a_killed_run_left_is_removed_once_it_cannot_be_in_use(folder):
    program = f"""
import os
from halfbeat.runtime import cache
with cache.writing(cache.Path(os.environ["HALFBEAT_CACHE"], "graphs", "scaling-{KEY}.onnx")) as scratch:
    scratch.write_text("half")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    (killed,) = aged(2, *folder.glob("graphs/.partial-*/*"))
    kept = [
        *aged(0, folder / "graphs/.partial-writing_" / f"scaling-{KEY}.onnx"),
        *aged(99, folder / "graphs/.partial-download/film.mp4", folder / f".partial-abcdefgh/{KEY}"),
    ]
    use_graph()
    assert not killed.parent.exists()
    assert all(map(Path.exists, kept))


def test_only_graphs_that_have_long_been_replaced_are_removed(folder):
    graphs = folder / "graphs"
    old = aged(40, *(graphs / f"scaling-{KEY}.{part}" for part in ("onnx", "weights", "crc")))
    others = ["scaling-mine.onnx", f"scaling-{KEY}.txt", f"other-{KEY}.onnx", f"../scaling-{KEY}.onnx"]
    kept = aged(40, *(graphs / name for name in others))
    kept += aged(40, graphs / f"scaling-{'1' * 20}.onnx") + aged(20, graphs / f"scaling-{'1' * 20}.crc")
    kept += aged(40, lately_read := graphs / f"scaling-{'2' * 20}.onnx")
    os.utime(lately_read, (time.time(), lately_read.stat().st_mtime))
    use_graph()
    assert not any(map(Path.exists, old))
    assert all(map(Path.exists, kept))


def test_a_long_break_removes_nothing_and_going_unused_does(folder):
    use_graph(2)
    use_graph(3)
    aged(90, *folder.glob("graphs/*"))
    use_graph(2)
    assert len(list(folder.glob("graphs/*"))) == 6
    use_graph(2)
    assert (len(list(folder.glob("graphs/*"))), BUILT) == (3, [2, 3])


def test_a_graph_whose_weights_are_open_on_windows_stays_whole(folder, monkeypatch):
    old = aged(40, *(folder / f"graphs/scaling-{KEY}.{part}" for part in ("onnx", "weights")))
    unlink = Path.unlink
    monkeypatch.setattr(Path, "unlink", lambda file: (refuse if file.suffix == ".weights" else unlink)(file))
    use_graph()
    assert all(map(Path.exists, old))
