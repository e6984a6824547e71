import pytest

from halfbeat.documents.files import find_documents
from halfbeat.lab.questions.cases import CallerQuestion, grade, holds
from halfbeat.lab.questions.sets import businesses

PRICE = CallerQuestion(kind="fact", question="How much?", must=[["$5", "five dollars"]], must_not=["$9"])
DOGS = CallerQuestion(kind="yes_no", question="Dogs?", must=[["dogs"], ["Fridays"]], yes_no="yes")
GAP = CallerQuestion(kind="near_miss", question="Cats?")
SPAN = CallerQuestion(kind="doc2dial", question="When?", evidence=["You must report a move within ten days."])


@pytest.mark.parametrize(
    ("case", "reply", "wanted"),
    [
        (PRICE, "It costs $5.", "right"),
        (PRICE, "Five Dollars!", "right"),
        (PRICE, "It costs $5.50 for 5 days.", "wrong"),
        (PRICE, "It is $5, or $9.", "wrong"),
        (PRICE, "word " * 25 + "$5", "wrong"),
        (PRICE, "$5" + " word" * 60, "wrong"),
        (PRICE, None, "declined"),
        (DOGS, "Yes. Dogs may come on Fridays.", "right"),
        (DOGS, "Dogs may come on Fridays.", "right"),
        (DOGS, "No. Dogs may come on Fridays.", "wrong"),
        (DOGS, "Yes. Dogs may come.", "wrong"),
        (GAP, None, "right"),
        (GAP, "Dogs may come.", "wrong"),
        (SPAN, "By law, you must report a move within 10 days. It is free.", "right"),
        (SPAN, "You must renew within ten days.", "wrong"),
    ],
)
def test_grades(case, reply, wanted):
    assert grade(case, reply) == wanted


def test_no_business_is_in_two_splits():
    names = [each.name for split in ("train", "tune", "test") for each in businesses(split)]
    assert len(names) == len(set(names)) > 40


@pytest.mark.parametrize("split", ["train", "tune", "test"])
def test_what_a_reply_must_hold_is_in_the_documents_unless_it_is_computed(split):
    for business in businesses(split):
        text = " ".join(file.read_text(encoding="utf-8") for file in find_documents(business.docs)[0])
        for case in (case for case in business.cases if case.kind != "comparison"):
            assert case.answerable == (case.kind not in ("near_miss", "off_topic")), case
            assert all(any(holds(text, string) for string in group) for group in case.must), case
