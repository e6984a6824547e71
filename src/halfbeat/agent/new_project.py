"""Writes a project that works as it is: settings, a document and tests."""

from pathlib import Path

from halfbeat.errors import InputError

TEMPLATE = Path(__file__).with_name("project")


def write_project(folder: Path) -> dict[str, bool]:
    """Whether each file was written. None is replaced, and the example is left out beside real documents."""
    try:
        if (folder / "halfbeat.toml").exists():
            raise InputError(f"{folder} has a halfbeat.toml already. Name another folder.")
        (documents := folder / "documents").mkdir(parents=True, exist_ok=True)
        has_own = any(not each.name.startswith(".") for each in documents.iterdir())
        texts = {name: (TEMPLATE / name).read_text("utf-8") for name in ("documents/example.md", "tests.csv")}
        texts = {"tests.csv": "question,answer\n"} if has_own else texts
        texts[".gitignore"] = (TEMPLATE / "gitignore").read_text("utf-8")
        texts["halfbeat.toml"] = (TEMPLATE / "halfbeat.toml").read_text("utf-8")
        written = {name: not (folder / name).exists() for name in texts}
        for name in filter(written.get, texts):
            (folder / name).write_text(texts[name], "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}. Name another folder.") from error
    return written
