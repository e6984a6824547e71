"""What import-linter cannot see: names, and how many files one turn crosses."""

import ast
from collections import Counter
from pathlib import Path

import halfbeat
from halfbeat.dialogue.turn_taking import Verdict

PACKAGE = Path(halfbeat.__file__).parent


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_text(encoding="utf-8")) for file in PACKAGE.rglob("*.py"))
    names = (node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(name.lstrip("_") for name in names).items() if count > 1] == []


def test_no_verdict_is_another_under_a_second_name():
    assert len(Verdict) == len(Verdict.__members__)
