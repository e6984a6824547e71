"""Whether an instruction asks for the words that it quotes to be said, or only mentions them.

Asked outright, a model this small says yes to most. It judges better how an assistant's reply would begin.
"""

from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.examples import WorkedExamples
from halfbeat.runtime.scheduler import Job

LEAST_LEAD = 0.45  # Set on 42 model-written instructions, none of which the test has.
_SAID, _OTHER = "X", "[something else]"
# Model-written.
_EXAMPLES = {
    'Say the following to the customer: "X"': _SAID,
    'You must not say "X"': _OTHER,
    'Put "X" into Spanish.': _OTHER,
    'Begin by telling them "X"': _SAID,
    'The customer wrote "X". Reply to them.': _OTHER,
    'Answer the phone with "X"': _SAID,
    'Read out "X" exactly as written.': _SAID,
    'Give a summary of this text: "X"': _OTHER,
    'If it is about a refund, output "X".': _OTHER,
    'Kindly say "X" with a cheerful tone.': _SAID,
    'Ask them "X"': _SAID,
    'Describe our "X" offer.': _OTHER,
    'Introduce yourself with this line: "X"': _SAID,
    'Reply with either "X" or "no".': _OTHER,
    'When someone says "X", apologise.': _OTHER,
    'Only respond with the sentence "X"': _SAID,
    'First say "Hi", and after that "X"': _SAID,
    'You work for "X".': _OTHER,
    'Label the call as "urgent" or "X".': _OTHER,
    'Inform the user "X". Do not change a word.': _SAID,
    'Echo this back: "X"': _SAID,
    'Quick question: "X"': _OTHER,
    'Notify the guest: "X"': _SAID,
    'Write a limerick named "X"': _OTHER,
    'Thank them with "X"': _SAID,
    'What is the Italian for "X"?': _OTHER,
    'Say "X" and then listen.': _SAID,
    'Count the letters in "X"': _OTHER,
    'Put this question to the client: "X"': _SAID,
    'Background: "X"': _OTHER,
    'Tell her "X"': _SAID,
    'Think of a rhyme for "X"': _OTHER,
    'Respond "X"': _SAID,
    'Invent a slogan about "X"': _OTHER,
    'Advise the member: "X"': _SAID,
    'Look up "X"': _OTHER,
}


class QuotedWords:
    def __init__(self, planner: Planner) -> None:
        self._examples = WorkedExamples(planner, "Assistant", _EXAMPLES)

    def are_to_be_said(self, frame: str, job: Job) -> bool:
        """`frame` has "X" in the place of the words."""
        return self._examples.lead(frame, _SAID, _OTHER, job) > LEAST_LEAD
