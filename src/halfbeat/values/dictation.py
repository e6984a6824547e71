"""Codes, names, phone numbers and email addresses as people dictate them, written as they would type them."""

import re

from rapidfuzz import fuzz

from halfbeat.values.number_words import CARDINALS, whole_number

PHONE_DIGITS = range(7, 16)  # From a local number to the most that E.164 allows.
LEAST_LIKENESS = 50  # Of a word to its spelling, in percent.
LEAST_DICTATED = 85  # A phone number may have gained its country's code.
_DIGITS = {word: str(value) for word, value in CARDINALS.items()} | {"oh": "0", "nought": "0"}
_TIMES = {"double": 2, "triple": 3, "treble": 3}
_ZEROS = {"hundred": "00", "thousand": "000"}
_NATO = """alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike
    november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu"""
_ALPHABET = set(_NATO.split())
_MARKS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}
_BY_EXAMPLE = re.compile(r"(?i)\b([a-z]),? (?:as in|for|like) \1[a-z]+")
_SPELLED = re.compile(
    r"(?i)(?<![\w'’.])(?:(?:double[ -])?[a-z](?:[.,] |[ .-])){2,}(?:double[ -])?[a-z](?![\w'’])"
)
# What recognition writes for a letter's name.
_LETTER_NAMES = {
    "double u": "w",
    "double you": "w",
    "oh": "o",
    "why": "y",
    "are": "r",
    "see": "c",
    "you": "u",
}
_LETTER_NAMES |= {
    "be": "b",
    "el": "l",
    "jay": "j",
    "kay": "k",
    "tea": "t",
    "eye": "i",
    "zed": "z",
    "zee": "z",
}
_LETTER = rf"(?:{'|'.join(_LETTER_NAMES)}|(?-i:[A-Z]{{2}})|[a-z])"
_ROUGHLY_SPELLED = re.compile(rf"(?i)(?<![\w'’.])[a-z](?:(?:[.,?] |[ .-]){_LETTER}(?![\w'’])){{3,}}")
_MARK = f" (?:{'|'.join(_MARKS)}) "
_EMAIL = re.compile(
    rf"(?i)(?<![\w.+-])(\w[\w.+-]*(?:{_MARK}\w[\w.+-]*){{0,5}}(?: \d+)?)(?: at | ?@ ?)"
    rf"((?:[\w-]+(?:{_MARK}|\.)){{1,5}}[a-z]{{2,}})\b"
)


def read_code(text: str) -> str | None:
    """`K for kilo, zero double one` gives `K011`. None if there is a word that spells nothing."""
    text = _BY_EXAMPLE.sub(r"\1", re.sub(r"(?i)\bx-ray\b", "x", text))
    words, code = re.findall(r"[^\W_]+|\+", text), ""
    if {*map(str.lower, words)} & {"underscore", "dot"}:  # Its words are part of it, as in "user_1".
        return read_email(text)
    if {*map(str.lower, words)} & _ZEROS.keys() and (number := whole_number([*map(str.lower, words)])):
        return str(number)
    for before, word in zip(["", *map(str.lower, words)], words, strict=False):
        lower = word.lower()
        if lower in _TIMES:
            continue
        if lower in _DIGITS:
            is_unit = CARDINALS.get(before, 0) >= 20 and 0 < CARDINALS.get(lower, 0) < 10  # "Forty two."
            is_unit = is_unit and not re.search(rf"(?i){before}, {lower}", text)
            code, part = code[: -1 if is_unit else None], _DIGITS[lower]
        elif len(word) == 1 or word.isupper() or not word.isalpha() or lower in _ALPHABET:
            part = word[0] if lower in _ALPHABET else word
        elif not (part := (_MARKS | _ZEROS).get(lower, "")):
            return read_email(text) if {*map(str.lower, words)} & {"dash", "hyphen"} else None
        code += part[0] * (_TIMES.get(before, 1) - 1) + part
    return code.upper() or None


def read_phone(text: str) -> str | None:
    """One that is written as phone numbers are keeps its form."""
    code = read_code(re.sub(r"(?i)\bo\b", "0", re.sub(r"(?i)^oh, (?=\d\d)", "", text))) or ""
    if not re.fullmatch(r"\+?\d+", code) or len(code.lstrip("+")) not in PHONE_DIGITS:
        return None
    return text if re.fullmatch(r"[\d+() -]*\d\d[\d() -]*", text) else code


def read_name(text: str, before: str = "") -> str:
    """A spelling replaces the word that it is most like, here or in the name that was heard `before`."""
    first = _SPELLED.split(text := _in_letters(text))[0]
    spelled = spelled_words(text)
    # After the name come only words such as "spelled" and "that's".
    words = [word.strip(",") for word in re.split(r"(?i)[,.] |\bspel\w+|\bthat'?s\b", first)[0].split()]
    if not spelled or re.fullmatch(r"(?:[A-Z]\. )+\w\w+", text):  # Those are initials.
        return _capitalised(text.split())
    while len(words) > 1 and words[0][0].isupper() and words[-1].islower():  # Or "you write it".
        words.pop()
    if len(spelled) > 1 and not (len(words) > len(spelled) and {*spelled} <= {*map(str.title, words)}):
        return " ".join(_without_stray_letter(word, words) for word in spelled)  # They spelled it all.
    old = before.split()
    words = old if len(words) < len(old) and _nearest(spelled[0], old) is not None else words
    for word in spelled:
        words = _respelled(words, _without_stray_letter(word, words))
    return _capitalised(words)


def spelled_words(text: str) -> list[str]:
    return [(read_code(run) or "").capitalize() for run in _SPELLED.findall(_in_letters(text))]


def is_spelling_of(spelled: str, text: str) -> bool:
    return _nearest(spelled, text.split()) is not None


def _in_letters(text: str) -> str:
    """`K, oh, double U, A, L` gives `K o w A L`. Such a word is a letter only among several plain ones."""

    def letters(run: re.Match[str]) -> str:
        parts = re.findall(rf"(?i)\b{_LETTER}\b", run[0])
        if sum(len(part) == 1 for part in parts) < 3:
            return run[0]
        last = max(at for at, part in enumerate(parts) if len(part) == 1 or part.isupper())
        if all(len(part) == 1 for part in parts[:last]) and len(parts[last]) == 1:
            return run[0]
        spelled = "".join(_LETTER_NAMES.get(part.lower(), part) for part in parts[: last + 1])
        return " ".join([*spelled, *parts[last + 1 :]])

    return _ROUGHLY_SPELLED.sub(letters, _BY_EXAMPLE.sub(r"\1", text))


def _without_stray_letter(spelled: str, words: list[str]) -> str:
    """`It's a K, E, A` is heard with one letter too many."""
    initials, rest = {word[0].upper() for word in words}, spelled[1:].capitalize()
    is_stray = rest[0] in initials and spelled[0] not in initials and _nearest(rest, words) is not None
    return rest if is_stray else spelled


def _respelled(words: list[str], spelled: str) -> list[str]:
    letters, whole = spelled.lower(), "".join(words).lower()
    if len(words) > 1 and letters.startswith(words[0].lower()) and letters.endswith(words[-1].lower()):
        return words  # Both names in one run.
    if (at := _nearest(spelled, words)) is None:
        # Two words were a whole name already, and it is the surname that people spell.
        return [*(words[:-1] if len(words) > 1 else words), spelled]
    if fuzz.ratio(letters, whole) > fuzz.ratio(letters, words[at].lower()):
        return [spelled]
    return [*words[:at], spelled, *words[at + 1 :]]


def _nearest(spelled: str, words: list[str]) -> int | None:
    """A name may sound unlike its spelling, as Niamh does, but it starts the same."""
    scores = [
        fuzz.ratio(spelled.lower(), word.lower()) + 30 * (word[0].upper() == spelled[0]) for word in words
    ]
    return scores.index(max(scores)) if max(scores, default=0) >= LEAST_LIKENESS else None


def _capitalised(words: list[str]) -> str:
    """`van` keeps its small letter in a name that was written with care."""
    is_careless = bool(words) and words[0].islower()
    return " ".join(word.title() if is_careless and word.islower() else word for word in words)


def read_email(text: str) -> str:
    """Of words that are all one address."""
    text = _SPELLED.sub(lambda run: read_code(run[0]) or "", _BY_EXAMPLE.sub(r"\1", text)).lower()
    marks = _MARKS | ({} if "@" in text else {"at": "@"})
    digits = rf"(?:(?<!\S)(?:{'|'.join([*_DIGITS, *_TIMES])})(?:,? |$))+"
    text = re.sub(digits, lambda run: f"{read_code(run[0]) or run[0]} ", text)
    return "".join(marks.get(word, word) for word in re.split("[, ]", text))


def was_dictated(value: str, text: str) -> bool:
    """Whether the text has the value, or nearly, however it is spaced or spelled out."""
    wanted, said = (re.sub(r"[\W_]|at|dot", "", read_email(each)) for each in (value, text))
    return len(wanted) <= len(said) and fuzz.partial_ratio(wanted, said) >= LEAST_DICTATED


def with_written_emails(text: str) -> str:
    def joined(words: str) -> str:
        return "".join(_MARKS.get(word, word) for word in words.lower().split())

    # In "me at jo@example.org" and "me at jo.lee at example.org", the first "at" is only a word.
    def written(found: re.Match[str]) -> str:
        return f"{joined(found[1])}@{joined(found[2])}"

    return re.sub(rf"{_EMAIL.pattern}(?![\w.+-]*(?:{_MARK}\w+)*(?:@| at \S+(?:\.| dot )\w))", written, text)
