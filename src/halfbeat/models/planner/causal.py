"""A causal model's passes. Each also checks drafts, whose logits are then ready before they are asked for."""

from collections.abc import Callable, Generator, Sequence
from functools import partial

import numpy as np

from halfbeat.errors import DeadlineError
from halfbeat.models.generation.branches import Answers, Ask
from halfbeat.models.generation.passes import Passes, PassOptions, Preview
from halfbeat.models.generation.sampling import Sampler
from halfbeat.models.planner.drafter import LAYERS
from halfbeat.models.planner.drafting import MOST_GUESSES, Continuation, Offers, guesses
from halfbeat.models.planner.kv_cache import Cache, KvBuffer, Prefixes
from halfbeat.models.planner.llama import Llama
from halfbeat.models.planner.tree import Node, Tree

PASS_TOKENS = 128
MOST_DRAFTED_LINES = 3  # More lines than these fill a pass well enough without the drafter.
# The drafter sees so many of the latest places, as in its training, and the first few (attention sinks).
DRAFTER_SEES = 300
LEAST_TRUST = 0.35
# When lenient, a draft this likely is taken unchecked, and a checked one if its logit is this near the best.
SURE_CHANCE, NEAR_LOGITS = 0.8, 1.0


class CausalPasses(Passes):
    def __init__(
        self, model: Llama, prefixes: Prefixes, options: PassOptions, pass_tokens: int = PASS_TOKENS
    ) -> None:
        super().__init__(model, options)
        self._model, self._prefixes, self._pass_tokens = model, prefixes, pass_tokens
        self._hits = self._expected_hits = 0.0

    def read(self, prompt: Sequence[int]) -> None:
        """Only what no recent prompt starts with is computed."""
        self.check_room(len(prompt) + 1)
        self._prompt, job = tuple(prompt), self._options.job
        cache = self._prefixes.longest(prompt)
        if cache.ending and cache.ending[0] == len(cache.tokens) == len(prompt):
            self._ending = cache.ending
        else:
            cache = cache.shared_with(prompt[:-1])
        self._note_prompt(len(prompt), known := len(cache.tokens))
        if (ms := self._costs.least_reading_ms(len(prompt) - known)) > self._options.deadline.ms_left:
            raise DeadlineError(
                f"The planner needs over {ms:,.0f} ms to read this prompt, which passes the deadline. "
                "Allow more time or send less."
            )
        self._buffer = KvBuffer(self._model.decoder, cache, len(prompt))
        for start in range(known, len(prompt), self._pass_tokens):
            self._begin()
            places, before = range(len(prompt))[start : start + self._pass_tokens], job.seconds
            seen = np.tri(len(places), places.stop, start, np.bool_)
            logits, states = self._buffer.run(
                prompt[start : places.stop], places, seen, [len(places) - 1], job
            )
            self._costs.read(len(places), (job.seconds - before) * 1000)
            self._ending = places.stop, logits[0], states[-1].copy()
            self._prefixes.keep(Cache(self._prompt[: places.stop], self._buffer.storage, self._ending))

    def line(self, sampler: Sampler, is_legal: Callable[[int], bool]) -> Generator[int | Preview, None, None]:
        tree, written = self._tree(), list[int]()
        try:
            while True:
                node = tree.reach(Ask(tuple(written)))
                self._count_taken(tree)
                drafts = self._draft(tree, node, lines=1)
                token = self._lenient_draft(node, is_legal) if self.lenient else None
                if token is None and node.logits is None:
                    yield Preview(_surest_path(drafts))
                    self._run(tree)
                    continue
                if token is None:
                    assert node.logits is not None
                    token = next(filter(is_legal, sampler.ranked(node.logits)))
                written.append(token)
                self.written_tokens += 1
                yield token
        finally:  # The next turn's prompt starts with this reply.
            kept = (*self._prompt, *written[: tree.settled()])
            self._prefixes.keep(Cache(kept, self._buffer.storage, self._ending))

    def _lenient_draft(self, node: Node, is_legal: Callable[[int], bool]) -> int | None:
        """A draft that is taken although the model itself may prefer another token."""
        for child in node.children.values():
            if not (child.guess and is_legal(child.token)):
                continue
            if node.logits is None:
                if child.guess.chance >= SURE_CHANCE:
                    self.unverified_tokens += 1
                    return child.token
            elif (gap := node.logits.max() - node.logits[child.token]) < NEAR_LOGITS:
                self.unverified_tokens += bool(gap)
                return child.token
        return None

    def _answering(self) -> Callable[[list[Ask]], Answers]:
        return partial(self._answer, self._tree())

    def _answer(self, tree: Tree, asks: list[Ask]) -> Answers:
        nodes = [tree.reach(ask) for ask in asks]
        self._count_taken(tree)
        if all(node.logits is None for node in nodes):
            for node in (node for node, ask in zip(nodes, asks, strict=True) if ask.goes_on):
                self._draft(tree, node, len(nodes))
            self._run(tree)
        return [node.logits for node in nodes]

    def _tree(self) -> Tree:
        last, (_, logits, states) = len(self._prompt) - 1, self._ending
        return Tree(self._buffer, Node(self._prompt[-1], last, place=last, logits=logits, states=states))

    def _draft(self, tree: Tree, node: Node, lines: int) -> list[Continuation]:
        """Add the guesses that are likely enough to pay for their places in the pass.

        No timing is consulted: in 8 bits a pass's size moves its logits a little, and replies should repeat.
        """
        parent, drafter = node.parent, self._model.drafter
        if node.place >= 0 or node.children or not parent or parent.states is None:
            return []
        if self._options.drafts == "none" or max(len(tree), node.position) + MOST_GUESSES >= self.window:
            return []
        trust = min((self._hits + 2) / (self._expected_hits + 2), 1.0)
        offers: Offers = []
        if drafter and lines <= MOST_DRAFTED_LINES and trust >= LEAST_TRUST:
            places = tree.places_to(parent)
            past = self._buffer.last_layers(LAYERS, places[:4] + places[4:][-DRAFTER_SEES:])
            offers = drafter.denoise(node.token, node.position, parent.states, past, self._options.job)
        text = [*self._prompt, *reversed([each.token for each in node.way_back()])]
        least = self._model.token_cost * (1 + lines / 2) * (1 + len(tree) / 4_000) / trust
        copied_from = text if self._options.drafts == "all" else []
        found = guesses(copied_from, offers, drafter.phrases if drafter else {}, least)
        nodes: dict[tuple[int, ...], Node] = {(): node}
        for guess in found:
            nodes[guess.path] = tree.add(nodes[guess.path[:-1]], guess.path[-1], node.start, guess)
            self._expected_hits += guess.chance
        return found

    def _count_taken(self, tree: Tree) -> None:
        while tree.taken:
            copied = tree.taken.pop().copied
            self.copied_tokens += copied
            self.drafted_tokens += not copied
            self._hits += 1

    def _run(self, tree: Tree) -> None:
        waiting = tree.next_pass()
        self.check_room(max(len(tree), *(node.position + 1 for node in waiting)))
        self._hits, self._expected_hits = 0.9 * self._hits, 0.9 * self._expected_hits
        for start in range(0, len(waiting), self._pass_tokens):
            nodes = waiting[start : start + self._pass_tokens]
            tokens, positions = [node.token for node in nodes], [node.position for node in nodes]
            wanted = [row for row, node in enumerate(nodes) if node.wanted]
            self._begin()
            with self._timed():
                seen = tree.seen_from(nodes)
                logits, states = self._buffer.run(tokens, positions, seen, wanted, self._options.job)
            for node in nodes:
                node.computed = True
            for row, found in zip(wanted, logits, strict=True):
                nodes[row].logits, nodes[row].states = found, states[row]


def _surest_path(drafts: Sequence[Continuation]) -> tuple[int, ...]:
    path: tuple[int, ...] = ()
    for guess in drafts:
        path = guess.path if guess.path[:-1] == path else path
    return path
