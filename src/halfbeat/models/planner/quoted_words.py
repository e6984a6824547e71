"""Whether an instruction asks for the words that it quotes to be said, or only mentions them.

Asked outright, a model this small says yes to most. It judges better how an assistant's reply would begin.
"""

from halfbeat.models.generation.branches import Decoding, logits_after
from halfbeat.models.generation.passes import PassOptions
from halfbeat.models.planner.backend import PASS_TOKENS, Planner
from halfbeat.models.planner.causal import CausalPasses
from halfbeat.models.planner.kv_cache import Prefixes
from halfbeat.runtime.scheduler import Job

LEAST_LEAD = 0.0  # As a natural logarithm of the odds.
_SAID, _OTHER = " X", " [something else]"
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
}


class QuotedWords:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._prefixes = planner, Prefixes(most=1)  # The examples are read only once.

    def are_to_be_said(self, frame: str, job: Job) -> bool:
        """`frame` has "X" in the place of the words."""
        return self.lead(frame, job) > LEAST_LEAD

    def lead(self, frame: str, job: Job) -> float:
        turns = [*_EXAMPLES.items(), (frame, "")]
        encode = self._planner.tokens.encode
        prompt = encode("\n\n".join(f"Instruction: {one}\nAssistant:{reply}" for one, reply in turns))
        passes = CausalPasses(
            self._planner.model, self._prefixes, PassOptions(job, drafts="none"), PASS_TOKENS
        )
        passes.read(prompt)
        leads: list[float] = []

        def compare() -> Decoding[None]:
            logits = yield from logits_after(())
            leads.append(float(logits[encode(_SAID)[0]] - logits[encode(_OTHER)[0]]))

        list(passes.decode(compare()))
        return leads[0]
