"""A skeleton shared out: the worker copies and chooses, and the planner writes with those values in view."""

from collections.abc import Iterator
from dataclasses import replace

from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Done, Draft, Event, Filled, Request, Usage
from halfbeat.skeleton.dependencies import waves
from halfbeat.skeleton.written import has_written


class PerSlot:
    name = "auto"

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def stream(self, request: Request) -> Iterator[Event]:
        skeleton = request.skeleton
        assert skeleton
        steps = [
            (model, names)
            for wave in waves(skeleton.slots, request.jointly)
            for model in ("worker", "planner")
            if (names := [slot.name for slot in wave if has_written(slot) == (model == "planner")])
        ]
        whole = Filled(dict.fromkeys(slot.name for slot in skeleton.slots))
        finished: list[str] = []  # The last draft of each step.
        dones: list[Done] = []
        for model, names in steps:
            known = request.known | {name: whole.values[name] for name in whole.filled_by}
            step = replace(request, skeleton=skeleton.only(names), known=known)
            draft = []
            for event in self._catalog.backend(model).stream(step):
                if isinstance(event, Draft):
                    draft = [event.text]
                    yield Draft("\n".join([*finished, *draft]), model)
                elif isinstance(event, Filled):
                    whole.values.update(event.values)
                    whole.confidences.update(event.confidences)
                    whole.filled_by.update(event.filled_by)
                    whole.unclear.update(event.unclear)
                elif isinstance(event, Done):
                    dones.append(event)
            finished += draft
        yield whole
        usage = Usage(
            max((each.usage.prompt_tokens for each in dones), default=0),
            sum(each.usage.completion_tokens for each in dones),
            passes=sum(each.usage.passes or 0 for each in dones),
            drafted_tokens=sum(each.usage.drafted_tokens for each in dones),
            copied_tokens=sum(each.usage.copied_tokens for each in dones),
        )
        models = "+".join(dict.fromkeys(model for model, _ in steps)) or "worker"
        yield Done(models, usage, "length" if any(each.reason == "length" for each in dones) else "stop")
