from halfbeat.lab.bench.fill.tally import tally

TEA, JAM, HAM = ({"name": name, "price": price} for name, price in [("tea", 2), ("jam", 3.5), ("ham", 6)])


def counts(wanted, given):
    found = tally(wanted, given, {})
    return found.wanted, found.given, found.right, found.absent, found.invented


def test_case_spacing_and_the_order_of_a_list_do_not_count():
    wanted = {"who": "Ana  Ruiz", "items": [TEA, JAM], "total": 5}
    assert counts(wanted, {"who": "ana ruiz", "items": [JAM, TEA], "total": 5.0}) == (6, 6, 6, 0, 0)


def test_part_of_a_value_or_another_type_is_wrong():
    assert counts({"a": "Ana Ruiz", "b": 1, "c": "2"}, {"a": "Ana", "b": True, "c": 2}) == (3, 3, 0, 0, 0)


def test_false_and_zero_are_values():
    assert counts({"a": False, "b": 0, "c": None}, {"a": False, "b": None, "c": False}) == (2, 2, 1, 1, 1)


def test_a_skipped_item_spoils_no_others():
    assert counts({"items": [TEA, JAM, HAM]}, {"items": [JAM, HAM]}) == (6, 4, 4, 0, 0)


def test_a_repeated_item_is_wrong_but_fills_no_absent_slot():
    assert counts({"items": [TEA]}, {"items": [TEA, TEA]}) == (2, 4, 2, 0, 0)


def test_an_absent_list_or_object_is_one_slot_and_an_empty_one_is_not_filled():
    wanted = {"items": None, "tags": [], "to": None, "by": {"name": "Ana", "city": None}}
    given = {"items": [TEA, JAM], "tags": None, "to": {"name": None}, "by": {"name": "Ana", "city": "Oslo"}}
    assert counts(wanted, given) == (1, 6, 1, 4, 2)


def test_any_accepted_spelling_is_right():
    assert counts({"time": ("noon", "12 pm")}, {"time": "12 PM"}) == (1, 1, 1, 0, 0)


def test_a_value_has_its_own_confidence_or_that_of_what_holds_it():
    confidences = {"items": 0.4, "items.1.price": 0.9, "note": 0.99}
    found = tally({"items": [TEA, JAM], "note": None}, {"items": [JAM, TEA | {"price": 9}]}, confidences)
    assert found.confidences == ((0.4, True), (0.4, True), (0.4, True), (0.9, False))
