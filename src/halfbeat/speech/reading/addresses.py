"""Email addresses, URLs, telephone numbers and street addresses."""

import re

from halfbeat.speech.reading.rules import Match, Rule, any_of, full_stop, table
from halfbeat.speech.reading.words import code, digits, label, spelled

_SEPARATORS = table(".=dot, @=at, /=slash, -=dash, _=underscore, +=plus, :=colon, #=hash, ?=question mark")
_SPELLED_PARTS = frozenset({"io", "ai", "uk", "us", "eu", "ca", "de", "au", "edu", "api", "faq", "id"})
_HOST = r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}"
_PATH = r"""[^\s<>"()]*[\w/]"""
_STREETS = table(
    "St=Street, Ave=Avenue, Rd=Road, Blvd=Boulevard, Dr=Drive, Ln=Lane, Ct=Court, Pl=Place, Sq=Square,"
    "Hwy=Highway, Pkwy=Parkway, Ter=Terrace, Cir=Circle"
)
_STREET = any_of([*_STREETS, *_STREETS.values(), "Way"])
_COMPASS = table("N=North, S=South, E=East, W=West, NE=Northeast, NW=Northwest, SE=Southeast, SW=Southwest")
_STATES = table(
    "AL=Alabama, AK=Alaska, AZ=Arizona, AR=Arkansas, CA=California, CO=Colorado, CT=Connecticut, DE=Delaware,"
    "DC=D C, FL=Florida, GA=Georgia, HI=Hawaii, ID=Idaho, IL=Illinois, IN=Indiana, IA=Iowa, KS=Kansas,"
    "KY=Kentucky, LA=Louisiana, ME=Maine, MD=Maryland, MA=Massachusetts, MI=Michigan, MN=Minnesota,"
    "MS=Mississippi, MO=Missouri, MT=Montana, NE=Nebraska, NV=Nevada, NH=New Hampshire, NJ=New Jersey,"
    "NM=New Mexico, NY=New York, NC=North Carolina, ND=North Dakota, OH=Ohio, OK=Oklahoma, OR=Oregon,"
    "PA=Pennsylvania, RI=Rhode Island, SC=South Carolina, SD=South Dakota, TN=Tennessee, TX=Texas, UT=Utah,"
    "VT=Vermont, VA=Virginia, WA=Washington, WV=West Virginia, WI=Wisconsin, WY=Wyoming"
)
# "Jane Doe, MD" and "Thanks, OK" name no state.
_STATES_NEEDING_ZIP = frozenset({"MD", "MA", "MS", "OK", "ID", "OR", "IN", "ME", "HI", "LA"})
_WORDS_BEFORE_TITLES = frozenset(
    {"The", "In", "At", "On", "To", "Of", "For", "From", "Near", "And", "But", "Is", "Was", "With", "When"}
    | {"Ask", "Call", "See", "Visit", "Meet", "Contact", "Dear", "Hello", "Hi", "Thanks", "Mount", "Then"}
)
_NAME_FOLLOWS = re.compile(r" [A-Z][a-z']")


def _internet_address(match: Match) -> str:
    address = re.sub(r"^(?:https?://|mailto:)", "", match[0]).removesuffix("/")
    return " ".join(map(_address_part, re.findall(r"[^\W_]+|.", address)))


def _address_part(part: str) -> str:
    if not part.isalnum():
        return _SEPARATORS.get(part, part)
    if not part.isalpha():
        return code(part)
    part = part.lower()
    is_word = len(part) > 1 and part not in _SPELLED_PARTS and re.search("[aeiouy]", part)
    return part if is_word else spelled(part)


def _telephone(match: Match) -> str:
    groups = re.findall(r"\d+", match[0])
    words = ", ".join("eight hundred" if group == "800" else digits(group) for group in groups)
    return f"plus {words}" if match[0].startswith("+") else words


def _local_telephone(match: Match) -> str:
    # Round numbers such as "500-1000" are a range, as is a lifetime such as "980-1037".
    is_range = match[0].endswith("0") and match[1].endswith("0")
    return match[0] if is_range or 0 < int(match[2]) - int(match[1]) < 200 else _telephone(match)


def _street_address(match: Match) -> str:
    parts = (
        label(match["house"]),
        _COMPASS.get(match["before"]),
        match["name"].strip(),
        _STREETS.get(match["street"], match["street"]),
        _COMPASS.get(match["after"]),
    )
    return " ".join(part for part in parts if part) + full_stop(match)


def _named_street(match: Match) -> str:
    """Read "Elm St." as a street, leaving "Visit St. Louis" and "Ask Dr. Lee" to the rule for titles."""
    name, street = match.groups()
    stop = full_stop(match)
    precedes_name = not stop and _NAME_FOLLOWS.match(match.string, match.end())
    if street in ("St", "Dr") and (name in _WORDS_BEFORE_TITLES or precedes_name):
        return match[0]
    return f"{name} {_STREETS[street]}{stop}"


def _state_and_zip(match: Match) -> str:
    state, zip_code = match.groups()
    if state == "ID" and not (match[0].startswith(",") and zip_code.startswith("83")):
        return match[0]  # "Order ID 12345" is not in Idaho.
    return ", ".join(["", _STATES[state], *map(digits, zip_code.split("-"))])


def _town_and_state(match: Match) -> str:
    town, state = match.groups()
    return match[0] if state in _STATES_NEEDING_ZIP else f"{town}, {_STATES.get(state, state)}"


RULES = (
    Rule(rf"(?<![\w.+-])(?:mailto:)?[\w.+-]++@{_HOST}[A-Za-z]{{2,24}}\b", _internet_address, cue="@"),
    Rule(rf"\b(?:https?://|www\.)(?=\w)(?:{_PATH})", _internet_address, cue=r"://|www\."),
    Rule(
        rf"(?<![\w.-]){_HOST}(?:com|org|net|edu|gov|io|ai|dev|app|info|co|uk|us|eu|ca|de|au)\b(?:/{_PATH})?",
        _internet_address,
        cue=r"\.[a-z]{2}",
    ),
    Rule(r"(?<![\w+])\+(?=(?:[ ().-]{0,2}\d){8})\d++(?:[ ().-]{1,2}\d{1,10}\b){0,5}", _telephone, cue=r"\+"),
    Rule(r"(?<![\w.-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}\b", _telephone, cue=r"\d{4}"),
    Rule(r"(?<![\w.-])0\d{2,4} \d{3,6}(?: \d{3,4})?\b", _telephone, cue=r"\d \d"),
    Rule(r"(?<![\w.$£€¥-])(\d{3})-(\d{4})\b(?!-)", _local_telephone, cue=r"\d-\d"),
    Rule(
        rf"(?<![\w.,:$-])(?P<house>\d{{1,5}}) (?:(?P<before>{any_of(_COMPASS)})\.? )?"
        rf"(?P<name>(?:(?![AP]M )[A-Z][A-Za-z']{{1,20}} |\d{{1,3}}(?:st|nd|rd|th) ){{1,3}}?)"
        rf"(?P<street>{_STREET})\b(?:\.? (?P<after>[NS][EW])\b)?(?:(?<![a-z]{{4}})\.)?",
        _street_address,
        cue=r"\d [A-Z\d]",
    ),
    Rule(rf"\b([A-Z][a-z]++|\d++(?:st|nd|rd|th)) ({any_of(_STREETS)})\b\.?", _named_street, cue=" [A-Z]"),
    Rule(rf"(?<=[a-z]),? ({any_of(_STATES)}) (\d{{5}}(?:-\d{{4}})?)\b", _state_and_zip, cue=r"\d{5}"),
    Rule(r"\b([A-Z][a-z]++), ([A-Z]{2})(?=[.,;!?)]|$| [a-z])", _town_and_state, cue=", [A-Z]{2}"),
)
