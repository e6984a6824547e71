"""Documents that change, break or vanish while they are in use."""

import errno
import gc
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from waiting import eventually

from halfbeat import DocumentError
from halfbeat.answers.answerer import DocumentAnswers
from halfbeat.documents import corpus as corpus_module
from halfbeat.documents import live as live_module
from halfbeat.documents.corpus import Corpus
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.documents.inventory import list_folder
from halfbeat.documents.live import LiveIndex, SettledFolder
from halfbeat.documents.ranker import Ranker
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings

FERRY = "# Ferry\n\nA ferry ticket costs $12.\n\n## Dogs\n\nDogs travel on the upper deck."
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and names of any bytes")


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.setattr("halfbeat.documents.store.cache_folder", lambda name: tmp_path / "cache" / name)
    (folder := tmp_path / "docs" / "rooms").mkdir(parents=True)
    (folder / "staff.txt").write_text("The Kowalczyk room is upstairs.")
    (folder.parent / "ferry.md").write_text(FERRY)
    return folder.parent


@pytest.fixture
def corpus(embedder):
    return Corpus(embedder.name)


@pytest.fixture
def update(corpus, docs, embedder):
    def updated(corpus=corpus):
        list(corpus.reading(list_folder(docs)))
        list(corpus.embedding(embedder, Job()))
        return corpus.contents

    return updated


def text_of(contents):
    return " ".join(text for entry in contents.entries.values() for text in entry.texts)


def reasons(contents):
    return {problem.name: problem.reason for problem in contents.problems}


def refusing(function, name):
    """File modes do not stop root, which containers often run tests as."""

    def refuse(path):
        if str(path).endswith(name):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return function(path)

    return refuse


def test_an_agent_follows_changed_added_and_removed_files_until_it_is_dropped(docs, agent, monkeypatch):
    monkeypatch.setattr("halfbeat.tools.backend.ToolCatalog.worker_class", lambda *_: agent.catalog.worker)
    before, ours = set(threading.enumerate()), type(agent)(docs)
    assert "$12" in ours.ask("How much is a ferry ticket?").reply
    (docs / "ferry.md").write_text(FERRY.replace("$12", "$15"))
    (docs / "cafe.md").write_text("# Cafe\n\nThe cafe opens at 7 am.")
    assert eventually(lambda: "$15" in text_of(ours.index.contents) and ours.index.documents == 3)
    assert "$15" in ours.ask("How much is a ferry ticket?").reply
    assert "7 am" in ours.ask("When does the cafe open?").reply
    for file in list(docs.rglob("*.*")):
        file.unlink()
    assert eventually(lambda: not ours.index.documents)
    assert ours.ask("How much is a ferry ticket?").declined
    ours = None
    gc.collect()
    assert eventually(lambda: set(threading.enumerate()) <= before)


def test_a_turn_ends_on_the_version_that_it_searched(docs, embedder, agent):
    rows = "| Ticket | Price |\n|---|---|\n| Adult | $25 |\n| Child | $14 |\n| Senior | $21 |"
    (docs / "ferry.md").write_text(f"# Ferry tickets\n\n{rows}")
    answers = DocumentAnswers(Index(docs, embedder), Ranker(), agent.catalog.worker)
    found = answers.search("Which ticket is the cheapest?", (), Job())
    answers.index = Index(None, embedder)
    assert "$14" in answers.answer(found, Settings(), Timeline(), Job()).reply


def test_a_change_to_several_files_shows_only_once_all_are_read(docs, corpus, update):
    before = update()
    for file in docs.rglob("*.*"):
        file.write_text("All of this is new.")
    assert [corpus.contents is before for _ in corpus.reading(list_folder(docs))] == [True, True]
    assert text_of(corpus.contents).count("All of this is new.") == 2


def test_only_changed_pieces_are_embedded_even_if_size_and_time_stay(docs, corpus, update, embedder):
    update()
    status = (file := docs / "ferry.md").stat()
    (docs / "new").write_text(FERRY.replace("$12", "$15"))
    os.utime(docs / "new", ns=(status.st_atime_ns, status.st_mtime_ns))
    (docs / "new").replace(file)
    for each in (corpus, Corpus(embedder.name)):  # Running on, and after a restart.
        list(each.reading(list_folder(docs)))
        assert [vector is None for vector in each.contents.entries["ferry.md"].vectors] == [True, False]


def test_words_find_a_piece_before_it_is_embedded_with_the_same_scores(docs, corpus, embedder):
    list(corpus.reading(list_folder(docs)))
    early = Index(docs, embedder, corpus.contents)
    assert not early.is_embedded
    hits, later = (each.search("Where do dogs go?", Job()) for each in (early, Index(docs, embedder)))
    assert [hit.piece for hit in hits] == [hit.piece for hit in later]
    np.testing.assert_allclose([hit.score for hit in hits], [hit.score for hit in later], atol=0.01)


def test_a_vector_does_not_depend_on_the_texts_beside_it(embedder, monkeypatch):
    monkeypatch.setattr("halfbeat.documents.embedder.thread_count", lambda: 2)
    texts = ["Dogs travel on the upper deck of the ferry.", "Yes.", "A ticket costs $12."]
    assert (embedder.many(texts, Job()) == [embedder(text, Job()) for text in texts]).all()


def test_a_broken_file_keeps_its_last_good_version_until_it_is_mended(docs, update, embedder):
    update()
    with (docs / "ferry.md").open("wb") as file:
        file.truncate(60_000_000)
    for contents in (update(), update(Corpus(embedder.name))):
        assert "$12" in text_of(contents)
        assert reasons(contents)["ferry.md"].endswith("smaller files. Its last good version is in use.")
    (docs / "ferry.md").write_text("A ticket costs $15.")
    assert "$15" in text_of(update()) and not update().problems


def test_text_that_was_emptied_or_deleted_does_not_come_back(docs, update):
    update()
    (docs / "ferry.md").write_text("")
    (docs / "rooms/staff.txt").unlink()
    assert not update().entries and "is empty" in reasons(update())["ferry.md"]
    with (docs / "rooms/staff.txt").open("wb") as file:
        file.truncate(60_000_000)
    assert not update().entries


def test_a_file_deleted_during_indexing_is_reported_and_skipped(docs, corpus, embedder):
    found = list_folder(docs)
    (docs / "ferry.md").unlink()
    list(corpus.reading(found))
    (docs / "rooms/staff.txt").unlink()
    list(corpus.embedding(embedder, Job()))
    assert list(corpus.contents.entries) == ["rooms/staff.txt"]
    assert "ferry.md cannot be read" in reasons(corpus.contents)["ferry.md"]


@pytest.mark.parametrize("failure", [RecursionError, MemoryError, KeyError])
def test_whatever_a_reader_raises_harms_no_other_file(docs, update, monkeypatch, failure):
    def pieces_of(file, data, read=corpus_module.pieces_of):
        if file.name == "ferry.md":
            raise failure
        return read(file, data)

    monkeypatch.setattr(corpus_module, "pieces_of", pieces_of)
    assert list(update().entries) == ["rooms/staff.txt"]
    assert failure.__name__ in reasons(update())["ferry.md"]


def test_an_unreadable_subfolder_is_reported_and_keeps_what_was_read(docs, update, embedder, monkeypatch):
    update()
    monkeypatch.setattr(os, "scandir", refusing(os.scandir, "rooms"))
    assert "Kowalczyk" in text_of(update()) and "last good version" in reasons(update())["rooms"]
    fresh = Index(docs, embedder)
    assert fresh.documents == 1 and "rooms cannot be read: permission denied" in fresh.skipped[0]


def test_a_file_that_the_system_refused_is_tried_again(update, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", refusing(Path.read_bytes, "ferry.md"))
        assert "$12" not in text_of(refused := update()) and update() is refused
    assert "$12" in text_of(update())


@posix_only
def test_links_are_followed_once_and_the_rest_is_reported(docs, update):
    (outside := docs.parent / "shared").mkdir()
    (outside / "cafe.md").write_text("The cafe opens at 7 am.")
    links = {"more": outside, "again": docs / "rooms", "up": docs.parent, "lost": "nowhere", "loop": "loop"}
    for name, target in links.items():
        (docs / name).symlink_to(target)
    os.mkfifo(docs / "pipe.txt")
    assert list(update().entries) == ["ferry.md", "more/cafe.md", "rooms/staff.txt"]
    assert reasons(update()).keys() == {"again", "up", "lost", "loop", "pipe.txt"}


@posix_only
def test_a_name_that_is_not_unicode_is_spelled_out(docs, update):
    try:
        (docs / os.fsdecode(b"caf\xe9.txt")).write_text("The cafe opens at 7 am.")
    except OSError:
        pytest.skip("this file system takes only Unicode names")
    assert "caf\\xe9.txt" in update().entries


def test_a_file_is_not_read_while_it_is_written_and_holds_back_no_other(docs):
    folder = SettledFolder(docs)
    first = folder.look(0)
    (docs / "cafe.md").write_text("The cafe opens at 7 am.")
    looks = []
    for seconds in (0.2, 0.4, 1_000):
        with (docs / "ferry.md").open("a") as file:
            file.write("More.")
        looks.append(folder.look(seconds).documents)
    assert looks[0] == looks[1] == first.documents
    assert "cafe.md" in looks[2] and looks[2]["ferry.md"] == first.documents["ferry.md"]
    assert folder.look(1_001) == list_folder(docs)


@pytest.fixture
def live(docs, embedder):
    yield (live := LiveIndex(docs, (), embedder))
    live.close()


def test_a_change_overtakes_a_long_embedding_whose_progress_shows(docs, live, embedder, monkeypatch):
    (docs / "long.md").write_text("\n\n".join(f"Locker {number} is free." for number in range(6)))
    monkeypatch.setattr(corpus_module, "PIECES_A_STEP", 1)
    monkeypatch.setattr(live_module, "LOOK_SECONDS", 0)
    monkeypatch.setattr(live_module, "LOOKING_SHARE", float("inf"))
    seen = []

    def swapped(index):
        seen.append(("$15" in text_of(index.contents), index.is_embedded, live.progress.stage))
        if len(seen) == 1:
            (docs / "ferry.md").write_text(FERRY.replace("$12", "$15"))

    live.start(swapped)
    assert live.wait() and live.progress is None
    assert seen == [(False, False, "reading"), (True, False, "reading"), (True, True, "embedding")]


def test_a_change_is_in_effect_though_the_cache_is_full(docs, live, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    live.start(lambda _: None)
    live.wait()
    monkeypatch.setattr("halfbeat.documents.store.save_file", full)
    (docs / "ferry.md").write_text(FERRY.replace("$12", "$15"))
    assert eventually(lambda: "$15" in text_of(live.current.contents) and live.current.is_embedded)
    assert "No space left" in caplog.text


def test_a_start_with_nothing_readable_is_refused(docs, live):
    for file in docs.rglob("*.*"):
        file.write_text("")
    live.start(lambda _: None)
    with pytest.raises(DocumentError, match=r"(?s)No document in .* could be read.*ferry\.md is empty"):
        live.wait()
