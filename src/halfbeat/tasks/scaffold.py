"""From a prompt that asks for steps to a skeleton that asks for each step's result. No model is used."""

import re
from dataclasses import dataclass

from halfbeat.errors import InputError, SkeletonError
from halfbeat.skeleton.hints import slot_from_hint
from halfbeat.values.text import split_sentences

MOST_CHARACTERS = 20_000
MOST_LABEL_WORDS = 3

_THINKING = re.compile(
    r"(?i)\b(?:(?:let'?s |let us |please )?(?:think|reason|work|go|proceed|solve (?:this|it))"
    r"(?: (?:about|through))?(?: (?:this|it))?(?: (?:through|out))?(?: carefully)?,? )?"
    r"(?:in a step[- ]by[- ]step (?:way|manner|fashion)(?: to be sure[^.]*)?|step[- ]by[- ]step"
    r"|one step at a time)"
    r"|\bthink (?:carefully|aloud|out loud|it through|before \w+ ?\w*)"
    r"|\b(?:show|explain) your (?:work(?:ing)?|reasoning|steps|thinking)(?: before [^.]*)?"
    r"|\bchain[- ]of[- ]thought"
    r"|\b(?:follow(?:ing)?|in) these steps|\btake a deep breath"
)
_ORDERING = (
    r"first(?:ly| of all)?|second(?:ly)?|third(?:ly)?|next|then|after (?:that|this)|afterwards|finally|lastly"
    r"|(?:start|begin|finish|end) by|once (?:that is|you have|you're|you are) done(?: that)?"
)
_OPENS_STEP = re.compile(
    rf"(?i)(?:step \d+\s*[:.)–—-]|\(?\d{{1,2}}[.)](?= )|(?:and )?(?:{_ORDERING})\b,?)\s*"
)
_NEXT_STEP = re.compile(r"(?i)(?:[,;] (?:and )?| and )(?=(?:then|next|after that|finally|lastly)\b)")
_WRITING = r"writ|draft|compos|summari[sz]|explain|suggest|recommend|propos|describ|rewrit|translat|generat"
_FINDING = (
    r"identify|find|extract|determin|decid|check|verify|confirm|list|classify|categori[sz]|rat|not|stat|giv"
    r"|provid|pick|choos|select|assess|evaluat|analy[sz]|calculat|comput|count|figur|work|consider|think|say"
    r"|tell|look|pull|nam|judg|estimat|report|output|return|mak"
)
_COMMAND = re.compile(
    rf"(?i)(?:(?:please|you should|you must|you need to|also|carefully|briefly) )*"
    rf"(?:(?P<writing>{_WRITING})|(?P<finding>{_FINDING}))(?:e|ing)?\b"
    r"(?: (?:out|about|down|at|for|me|up|sure)\b)?\s*"
)
_FILLER = re.compile(
    r"(?i)an?|the|any|all|each|every|its?|their|your|our|this|that|these|they|we|you|what|which|who|how|whether|if"
    r"|is|are|was|were|be|been|do|does|did|has|have|should|short|brief|main|key|one|two|three|\d.*|sentences?"
)
# Reading, and rules to keep to.
_NO_RESULT = re.compile(
    r"(?i)(?:carefully |please )?"
    r"(?:(?:read|review|look (?:at|over)|understand|analy[sz]e (?:the following|this))(?:ing)?"
    r"|note(?= that|:)|make sure|remember|do not|don't|never|always|if(?= [^,]+,))\b"
)
_FORMAT = re.compile(
    r"(?i)(?:output|return|respond|reply|answer|format|give|provide)"
    r"(?: (?:format|only|it|the|your|a|answer|results?|output|response|as|in|with|valid))*:? "
    r"(?:json|yaml|xml)(?: (?:format|object|only))*"
)
_COPIES_SEVERAL = re.compile(
    r"(?i)(?P<verb>extract|identify|find|pull out) (?!all |every |each |if |whether )"
    r"(?P<things>[\w'’, -]+ and [\w'’ -]+)"
)
_SLOT_LINE = re.compile(r"(?P<label>[A-Z][\w ]{0,60}): (?P<slot>[$€£]?\[(?P<hint>[^][]+)\])")
_NOUNS = {"summari": "summary", "translat": "translation", "rewrit": "rewrite", "explain": "explanation"}


@dataclass(frozen=True)
class Finding:
    line: int
    phrase: str
    advice: str


@dataclass(frozen=True)
class Scaffold:
    findings: list[Finding]
    skeleton: str


def scaffold(prompt: str) -> Scaffold:
    if len(prompt) > MOST_CHARACTERS:
        raise InputError(
            f"The prompt is over {MOST_CHARACTERS:,} characters long. Give its instructions alone."
        )
    if not prompt.strip():
        raise InputError("The prompt is empty. Give the text that you would send to a chat model.")
    proposal = _Proposal()
    for number, line in enumerate(prompt.splitlines(), 1):
        proposal.read(number, line.strip())
    instructions = re.sub(r"[][]", r"\\\g<0>", "\n".join(proposal.kept))
    slots = proposal.slots or {"ANSWER": "[write: the answer]"}
    lines = "\n".join(f"{label}: {slot}" for label, slot in slots.items())
    return Scaffold(proposal.findings, "\n\n".join(filter(None, [instructions, lines])) + "\n")


class _Proposal:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.kept: list[str] = []  # Lines of instructions.
        self.slots: dict[str, str] = {}  # What follows each label.

    def read(self, number: int, line: str) -> None:
        if (slot := _SLOT_LINE.fullmatch(line)) and _is_legal(slot["label"], slot["hint"]):
            self._add(slot["label"], slot["slot"])
            return
        sentences = split_sentences(line.replace("**", "").lstrip("-*•# "))
        clauses = [clause for sentence in sentences for clause in _NEXT_STEP.split(sentence)]
        if rest := " ".join(filter(None, (self._instruction_in(number, clause) for clause in clauses))):
            self.kept.append(rest)

    def _instruction_in(self, number: int, clause: str) -> str:
        """What stays of a clause as an instruction, once its steps have become slots."""
        for found in _THINKING.finditer(clause):
            self.findings.append(Finding(number, found[0], "Dropped: the slots form together, not in turn."))
        clause, thinks = _THINKING.subn("", clause)
        if thinks:
            clause = re.sub(r"(?i)^\W*(?:and|to)\b|(?: and)?[ ,]*(?=[.:]?$)", "", clause).strip()
        opening = _opening(clause)
        step = clause[len(opening) :].strip(" ,.:;")
        if _FORMAT.fullmatch(step):
            self.findings.append(Finding(number, step, "Dropped: the skeleton is the format."))
            return ""
        if step and (opening or _COMMAND.match(step)) and not _NO_RESULT.match(step):
            labels = [self._add(label, f"[{hint}]") for label, hint in map(_slot_for, _each_thing(step))]
            if opening:
                advice = f"Became the slot{'s' * (len(labels) > 1)} {', '.join(labels)}."
                self.findings.append(Finding(number, opening.strip(" ,"), advice))
            return ""
        if len(step.split()) <= (2 if thinks else 0):
            return ""
        return f"{step[0].upper()}{step[1:]}." if opening or thinks else clause

    def _add(self, label: str, slot: str) -> str:
        label = f"{label} {len(self.slots) + 1}" if label in self.slots else label
        self.slots[label] = slot
        return label


def _opening(clause: str) -> str:
    """The words that mark a clause as a step. "First impressions" and "Next week" have none."""
    if not (found := _OPENS_STEP.match(clause)):
        return ""
    rest = clause[found.end() :]
    may_describe = found[0].strip().lower() in ("first", "second", "third", "next")
    return "" if may_describe and not (_COMMAND.match(rest) or _NO_RESULT.match(rest)) else found[0]


def _each_thing(step: str) -> list[str]:
    """A step that copies out "the name and the date" is one step for each."""
    if not (found := _COPIES_SEVERAL.fullmatch(step)):
        return [step]
    things = re.split(r",? and |, ", found["things"])
    is_plain = all(0 < len(thing.split()) <= MOST_LABEL_WORDS + 1 for thing in things)
    return [f"{found['verb']} {thing}" for thing in things] if is_plain else [step]


def _slot_for(step: str) -> tuple[str, str]:
    """A step's label and hint."""
    step = step.replace("[", "(").replace("]", ")").replace("|", " or ")
    command = _COMMAND.match(step)
    verb = (command["writing"] or command["finding"]).lower() if command else ""
    wanted = step[command.end() :] if command else step
    subject, *rest = re.split(r"(?i)\s*(?:\(|:| as (?:either )?| into )", wanted, maxsplit=1)
    options = "".join(rest)
    noun = next((noun for stem, noun in _NOUNS.items() if verb.startswith(stem)), "")
    head = re.split(
        r"(?i),| (?:to|for|in|from|on|with|that|based|and|or|by|so|we|you|they|between) ", subject
    )[0]
    words = [word for word in re.findall(r"\w[\w'’-]*", head) if not _FILLER.fullmatch(word)]
    label = (noun or " ".join(words[:MOST_LABEL_WORDS]).removesuffix(" of") or verb or "result").upper()
    asks = re.match(r"(?i)(?:whether|if|that) (.*)", wanted)
    if command and command["writing"]:
        hint = f"write: {wanted if verb == 'writ' else step[0].lower() + step[1:]}"
    elif re.search(r"\bor\b|/|,.*,", options) and not re.search(r"(?i)\b(e\.g|etc|such as|and)\b", options):
        hint = f"one of: {options.strip(' )')}"
    elif asks and " or " not in asks[1].replace(" or not", ""):
        hint = f"whether {asks[1]}"
    elif choice := re.search(r"(?i)\b(?:is|are) ([\w-]+(?:, [\w-]+)*,? or [\w-]+)$", wanted):
        hint = f"one of: {choice[1]}"
        label = " ".join(word for word in words if word not in choice[1])[:30].upper() or label
    elif verb in ("rat", "count"):
        hint = f"{'rating of' if verb == 'rat' else 'number of'} {wanted.removeprefix('the ')}"
    elif verb == "list" or re.match(r"(?i)(?:all|every|each)\b", wanted):
        hint = f"list of {wanted}"
    else:
        hint = wanted or step
    return label, hint if _is_legal(label, hint) else "text"


def _is_legal(label: str, hint: str) -> bool:
    try:
        slot_from_hint(label, hint)
    except SkeletonError:
        return False
    return True
