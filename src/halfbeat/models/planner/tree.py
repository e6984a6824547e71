"""Where branches and drafts lie in the KV buffer. Those that start alike share their start."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.generation.branches import Ask
from halfbeat.models.planner.drafting import Continuation
from halfbeat.models.planner.kv_cache import KvBuffer
from halfbeat.runtime.graphs import Floats


@dataclass(eq=False, slots=True)
class Node:
    token: int
    position: int
    parent: "Node | None" = None
    start: int | None = None  # As in `Ask`.
    guess: Continuation | None = None  # Until a branch reaches it.
    wanted: bool = False
    place: int = -1  # In the buffer, once it is in a pass.
    computed: bool = False
    children: dict[tuple[int, int | None], "Node"] = field(default_factory=dict)
    # These two last until the next pass.
    logits: Floats | None = None
    states: Floats | None = None

    def way_back(self) -> Iterator["Node"]:
        """Itself and its ancestors, without the root."""
        node = self
        while node.parent:
            yield node
            node = node.parent


class Tree:
    """Its root is the prompt's last token. `taken` has the guesses that branches went on to reach."""

    def __init__(self, buffer: KvBuffer, root: Node) -> None:
        self._buffer, self.root = buffer, root
        self._placed: list[Node] = []
        self._waiting: list[Node] = []
        self._latest: list[Node] = []
        self._tips: dict[int, Node] = {}  # The furthest node of each text on a joint canvas.
        self.taken: list[Continuation] = []

    def __len__(self) -> int:
        """The places that it would take with the next pass, the prompt's among them."""
        return self.root.place + 1 + len(self._placed) + len(self._waiting)

    def reach(self, ask: Ask) -> Node:
        """The branch's last node. It either has its logits, or gets them from the next pass."""
        node = self.root
        for token in ask.branch:
            node = node.children.get((token, ask.start)) or self.add(node, token, ask.start)
            if node.guess:
                self.taken.append(node.guess)
                node.guess = None
        if node.logits is None and node.place >= 0 and node.parent:
            node = self.add(node.parent, node.token, ask.start)
        node.wanted = True
        if ask.start is not None and node.position >= self._tips.get(ask.start, node).position:
            self._tips[ask.start] = node
        return node

    def add(self, parent: Node, token: int, start: int | None, guess: Continuation | None = None) -> Node:
        position = parent.position + 1 + (start if start and parent is self.root else 0)
        node = parent.children[token, start] = Node(token, position, parent, start, guess, bool(guess))
        self._waiting.append(node)
        return node

    def places_to(self, node: Node) -> list[int]:
        return [*range(self.root.place + 1), *reversed([each.place for each in node.way_back()])]

    def next_pass(self) -> list[Node]:
        """Clear away the drafts that were not taken, and give the waiting nodes their places."""
        for node in self._latest:
            node.logits = node.states = None
        self._drop_guesses()
        first = len(self) - len(self._waiting)
        self._latest, self._waiting = sorted(self._waiting, key=lambda node: node.start or 0), []
        for place, node in enumerate(self._latest, first):
            node.place = place
        self._placed += self._latest
        return self._latest

    def settled(self) -> int:
        """Of a tree with one branch: how many of its tokens now follow the prompt in the buffer."""
        unfinished = [node for node in self._latest if not node.computed]
        self._placed[len(self._placed) - len(unfinished) :] = []
        self._latest = [node for node in self._latest if node.computed]
        self._drop_guesses()
        return len(self._placed)

    def _drop_guesses(self) -> None:
        if not (wrong := [node for node in self._latest if node.guess]):
            return
        for node in wrong:
            assert node.parent
            del node.parent.children[node.token, node.start]
        first = wrong[0].place
        moved = [node for node in self._latest if node.place > first and not node.guess]
        self._buffer.move([node.place for node in moved], first)
        for place, node in enumerate(moved, first):
            node.place = place
        self._placed[first - self.root.place - 1 :] = moved
        self._latest = []

    def seen_from(self, nodes: list[Node]) -> NDArray[np.bool_]:
        """For each of some neighbouring nodes: the prompt, the way to it and the joint texts before it."""
        seen = np.zeros((len(nodes), nodes[-1].place + 1), np.bool_)
        seen[:, : self.root.place + 1] = True
        for row, node in zip(seen, nodes, strict=True):
            earlier = (tip for start, tip in self._tips.items() if start < (node.start or 0))
            row[[each.place for end in (node, *earlier) for each in end.way_back()]] = True
        return seen
