"""The project's files that the console may write. No session can change these."""

from pathlib import Path

from halfbeat.settings.section import Section

# Beside a config file, unless it names others.
PROJECT_FILES = {"answers": "answers.toml", "tests": "tests.csv", "conversations": "conversations.yaml"}


class Mending(Section):
    editable: bool = True
    answers: Path | None = None
    tests: Path | None = None
    conversations: Path | None = None
