import datetime
from typing import Literal

import pytest
from pydantic import BaseModel

from halfbeat import DeadlineError, InputError, ModelError, WindowError
from halfbeat.deadline import Deadline
from halfbeat.models.interface import Draft, Message, Request, gather
from halfbeat.models.worker.answer_skeleton import Excerpt
from halfbeat.models.worker.backend import MOST_FILLED_CHARACTERS, NO_ANSWER, Worker
from halfbeat.models.worker.canvas import MASK_MARK
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.skeleton.parse import parse_skeleton

NOTICE = (
    "The Zürich office opened in March 2019. Its lease costs CHF 12,400.50 a month. "
    "It was closed last winter because a burst pipe flooded the server room and two of the upper floors."
)
INVOICE = """Harbour Print Co.
Invoice HP-2291
Due: 3rd of March 2027

2 x Vinyl banner @ $45.00
500 x Business cards @ $0.12

Total: $150.00"""
PADDING = " ".join(f"The hedge by path {number} is trimmed each spring." for number in range(110))


class Line(BaseModel):
    description: str
    quantity: int
    unit_price: float


class Invoice(BaseModel):
    vendor: str
    due_date: datetime.date
    currency: Literal["EUR", "USD", "GBP"]
    lines: list[Line]
    total: float
    purchase_order: str | None = None


@pytest.fixture(scope="module")
def worker(agent):
    return agent.catalog.worker


def asking(text, skeleton=None, **options):
    return Request((Message("user", text),), skeleton and parse_skeleton(skeleton), **options)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("When did the office open?", "March 2019"),
        ("which office opened in 2019", "Zürich"),
        ("How much is the lease?", "CHF 12,400.50"),
        ("What did the burst pipe flood?", "the server room and two of the upper floors"),
    ],
)
def test_answers_keep_the_sources_spelling(worker, question, answer):
    reading = worker.read(question, NOTICE, Job())
    assert answer in reading.answer
    assert len(reading.answer.split()) <= 2 * len(answer.split()) + 1
    assert reading.answer in NOTICE


@pytest.mark.parametrize("source", [NOTICE, ""])
def test_a_source_without_the_answer_is_declined(worker, source):
    assert worker.read("Who wrote Hamlet?", source, Job()).answer == ""


def test_input_past_a_limit_is_refused(worker):
    with pytest.raises(WindowError, match="8192 tokens"):
        worker.read("Why?", [Excerpt(["word " * 9_000])], Job())
    with pytest.raises(WindowError, match="200,000 characters"):
        worker.stream(asking("x" * (MOST_FILLED_CHARACTERS + 1), "Name: [text]"))


@pytest.mark.parametrize("text", [INVOICE, "\ufeff" + INVOICE.replace("\n", "  \r\n")])
def test_an_invoice_is_filled_with_typed_values_and_nothing_invented(worker, text):
    filled = gather(worker.stream(asking(text, Invoice))).filled
    assert filled.values == {
        "vendor": "Harbour Print Co.",
        "due_date": "2027-03-03",
        "currency": "USD",
        "lines": [
            {"description": "Vinyl banner", "quantity": 2, "unit_price": 45},
            {"description": "Business cards", "quantity": 500, "unit_price": 0.12},
        ],
        "total": 150,
        "purchase_order": None,
    }
    assert filled.confidences["lines.1.quantity"] > 0.5


@pytest.mark.parametrize("role", ["You work in customer service for a shop.", "You are a support agent."])
def test_a_role_in_the_instructions_changes_nothing(worker, role):
    letter, slot = "My lamp came broken. Please send another.\n\nDana Whitfield", "CUSTOMER: [their name]"
    plain, cast = (gather(worker.stream(asking(letter, each))).filled for each in (slot, f"{role}\n\n{slot}"))
    assert cast == plain


def test_all_of_a_long_input_is_read(worker):
    text = f"The gardener is Imogen Okafor. {PADDING} The gate code is 4417."
    reply = gather(worker.stream(asking(text, "Gardener: [name]\nGate code: [integer]")))
    assert reply.filled.values == {"Gardener": "Imogen Okafor", "Gate code": 4417}
    assert reply.done.usage.passes > 1


def test_drafts_go_from_masks_to_values(worker):
    events = worker.stream(asking("my name is dana and i live in leeds", "Name: []\nCity: []", drafts=True))
    drafts = [event.text for event in events if isinstance(event, Draft)]
    assert drafts[0] == f"name: {MASK_MARK * 3}\ncity: {MASK_MARK * 3}"
    assert drafts[-1] == "name: dana\ncity: leeds"


def test_a_question_on_long_passages_reads_only_a_few_sentences(worker):
    reply = gather(
        worker.stream(asking(f"{PADDING} {NOTICE} {PADDING}\n\nQuestion: When did the office open?"))
    )
    assert reply.text == "March 2019"
    assert reply.done.usage.read_tokens < 300 < 2_000 < reply.done.usage.prompt_tokens


def test_plain_chat_gets_no_answer_and_free_text_is_refused(worker):
    assert gather(worker.stream(asking("Hello there"))).text == NO_ANSWER
    with pytest.raises(InputError, match="cannot write"):
        worker.stream(asking("Once upon", suffix="the end."))


def test_a_passed_deadline_stops_it(worker):
    with pytest.raises(DeadlineError):
        gather(worker.stream(asking(INVOICE, Invoice, deadline=Deadline.after(0))))


def test_an_adapter_for_another_canvas_is_refused(tmp_path):
    TrainedWeights("worker", {}, {}).save(path := tmp_path / "worker.safetensors")
    with pytest.raises(ModelError, match="another canvas"):
        Worker(adapter=path)
