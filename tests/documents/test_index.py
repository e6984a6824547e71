import pytest

from halfbeat import DocumentError
from halfbeat.documents import store
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.runtime.scheduler import Job


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


@pytest.fixture
def docs(tmp_path, monkeypatch, embedder):
    monkeypatch.setenv("HALFBEAT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "docs").mkdir()
    (folder / "ferry.md").write_text("# Ferry\n\nThe ferry leaves at 9 am. Tickets cost $12.")
    (folder / "staff.txt").write_text("The Kowalczyk room is upstairs.\n\nThe Lindqvist room is downstairs.")
    return folder


def search(index, question):
    return index.search(question, Job())


def test_only_changed_files_are_read_again(docs, embedder):
    assert [Index(docs, embedder).files_read for _ in range(2)] == [2, 0]
    (docs / "ferry.md").write_text("# Ferry\n\nThe ferry leaves at 8 am. Tickets cost $12.")
    (docs / "staff.txt").unlink()
    index = Index(docs, embedder)
    assert (index.files_read, index.documents) == (1, 1)
    assert search(index, "When does the boat go?")[0].piece.parts[0] == "The ferry leaves at 8 am."


def test_an_interrupted_build_keeps_the_files_that_it_finished(docs, embedder, monkeypatch):
    save = store.save_file

    def save_until_staff(tensors, path, header):
        if b"Kowalczyk" in tensors["pieces"].tobytes():
            path.write_bytes(b"half")
            raise KeyboardInterrupt
        save(tensors, path, header)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "save_file", save_until_staff)
        Index(docs, embedder)
    index = Index(docs, embedder)
    assert (index.files_read, index.documents) == (1, 2)


def test_a_damaged_cache_is_rebuilt(docs, embedder):
    sources = Index(docs, embedder).sources
    for entry in (docs.parent / "cache" / "index").iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert Index(docs, embedder).sources == sources


def test_an_unreadable_document_is_reported_and_skipped(docs, embedder):
    (docs / "broken.pdf").write_bytes(b"%PDF-1.7 and then nothing")
    index = Index(docs, embedder)
    assert index.documents == 2
    assert ["broken.pdf" in problem for problem in index.skipped] == [True]
    with pytest.raises(DocumentError, match=r"broken\.pdf"):
        Index(docs / "broken.pdf", embedder)


@pytest.mark.parametrize(("heard", "floor"), [("Kovalchik", "upstairs"), ("Lindquist", "downstairs")])
def test_a_name_spelled_by_ear_is_found(docs, embedder, heard, floor):
    best = search(Index(docs, embedder), f"Where is the {heard} room?")[0]
    assert floor in best.piece.text


def test_the_turn_before_finds_what_a_follow_up_is_about(docs, embedder):
    index = Index(docs, embedder)
    for name in ("Kowalczyk", "Lindqvist"):
        assert name in index.search("Which floor?", Job(), [f"Can I book the {name} room?"])[0].piece.text
