from halfbeat.dialogue.clauses import in_clauses


def test_the_first_clause_leaves_before_the_rest_is_written():
    pieces = iter(
        ["Well", ",", " Dr", ".", " Lee", " is", " in", ",", " so", " go", ",", " now", ".", " Bye", "."]
    )
    clauses = in_clauses(pieces)
    assert (next(clauses), next(pieces)) == ("Well, Dr. Lee is in,", " go")
    assert list(clauses) == ["so, now.", "Bye."]
