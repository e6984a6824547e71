"""Email addresses, URLs and handles."""

import re

from halfbeat.speech.reading.rules import Match, Rule, table
from halfbeat.speech.reading.words import code, spelled

_SEPARATORS = table(".=dot, @=at, /=slash, -=dash, _=underscore, +=plus, :=colon, #=hash, ?=question mark")
_SPELLED_PARTS = re.compile("io|ai|uk|us|eu|ca|de|au|ie|edu|api|faq|id|ap|ar")
_HOST = r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}"
_DOMAIN = "(?:com|org|net|edu|gov|io|ai|dev|app|info|biz|shop|store|co|uk|us|eu|ca|de|au|nz|ie)"
_PATH = r"""[^\s<>"()]*[\w/]"""


def _internet_address(match: Match) -> str:
    address = re.sub(r"^(?:https?://|mailto:)", "", match[0]).removesuffix("/")
    address = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", address)
    return " ".join(map(_address_part, re.findall(r"[^\W_]+|\S", address)))


def _address_part(part: str) -> str:
    if not part.isalnum():
        return _SEPARATORS.get(part, part)
    if not part.isalpha():
        return code(part)
    part = part.lower()
    is_word = len(part) > 1 and not _SPELLED_PARTS.fullmatch(part) and re.search("[aeiouy]", part)
    return part if is_word else spelled(part)


RULES = (
    Rule(rf"(?<![\w.+-])(?:mailto:)?[\w.+-]++@{_HOST}[A-Za-z]{{2,24}}\b", _internet_address, cue="@"),
    Rule(rf"\b(?:https?://|www\.)(?=\w)(?:{_PATH})", _internet_address, cue=r"://|www\."),
    Rule(rf"(?<![\w.-]){_HOST}{_DOMAIN}\b(?:/{_PATH})?", _internet_address, cue=r"\.[a-z]{2}"),
    Rule(r"(?<![\w.])@[A-Za-z]\w*+", _internet_address, cue="@"),
    Rule(r"(?<![\w#])#(?=[A-Za-z][a-z]{2})", "hashtag ", cue="#"),
)
