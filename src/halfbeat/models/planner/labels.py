"""The labels that an instruction lets a reply choose from, as in "Output support or sales"."""

import re

from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.examples import WorkedExamples
from halfbeat.runtime.scheduler import Job

MOST_TOKENS = 80
# Model-written.
_EXAMPLES = {
    "Output scheduling or refunds.": "scheduling | refunds",
    "Apologise to the user.": "none",
    'If it is about hours, output "hours". If money, output "money".': "hours | money",
    "Sum up the call in one or two lines.": "none",
    "Has the caller given an address? Say yes or no.": "yes | no",
    "Offer them a window or an aisle seat.": "none",
    "Classify it as praise, question or complaint.": "praise | question | complaint",
    'Draft a reply that has no "sorry" or "unfortunately" in it.': "none",
    "Is the order for pickup or shipping?": "pickup | shipping",
    "Extract the city or the street.": "none",
    "Rate the review as good, mixed or bad. Give just the word.": "good | mixed | bad",
    "Translate the last turn.": "none",
    "Pick one of: repair, rental, sale": "repair | rental | sale",
    "Ask the guest if they would like still or sparkling water.": "none",
    "Is the request lawful? Reply 'lawful' or 'unlawful'.": "lawful | unlawful",
}
_NEXT_IN_LIST = r"""["']?, ["']?([\w-]+)(?=["']?(?:,| or ))"""


class Labels:
    def __init__(self, planner: Planner) -> None:
        self._examples = WorkedExamples(planner, "All the labels to choose from", _EXAMPLES)

    def of(self, instruction: str, job: Job) -> tuple[str, ...]:
        """As the instruction spells them. There are none if it asks for anything but a choice."""
        labels: list[str] = []
        for label in self._examples.line(" ".join(instruction.split()), MOST_TOKENS, job).split("|"):
            spelled = rf"(?<!\w){re.escape(label.strip())}(?!\w)"
            if not (label.strip() and (found := re.findall(spelled, instruction, re.IGNORECASE))):
                return ()
            # The planner may skip one in the middle of a list.
            labels += [found[-1], *re.findall(spelled + _NEXT_IN_LIST, instruction, re.IGNORECASE)]
        return tuple(dict.fromkeys(labels)) if len({*labels}) > 1 else ()
