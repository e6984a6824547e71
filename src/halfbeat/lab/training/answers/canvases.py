"""A question drawn as the worker will meet it: among a few pieces, with its answer's slots labelled."""

import random
import re
from dataclasses import dataclass

from halfbeat.answers.answerer import excerpt
from halfbeat.documents.pieces import joined
from halfbeat.lab.questions.cases import CallerQuestion
from halfbeat.lab.training.answers.examples import SearchedQuestion, as_recognised, evidence_in
from halfbeat.models.worker import answer_skeleton as gaps
from halfbeat.models.worker.answer_skeleton import FORMS, AnswerCanvas
from halfbeat.models.worker.canvas import Vocabulary

WORDS = (30, 100)  # The range of what is read, which depends on how sure the ranker is.
MOST_NEEDED, MOST_PIECES, SKIPPED_SHARE = 3, 5, 0.25
ANSWER_REMOVED_SHARE = 0.07  # As when search misses it.
WITH_TOTAL_SHARE = 0.6  # A total is first read without its terms' slots.
NOTHING = ([0], [0])
Ends = tuple[list[int], list[int]]  # The places that are right for a span's first token, and for its last.


@dataclass(frozen=True)
class LabelledCanvas:
    canvas: AnswerCanvas
    spans: dict[int, tuple[list[int], Ends]]  # By gap: the places that it may point at, and the right ones.
    said: list[bool] | None  # For each part. None if it does not matter.
    forms: list[int]  # The right ones.

    @property
    def tokens(self) -> list[int]:
        return self.canvas.tokens

    @property
    def masks(self) -> list[int]:
        return self.canvas.masks


def labelled_canvas(vocabulary: Vocabulary, asked: SearchedQuestion, rng: random.Random) -> LabelledCanvas:
    case, others = asked.case, asked.others
    chosen = [rng.choice(group) for group in asked.needed[:MOST_NEEDED]]
    if rng.random() < ANSWER_REMOVED_SHARE and others:
        chosen, rest = [], others
    else:
        rest = [each for each in asked.candidates if all(each is not one for one in chosen)]
    most_words = rng.randint(*WORDS)
    for each in rest[: 2 * MOST_PIECES]:
        words = sum(len(one.piece.text.split()) for one in (*chosen, each))
        if not chosen or (len(chosen) < MOST_PIECES and words <= most_words and rng.random() > SKIPPED_SHARE):
            chosen.append(each)
    pieces = joined([each.piece for each in sorted(chosen, key=lambda each: each.number)])
    question = case.question if case.terms else as_recognised(case.question, rng)
    shown = [piece.shown(question) for piece in pieces]
    excerpts = list(map(excerpt, pieces, shown))
    canvas = AnswerCanvas(
        vocabulary, question, asked.earlier, excerpts, bool(case.terms) and rng.random() < WITH_TOTAL_SHARE
    )
    found = [evidence_in(case, piece) for piece in pieces]
    parts = [(units, at) for units, ats in zip(found, shown, strict=True) for at in ats]
    said = [at in units for units, at in parts]
    most = max((len(set(units.values())) for units in found if 0 in units.values()), default=0)
    main = [
        number
        for number, (units, at) in enumerate(parts)
        if at in units and 0 in units.values() and len(set(units.values())) == most
    ]
    anywhere = [0, *(place for part in canvas.parts for place in part)]
    if not main:
        return LabelledCanvas(canvas, {gaps.ANSWER: (anywhere, NOTHING)}, None, [])
    evidence = [number for number, is_said in enumerate(said) if is_said]
    inside = [place for number in main for place in canvas.parts[number]]
    short = case.terms[0][1] if case.terms else "" if case.computed else case.short
    spans = {gaps.ANSWER: (anywhere, _ends(canvas, evidence, short) or (inside, inside))}
    if len(canvas.gaps) > gaps.FIRST_COUNT:
        (count, _), (other_count, other) = [*case.terms, ("", "")][:2]
        spans[gaps.SECOND_AMOUNT] = anywhere, _ends(canvas, evidence, other) or NOTHING
        for gap, text in ((gaps.FIRST_COUNT, count), (gaps.SECOND_COUNT, other_count)):
            spans[gap] = [0, *canvas.asked], _in_question(canvas, text) or NOTHING
    is_searched = case.computed in ("least", "most")
    return LabelledCanvas(canvas, spans, None if is_searched else said, [*map(FORMS.index, _forms(case))])


def _forms(case: CallerQuestion) -> list[str]:
    if form := case.computed or case.yes_no:
        return [form]
    # The public sets do not always say which of their questions take a yes or a no.
    return (
        ["value"]
        if case.short
        else ["passage", "value", "yes", "no"]
        if case.kind in ("doc2dial", "hetpqa")
        else ["passage"]
    )


def _ends(canvas: AnswerCanvas, parts: list[int], text: str) -> Ends | None:
    pattern = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)", re.IGNORECASE)
    matches = [match for at in parts if text for match in pattern.finditer(canvas.source, *canvas.spans[at])]
    places = [canvas.places(*match.span()) for match in matches]
    return ([each[0] for each in places], [each[-1] for each in places]) if places else None


def _in_question(canvas: AnswerCanvas, words: str) -> Ends | None:
    wanted = canvas.vocabulary.encode(f" {words}")
    starts = [at for at in canvas.asked if words and canvas.tokens[at : at + len(wanted)] == wanted]
    return (starts, [at + len(wanted) - 1 for at in starts]) if starts else None
