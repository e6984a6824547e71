"""Titles, shortened words, initials and initialisms."""

import re

from halfbeat.speech.reading.rules import Match, Rule, any_of, full_stop, table
from halfbeat.speech.reading.words import LETTER_A, digits, spelled

_TITLES = table("Mr=Mister, Mrs=Missus, Ms=Miz, Dr=Doctor, Prof=Professor, St=Saint, Mt=Mount, Sgt=Sergeant")
# Without their dot these are words or names.
_DOTTED_TITLES = table(
    "Gen=General, Col=Colonel, Lt=Lieutenant, Capt=Captain, Maj=Major, Adm=Admiral, Gov=Governor,"
    "Sen=Senator, Rep=Representative, Pres=President, Rev=Reverend, Hon=Honorable, Fr=Father, Ft=Fort"
)
_CONNECTIVES = table(
    "e.g=for example, E.g=For example, i.e=that is, I.e=That is, vs=versus, Vs=versus, cf=compare,"
    "approx=approximately, Approx=Approximately, a.k.a=also known as, aka=also known as, incl=including,"
    "w/o=without, excl=excluding, c/o=care of, C/O=care of, w/c=week commencing, thru=through,"
    "Attn=Attention, ATTN=Attention, attn=attention"
)
_SHORTENED = table(
    "etc=et cetera, et al=and others, Jr=Junior, Sr=Senior, Inc=Incorporated, Ltd=Limited, Corp=Corporation,"
    "Bros=Brothers, Dept=Department, dept=department, Univ=University, Ave=Avenue, Blvd=Boulevard,"
    "Hwy=Highway, Ph.D=P H D, PhD=P H D, appt=appointment, misc=miscellaneous, avg=average,"
    "N/A=not applicable, n/a=not applicable, a.m=AM, p.m=PM, Bldg=Building, bldg=building, Ctr=Center,"
    "Jct=Junction, Flr=floor, Acct=Account, acct=account, Ind. Est=Industrial Estate, Appt=Appointment,"
    "appts=appointments, qty=quantity, Qty=Quantity, Mgr=Manager, mgr=manager, Asst=Assistant"
)
_BEFORE_NUMBERS = table(
    "no=number, nos=numbers, vol=volume, ch=chapter, fig=figure, p=page, pp=pages, apt=apartment, ste=suite,"
    "rm=room, ext=extension, tel=telephone, est=established, fl=floor, ref=reference"
)
_LENGTHS = table("hr=hours, min=minutes, wk=weeks, yr=years")
_NOT_IN_CODE = "".join(rf"(?<!\b{word} )" for word in ("[A-Z]", LETTER_A, *digits("0123456789").split()))
# Short capitals are spelled unless listed here. espeak already spells "AM" and "PM".
_SHORT_WORDS = re.compile(
    "AM|PM|AN|AS|AT|BE|BY|DO|GO|HE|IF|IN|IS|ME|MY|NO|OF|ON|OR|SO|TO|UP|WE|ALL|AND|ANY|ARE|BIG|BUT|CAN|DAY|END"
    "|FOR|GET|HAS|HOT|HOW|NEW|NOT|NOW|OFF|OLD|ONE|OUR|OUT|RED|SEE|THE|TOO|TWO|USE|WAS|WHY|YES|YOU"
    "|PIN|RAM|ROM|SIM|ZIP|GIF|LAN|FOX|SKY"
)
# Long capitals are words unless listed here or short of vowels.
_LONG_INITIALISMS = re.compile("UCLA|USDA|USSR|NCAA|NAACP|YMCA|ASAP|IPCC|OECD|ESPN|HDMI|ACLU|ADHD|IUCN|CEST")


def _capitals(match: Match) -> str:
    letters, plural = match.groups()
    if len(letters) <= 3:
        is_word = bool(_SHORT_WORDS.fullmatch(letters))
    else:
        is_word = bool(re.search("[AEIOUY]", letters)) and not _LONG_INITIALISMS.fullmatch(letters)
    return match[0] if is_word else spelled(letters) + ("'s" if plural else "")


def _letter_range(match: Match) -> str:
    first, last = match.groups()
    is_range = (first < last and len(first + last) == 2) or re.fullmatch(
        "X?S-(?:M|X*L)|M-X*L", f"{first}-{last}"
    )
    return f"{spelled(first)} to {spelled(last)}" if is_range else match[0]


def _before_number(match: Match) -> str:
    words = _BEFORE_NUMBERS[match[1].lower()]
    return (words.capitalize() if match[1].istitle() else words) + " "


def _spelled_with_dots(match: Match) -> str:
    return spelled(match[0]) + full_stop(match)


WORD_RULES = (
    Rule(rf"\b({any_of(_TITLES)})\b\.?(?= [A-Z])", lambda match: _TITLES[match[1]], cue=" [A-Z]"),
    Rule(r"\b(Mrs?|Dr|Prof)\b\.?", lambda match: _TITLES[match[1]] + full_stop(match), cue="[MDP]r"),
    Rule(rf"\b({any_of(_DOTTED_TITLES)})\.(?= [A-Z])", lambda match: _DOTTED_TITLES[match[1]], cue=r"\. "),
    Rule(rf"\b({any_of(_CONNECTIVES)})\b\.?", lambda match: _CONNECTIVES[match[1]]),
    Rule(r"\betc\.(?= [A-Z])", "et cetera.", cue="etc"),
    Rule(rf"\b({any_of(_SHORTENED)})\b\.?", lambda match: _SHORTENED[match[1]] + full_stop(match)),
    Rule(r"(?<= )Co\.", lambda match: "Company" + full_stop(match), cue=r"Co\."),
    Rule(r"(?<=[a-z] )v\.(?= [A-Z])", "versus", cue=r"v\."),
    Rule(r"\bw/(?= )", "with", cue="/"),
    Rule(r"\b(inc|ex|exc)\b\.?(?= (?:VAT|GST|tax))", lambda m: f"{m[1][:2]}cluding", cue="VAT|GST|tax"),
    Rule(r"(?<![\w/-])(?<!\d )([Mm]in|[Mm]ax)\.(?= [a-z\d$£€])", r"\1imum", cue=r"[nx]\."),
    Rule(r"\b([Ee]xp)\.(?= [A-Z][a-z]++ [a-z\d]| \d)", r"\1ires", cue=r"xp\."),
    Rule(r"(?<=[a-z] )no\.(?= is\b)", "number", cue=r"no\."),
    Rule(r"(?<=\d(?:st|nd|rd|th) )[Ff]l\b\.?", lambda match: "floor" + full_stop(match), cue="[Ff]l"),
    Rule(r"(?<=[a-z] )(hr|min|wk|yr)s\b", lambda match: _LENGTHS[match[1]], cue=r"[rnk]s\b"),
    Rule(r"\b(Tel|Ph)\b\.?(?=:)", lambda match: "Telephone" if match[1] == "Tel" else "Phone", cue=":"),
    Rule(
        rf"(?<![\w.'°])((?i:{any_of(_BEFORE_NUMBERS)}))\. ?(?=\d)(?<!is no\. )", _before_number, cue=r"\. ?\d"
    ),
    Rule(r"\b(Apt|Ste|Rm|[Ee]xt) (?=#?\d)", _before_number, cue=r"\d"),
    Rule(
        rf"(?<![\w'°])(?<!\d )(?<!War )(?<![Pp]lan )(?<!itamin )(?<!ption ){_NOT_IN_CODE}([A-Z])\.(?= [A-Z])",
        _spelled_with_dots,
        cue=r"\. ",
    ),
    Rule(r"(?<![\w.])[A-Z](?:\.[A-Z]\b)++\.?", _spelled_with_dots, cue=r"\.[A-Z]"),
)

# These run after the rules that need "GB", "USD" and "VIII" intact.
CAPITAL_RULES = (
    Rule(r"(?<![\w-])(X?[A-Z])[-–](X{0,3}[A-Z])(?![\w-])", _letter_range, cue="[A-Z][-–][A-Z]"),
    Rule(r"\b[A-Z]{2}(?=&[A-Z]\b)", lambda match: spelled(match[0]), cue="&"),
    Rule(r"\b([A-Z]{2,}+)(?:('?s)\b|\b(?!'[A-Z]))", _capitals, cue="[A-Z]{2}"),
    # Mid-sentence, a capital "A" that opens no title is the letter.
    Rule(r"(?<=[a-z] )A\b(?! [A-Z][a-z])|(?<=&)A\b|\bA(?=[&+]|, B\b| (?:and|or) [A-Z]\b)", LETTER_A, cue="A"),
)
