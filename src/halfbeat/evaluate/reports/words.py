"""A report's findings in plain words, the same in a terminal and on a page."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from halfbeat.evaluate.reports.report import Report
from halfbeat.routing.analysis import BudgetLimit, Crossing, Fit, Range
from halfbeat.routing.summaries import Figure

SURE_P95_SAMPLES = 59  # With fewer, even the slowest is below the true P95 in over 5% of runs.
SURE = 0.95


def digits(number: float, form: str = "#.3g") -> str:
    """So many significant digits, and never an exponent."""
    return f"{Decimal(format(number, form)):,f}"


def about(report: Report) -> list[str]:
    profile = report.profile
    return list(filter(None, [profile.dataset, ", ".join(filter(None, [profile.date, profile.machine]))]))


def rules(report: Report) -> dict[str, list[Range]]:
    scored = any(one.f1.value is not None for one in report.summaries)
    priced = any(one.cost_usd.value is not None for one in report.summaries)
    merits = {"quality": scored and "The best F1", "cost": priced and "The cheapest"}
    merit = merits.get(report.prefer) or "The quickest"
    titled = {
        f"{merit} within {report.budget_ms:,.0f} ms": report.analysis.budget_ranges,
        f"{merit} with no budget": report.analysis.ranges,
    }
    return {title: ranges for title, ranges in titled.items() if ranges}


def stretch(one: Range) -> str:
    return f"{one.start:,} to {one.end:,} tokens"


def caveats(report: Report, one: Range) -> list[str]:
    fit = report.fits[one.model]
    marks = [] if one.fits else ["nothing fits: this is the quickest"]
    if one.fits and any(one is each for each in report.analysis.budget_ranges):
        over = report.forecasts[one.model].measured_over(report.budget_ms, one.basis, one.end)
        marks += [f"but measured over the budget {_at(over)}"] if over else []
    if one.within_noise and one.fits and report.prefer == "quality":
        marks.append(f"F1 gap to {one.runner_up} is within noise")
    if one.end < fit.shortest or one.start > fit.longest:
        return [*marks, "extrapolated"]
    if fit.shortest == fit.longest:
        return [*marks, f"extrapolated from {fit.shortest:,} alone"]
    sides = [f"below {fit.shortest:,}"] * (one.start < fit.shortest)
    sides += [f"above {fit.longest:,}"] * (one.end > fit.longest)
    return marks + [f"extrapolated {' and '.join(sides)}"] * bool(sides)


def findings(report: Report) -> dict[str, list[str]]:
    analysis = report.analysis
    sections = {
        f"What was measured against {report.budget_ms:,.0f} ms": [_measured(report, m) for m in report.fits],
        "Where a fitted curve uses up the budget": [_limit(report, one) for one in analysis.limits],
        "How latency grows, by the fitted line": [_growth(fit) for fit in analysis.fits],
        "Where two fitted curves cross": list(_crossings(report)),
        "How much was read": list(_reading(report)),
        "Failures": list(_failures(report)),
        "How far to trust this": list(_cautions(report)),
    }
    return {title: lines for title, lines in sections.items() if lines}


def _lengths(lengths: Iterable[int]) -> str:
    *others, last = (f"{tokens:,}" for tokens in lengths)
    return f"{', '.join(others)}{' and ' * bool(others)}{last} tokens"


def _at(times: Mapping[int, float]) -> str:
    return f"at {_lengths(times)} ({', '.join(f'{ms:,.0f}' for ms in times.values())} ms)"


def _measured(report: Report, model: str) -> str:
    medians = report.forecasts[model].medians
    over = {tokens: ms for tokens, ms in medians.items() if ms > report.budget_ms}
    within = [tokens for tokens in medians if tokens not in over]
    sides = [over and f"over it {_at(over)}", within and f"within it at {_lengths(within)}"]
    return f"{model}'s median was {', and '.join(side for side in sides if side)}."


def _growth(fit: Fit) -> str:
    slope = fit.ms_per_token
    if slope.value is None:
        return f"{fit.model} answered at one length only, so its time is assumed to grow in proportion."
    places = 4 if abs(slope.value) < 0.01 else 3
    interval = "" if slope.low is None else f" ({slope.low:z.{places}f} to {slope.high:z.{places}f})"
    bent = "" if fit.shape == "line" else " on average. A line does not fit, so a curve is used"
    return f"{fit.model}: {slope.value:z.{places}f} ms a token{interval}{bent}."


def _place(tokens: Figure, extrapolated: bool) -> str:
    notes = ["extrapolated"] * extrapolated
    if tokens.low is not None:
        notes.insert(0, f"{tokens.low:,.0f} to {'never' if tokens.high is None else f'{tokens.high:,.0f}'}")
    return f"{tokens.value:,.0f} tokens" + f" ({'; '.join(notes)})" * bool(notes)


def _reach(report: Report, *models: str) -> str:
    end, longest = min(map(report.reach, models)), min(report.fits[model].longest for model in models)
    return f"{end:,} tokens" + f" (extrapolated above {longest:,})" * (end > longest)


def _crossings(report: Report) -> Iterator[str]:
    yield from (_crossing(report, crossing) for crossing in report.crossings)
    if len(report.crossings) < len(report.analysis.crossings):
        if not report.crossings:
            yield f"{report.quickest_at(0)} is the quickest, and no other model's curve crosses its own."
        yield "Only changes of the quickest model are told. `halfbeat report --json` compares every pair."


def _crossing(report: Report, crossing: Crossing) -> str:
    one, other = crossing.quicker, crossing.slower
    if crossing.tokens:
        said = f"{one} is quicker than {other} below {_place(crossing.tokens, crossing.extrapolated)}"
        said += ", and slower above."
    else:
        said = f"{one} and {other} never cross: {one} is quicker all the way to {_reach(report, one, other)}."
    if crossing.certainty is not None and crossing.certainty < SURE:
        said += f" Only {crossing.certainty:.0%} of resamples agree."
    ours, theirs = report.forecasts[one], report.forecasts[other]
    belied = [
        tokens
        for tokens in sorted(ours.medians.keys() & theirs.medians)
        if (ours.medians[tokens] - theirs.medians[tokens])
        * (ours.median.at(tokens) - theirs.median.at(tokens))
        < 0
    ]
    if belied:
        said += f" The measurements at {_lengths(belied)} show the opposite."
    return said


def _limit(report: Report, limit: BudgetLimit) -> str:
    forecast, budget = report.forecasts[limit.model], report.budget_ms
    reached = math.inf if limit.tokens.value is None else limit.tokens.value
    belied = {n: ms for n, ms in forecast.medians.items() if ms != budget and (ms > budget) != (n > reached)}
    if belied:
        return (
            f"{limit.model} has no sure limit: its curve is on the other side of the budget from what was "
            f"measured {_at(belied)}. Measure it again, with more questions."
        )
    if limit.tokens.value == 0:
        return f"{limit.model} is over it at every length."
    if limit.tokens.value is None:
        said = f"{limit.model}'s median stays within it to {_reach(report, limit.model)}."
    else:
        said = f"{limit.model}'s median reaches it at {_place(limit.tokens, limit.extrapolated)}."
    if limit.p95_tokens is None:
        return said
    if over := forecast.measured_over(budget, "P95", limit.p95_tokens - 1):
        return f"{said} Its P95 was measured over it {_at(over)}."
    tail = f"reaches it at {limit.p95_tokens:,.0f}" if limit.p95_tokens else "is over it at every length"
    return f"{said} Its P95 {tail}."


def _reading(report: Report) -> Iterator[str]:
    longest = {one.model: one for one in report.with_context if one.read_tokens is not None}
    for model, one in longest.items():
        samples = [sample for trial in report.profile.trials_of(model) for sample in trial.samples]
        read, given = f"{one.read_tokens:,.0f} tokens", f"{one.context_tokens:,}"
        if any(sample.read_tokens is not None for sample in samples):
            yield f"{model} reads only selected sentences: {read} on average, of a prompt of {given}."
        else:
            yield f"{model} is given the whole prompt: {read} by its own count, at a length of {given}."
        cached = sum(sample.cached_tokens or 0 for sample in samples)
        counted = sum(sample.read_tokens or sample.prompt_tokens or 0 for sample in samples)
        if counted and cached > counted / 10:
            yield f"{model} took {cached / counted:.0%} of its tokens from a cache: new text may be slower."


def _failures(report: Report) -> Iterator[str]:
    for trial in report.profile.trials:
        if kinds := Counter(sample.failure for sample in trial.samples if sample.failure):
            where = f"at {trial.context_tokens:,} tokens" if trial.context_tokens else "with no context"
            counts = ", ".join(f"{kind}: {count}" for kind, count in kinds.most_common())
            yield f"{trial.model} failed {kinds.total()} of {len(trial.samples)} {where} ({counts})."


def _cautions(report: Report) -> Iterator[str]:
    counts = [one.samples for one in report.summaries]
    if not report.fits:
        yield "No model answered most of its questions, so there is nothing to choose from."
    if max(counts) == 1:
        yield "The profile has one figure for each length, so there are no intervals and noise is unknown."
    else:
        yield "Brackets hold 95% intervals. A failure scores 0, and in the table it never arrives."
        if min(counts) < SURE_P95_SAMPLES:
            yield f"A P95 from {min(counts)} samples is rough. It takes {SURE_P95_SAMPLES} to bound one."
    if any(one.basis == "median" for one in report.analysis.budget_ranges):
        yield "The rule goes by medians, so half of the replies at the end of a range will be late."
        lacking = [model for model, forecast in report.forecasts.items() if not forecast.p95]
        if len(lacking) < len(report.forecasts):
            yield f"There is no P95 for {', '.join(lacking)}, so the other models' P95s cannot be compared."
    elif report.fits:
        yield "The rule goes by P95, as the router does."
    if any(len(report.profile.trials_of(model)) == 2 for model in report.fits):
        yield "Two lengths cannot show whether latency grows in a straight line."
    priced = {one.model for one in report.with_context if one.cost_usd.value is not None}
    answered = dict.fromkeys(one.model for one in report.with_context if one.failures < one.samples)
    if unpriced := [model for model in answered if model not in priced]:
        yield f"The cost of {', '.join(unpriced)} is unknown."
