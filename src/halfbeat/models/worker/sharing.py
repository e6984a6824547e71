"""Slots share out the source's words: each value is chosen with the others in view.

The model scores each gap by itself, so both halves of a name may point at all of it.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from halfbeat.models.worker.canvas import Gap
from halfbeat.models.worker.picks import LEAST_PRESENCE, Guess, Pick, Scores, overlap
from halfbeat.skeleton.measures import unit_of, whole_measure
from halfbeat.skeleton.values import conform
from halfbeat.values.durations import read_duration
from halfbeat.values.units import converted, parts_in

# Odds, set on the tuning splits. Two slots seldom hold the same words, but a name and a first name may.
SAME_WORDS, SOME_SAME_WORDS = 0.02, 0.05
PART_OF_WHOLE, WHOLE = 1.0, 0.85
SIDE_BY_SIDE, EXACTLY, IN_ORDER = (
    3.0,
    8.0,
    1.5,
)  # For two values that part a stretch which both slots point at.
LEAST_WHOLE = 0.04
ROUNDS = 4


def shared_out(source: str, guesses: Mapping[Gap, Guess], absence: float = 1.0) -> dict[Gap, Guess]:
    """`absence` is the weight of "no value" against words that no other slot wants."""
    gaps = [gap for gap, guess in guesses.items() if guess.contenders]
    own = {gap: _shares(guesses[gap], absence) for gap in gaps}
    odds: dict[tuple[Gap, Gap], Scores] = {}
    for one, other in itertools.combinations(gaps, 2):
        are_akin = one.field.name.split()[-1:] == other.field.name.split()[-1:]
        if (table := _odds(source, guesses[one].contenders, guesses[other].contenders, are_akin)) is not None:
            odds[one, other], odds[other, one] = table, table.T
    beliefs = _propagated(own, odds)
    chosen: dict[Gap, int] = {}
    result = dict(guesses)
    # The surest chooses first, so that two near ties cannot both take the same words.
    for gap in sorted(gaps, key=lambda gap: -beliefs[gap][1:].max()):
        guess, belief = guesses[gap], beliefs[gap]
        fit = np.prod(
            [odds[gap, other][1:, at] for other, at in chosen.items() if (gap, other) in odds], axis=0
        )
        best, pick = _best(guess.contenders, belief[1:], np.minimum(fit, IN_ORDER))
        if pick.presence >= LEAST_PRESENCE:
            chosen[gap] = best + 1
        # The weight of absence decides, and has no part in how sure the value is.
        confidence = pick.confidence / (1 + belief[0] * (_shares(guess, 1)[0] / own[gap][0] - 1))
        result[gap] = replace(
            guess, picks=[replace(pick, confidence=float(confidence))], certainty=max(confidence, belief[0])
        )
    return result | _by_units(source, result)


def _shares(guess: Guess, absence: float) -> Scores:
    """The first is for no value."""
    shares = [pick.confidence for pick in guess.contenders]
    illegal = max(1 - guess.absent - sum(shares), 0)
    return np.array([guess.absent * absence + illegal + 1e-9, *shares])


def _odds(source: str, earlier: Sequence[Pick], later: Sequence[Pick], are_akin: bool) -> Scores | None:
    """How two slots' contenders go together, or None if they have nothing to do with each other."""
    table = np.ones((len(earlier) + 1, len(later) + 1))
    for (row, one), (column, other) in itertools.product(enumerate(earlier, 1), enumerate(later, 1)):
        first, second = sorted((one.span, other.span))
        whole = first[0], max(first[1], second[1])
        if overlap(first, second):
            is_part = first != second and any(
                each.span == whole and each.confidence > WHOLE for each in (one, other)
            )
            table[row, column] = (
                PART_OF_WHOLE if is_part and are_akin else SAME_WORDS if first == second else SOME_SAME_WORDS
            )
        elif not source[first[1] : second[0]].strip(" ,"):
            around = [
                [each for each in picks if overlap(each.span, whole) == whole[1] - whole[0]]
                for picks in (earlier, later)
            ]
            if all(sum(each.confidence for each in picks) >= LEAST_WHOLE for picks in around):
                exact = max(
                    (each.confidence for picks in around for each in picks if each.span == whole), default=0
                )
                table[row, column] = (SIDE_BY_SIDE + EXACTLY * exact) * (IN_ORDER if first == one.span else 1)
    return table if (table != 1).any() else None


def _propagated(own: dict[Gap, Scores], odds: dict[tuple[Gap, Gap], Scores]) -> dict[Gap, Scores]:
    """Each gap's shares given all the others', by belief propagation."""
    messages = {(to, sender): np.ones(len(own[to])) for to, sender in odds}
    beliefs = dict(own)
    for _, (to, sender) in itertools.product(range(ROUNDS), odds):
        apart = beliefs[sender] / messages[sender, to]
        message = odds[to, sender] @ (apart / apart.sum())
        beliefs[to], messages[to, sender] = beliefs[to] * message / messages[to, sender], message
    return {gap: belief / belief.sum() for gap, belief in beliefs.items()}


def _best(contenders: Sequence[Pick], shares: Scores, fit: Scores) -> tuple[int, Pick]:
    """The contender that belief agrees with most."""
    starts, ends = np.array([pick.span for pick in contenders]).T
    same = np.array([[one.value == other.value for other in contenders] for one in contenders])
    shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(min=0)
    likeness = np.maximum(2 * shared / ((ends - starts)[:, None] + ends - starts), same)
    best = int((((likeness / 2 + same) @ shares + 1e-3 * shares) * fit).argmax())
    confidence, presence = float(shares @ same[best]), float(shares @ (likeness[best] > 0))
    return best, replace(contenders[best], confidence=confidence, presence=presence)


def _by_units(source: str, guesses: Mapping[Gap, Guess]) -> dict[Gap, Guess]:
    """Slots such as `hours` and `minutes` hold one quantity between them, each its own part."""
    families: dict[object, list[Gap]] = {}
    for gap in guesses:
        if (unit := unit_of(gap.field.slot)) and not gap.field.repeated:
            families.setdefault((gap.field.name.rpartition(" ")[0], unit.dimension), []).append(gap)
    changed = {}
    for gaps in families.values():
        units = {gap: unit for gap in gaps if (unit := unit_of(gap.field.slot))}
        found = [
            (pick, gap) for gap in gaps for pick in guesses[gap].picks if pick.presence >= LEAST_PRESENCE
        ]
        if not (1 < len(gaps) == len(set(units.values())) and found):
            continue
        pick, gap = max(found, key=lambda each: each[0].presence)
        span = whole_measure(gap.field.slot, source, *pick.span)
        *greater, least = sorted(gaps, key=lambda gap: -units[gap].size)
        parts, counts = parts_in(text := source[slice(*span)]), dict[Gap, Fraction]()
        seconds = read_duration(text, "second") if units[least].dimension == "time" else None
        total = seconds / units[least].size if seconds else converted(parts, units[least])
        if total is None:
            continue
        as_said = {gap: count for gap in gaps for count, unit in parts if unit == units[gap]}
        said = sum(count * units[gap].size for gap, count in as_said.items()) / units[least].size
        if said == total and all(count.denominator == 1 for count in as_said.values()):
            counts = as_said
        else:
            for each in greater:
                whole, total = divmod(total, units[each].size / units[least].size)
                counts[each] = Fraction(whole)
            counts[least] = total
        for each in gaps:
            count = counts.get(each, 0)
            value = conform(each.field.slot, float(count)) if count or each.field.slot.required else None
            picks = [] if value is None else [replace(pick, value=value, span=span)]
            changed[each] = Guess(picks, 1.0)
    return changed
