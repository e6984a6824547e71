"""Street addresses and roads."""

import re

from halfbeat.speech.reading.rules import DASH, NO_NOUN, Match, Rule, any_of, full_stop, table
from halfbeat.speech.reading.words import digits, label, spelled

_STREETS = table(
    "St=Street, Ave=Avenue, Av=Avenue, Rd=Road, Blvd=Boulevard, Dr=Drive, Ln=Lane, Ct=Court, Pl=Place,"
    "Sq=Square, Hwy=Highway, Pkwy=Parkway, Ter=Terrace, Terr=Terrace, Cir=Circle, Trl=Trail, Plz=Plaza,"
    "Expy=Expressway, Fwy=Freeway, Tpke=Turnpike, Cl=Close, Cres=Crescent, Gdns=Gardens, Gr=Grove,"
    "Pde=Parade, Pk=Park, Hts=Heights, Xing=Crossing"
)
_STREET = any_of([*_STREETS, *_STREETS.values(), "Way", "Loop", "Row", "Walk", "Mews", "Pike"])
_COMPASS = table("N=North, S=South, E=East, W=West, NE=Northeast, NW=Northwest, SE=Southeast, SW=Southwest")
_HEADINGS = _COMPASS | table("NB=northbound, SB=southbound, EB=eastbound, WB=westbound")
_ROADS = table("US=U S, SR=State Route, Hwy=Highway, Rt=Route, Rte=Route")
_POINT = r"(?:[NS]\.?[EW]|[NSEW])\b"
_NAME = r"(?:(?![AP]M )(?:St\. |Dr\. |Jr\. |[A-Z][A-Za-z']{0,20} )|\d{1,3}(?:st|nd|rd|th) )"
_HOUSE = rf"(?<![\w.,:$£€#-])(?P<house>\d{{1,5}}[A-Z]?(?:{DASH}\d{{1,5}})?)"
_STATES = table(
    "AL=Alabama, AK=Alaska, AZ=Arizona, AR=Arkansas, CA=California, CO=Colorado, CT=Connecticut, DE=Delaware,"
    "DC=D C, FL=Florida, GA=Georgia, HI=Hawaii, ID=Idaho, IL=Illinois, IN=Indiana, IA=Iowa, KS=Kansas,"
    "KY=Kentucky, LA=Louisiana, ME=Maine, MD=Maryland, MA=Massachusetts, MI=Michigan, MN=Minnesota,"
    "MS=Mississippi, MO=Missouri, MT=Montana, NE=Nebraska, NV=Nevada, NH=New Hampshire, NJ=New Jersey,"
    "NM=New Mexico, NY=New York, NC=North Carolina, ND=North Dakota, OH=Ohio, OK=Oklahoma, OR=Oregon,"
    "PA=Pennsylvania, RI=Rhode Island, SC=South Carolina, SD=South Dakota, TN=Tennessee, TX=Texas, UT=Utah,"
    "VT=Vermont, VA=Virginia, WA=Washington, WV=West Virginia, WI=Wisconsin, WY=Wyoming,"
    "PR=Puerto Rico"
)
_PROVINCES = table(
    "AB=Alberta, BC=British Columbia, MB=Manitoba, NB=New Brunswick, NL=Newfoundland, NS=Nova Scotia,"
    "ON=Ontario, PE=Prince Edward Island, QC=Quebec, SK=Saskatchewan"
)
_AUSTRALIAN_STATES = table(
    "NSW=New South Wales, VIC=Victoria, QLD=Queensland, SA=South Australia, WA=Western Australia,"
    "TAS=Tasmania, NT=Northern Territory"
)
_REGIONS = _STATES | _PROVINCES
# "Jane Doe, MD" and "Thanks, OK" name no state.
_ALSO_WORDS = re.compile("MD|MA|MS|OK|ID|OR|IN|ME|HI|LA|PR|ON|PE|NB|MB")
_WORDS_BEFORE_TITLES = frozenset(
    {"The", "In", "At", "On", "To", "Of", "For", "From", "Near", "And", "But", "Is", "Was", "With", "When"}
    | {"Ask", "Call", "See", "Visit", "Meet", "Contact", "Dear", "Hello", "Hi", "Thanks", "Mount", "Then"}
)
_NAME_FOLLOWS = re.compile(r" [A-Z][a-z']")


def _point(written: str | None) -> str:
    return _COMPASS.get((written or "").replace(".", ""), "")


def _house(written: str) -> str:
    houses = re.findall(r"(\d+)([A-Z]?)", written)
    return " to ".join(f"{label(number)} {spelled(letter)}".strip() for number, letter in houses)


def _street_address(match: Match) -> str:
    street = match["street"].title()
    parts = (
        _house(match["house"]),
        _point(match["before"]),
        match["name"].strip().title() if match["street"].isupper() else match["name"].strip(),
        _STREETS.get(street, street),
        _point(match["after"]),
    )
    is_whole = street not in _STREETS and not match["after"]
    return " ".join(filter(None, parts)) + ("." if is_whole and match[0][-1] == "." else full_stop(match))


def _named_street(match: Match) -> str:
    """Read "Elm St." as a street, leaving "Visit St. Louis" and "Ask Dr. Lee" to the rule for titles."""
    name, street, stop = match["name"], match["street"], full_stop(match)
    is_bare = not (stop or match["before"] or match["after"])
    precedes_name = is_bare and _NAME_FOLLOWS.match(match.string, match.end())
    if street in ("St", "Dr") and (name in _WORDS_BEFORE_TITLES or precedes_name):
        return match[0]
    parts = (_point(match["before"]), name, _STREETS.get(street, street), _point(match["after"]))
    return " ".join(filter(None, parts)) + stop


def _road(match: Match) -> str:
    kind, number, heading = match.groups()
    return f"{_ROADS.get(kind, kind)} {label(number)} {_HEADINGS.get(heading, '')}".rstrip()


def _state_and_zip(match: Match) -> str:
    state, zip_code = match.groups()
    if state == "ID" and not (match[0].startswith(",") and zip_code.startswith("83")):
        return match[0]  # "Order ID 12345" is not in Idaho.
    return ", ".join(["", _STATES[state], *map(digits, zip_code.split("-"))])


def _town_and_state(match: Match) -> str:
    place, town, comma, state = match.groups()
    is_state = (place and comma) if _ALSO_WORDS.fullmatch(state) else (place or comma)
    return f"{place or ''}{town}, {_REGIONS[state]}" if is_state else match[0]


# These come before the rules for codes, which take the postcode.
REGION_RULES = (
    Rule(rf"(?<=[a-z]),? ({any_of(_STATES)}),? (\d{{5}}(?:-\d{{4}})?)\b", _state_and_zip, cue=r"\d{5}"),
    Rule(
        rf"(?<=[a-z]),? ({any_of(_PROVINCES)}),?(?= [A-Z]\d[A-Z] ?\d)",
        lambda match: f", {_PROVINCES[match[1]]},",
        cue=r"[A-Z]\d[A-Z]",
    ),
    Rule(
        rf"(?<=[a-z]),? ({any_of(_AUSTRALIAN_STATES)}) (\d{{4}})\b",
        lambda match: f", {_AUSTRALIAN_STATES[match[1]]}, {digits(match[2])}",
        cue=r"[A-Z] \d{4}",
    ),
)

RULES = (
    Rule(
        r"\b(I(?=-)|US(?=-| \d{1,3}\b(?![.,]\d))|SR|Rte?|Route|Hwy|Highway|Interstate)(?:-|\.? )(\d{1,3})"
        rf"(?: ?({any_of(_HEADINGS)}))?\b",
        _road,
        cue=r"[ -]\d",
    ),
    Rule(
        rf"{_HOUSE} (?:(?P<before>{_POINT})\.? (?!{_STREET}\b(?!\. [A-Z])))?(?P<name>{_NAME}{{1,5}}?)"
        rf"(?P<street>{_STREET}|ST|AVE|RD|BLVD|DR|LN)\b(?:\.? (?P<after>{_POINT})(?!['-]))?\.?",
        _street_address,
        cue=r"\d[A-Z]? [A-Z\d]",
    ),
    Rule(
        rf"(?:(?<=\bat )|(?<=\bto )|(?<=behind )|(?<=\bis )|^)(?=\d\d){_HOUSE} (?P<before>{_POINT})\.?"
        r"(?= [A-Z][a-z])",
        lambda match: f"{_house(match['house'])} {_point(match['before'])}",
        cue=r"\d [NSEW]",
    ),
    Rule(r"(?<=\bat )\d{3,4}(?= [A-Z][a-z])", lambda match: label(match[0]), cue=r"at \d"),
    Rule(
        rf"(?:(?<![\w.'])(?P<before>{_POINT})\.? )?\b(?P<name>[A-Z][a-z']++|\d++(?:st|nd|rd|th)) "
        rf"(?:(?P<street>{any_of(_STREETS)}|Street|Avenue|Road)\b)(?:\.? (?P<after>[NS][EW])\b)?"
        r"(?:(?<!Street)(?<!Avenue)(?<!Road)\.)?",
        _named_street,
        cue=" [A-Z]",
    ),
    Rule(
        rf"\b((?:in|from|near) (?:[A-Z][a-z.]++ )?)?([A-Z][a-z]++)(,?) ({any_of(_REGIONS)})"
        r"(?=[.,;!?)]|$| [a-z])",
        _town_and_state,
        cue=" [A-Z]{2}",
    ),
    # A ZIP code after its town.
    Rule(
        rf"(?<=[a-z,] )([A-Z][a-z]++,? )(?!\d\d000)(\d{{5}}){NO_NOUN}",
        lambda match: match[1] + digits(match[2]),
        cue=r"\d{5}",
    ),
)
