"""Money, percentages and measurements."""

import re

from halfbeat.speech.reading.rules import (
    DASH,
    NO_NOUN,
    NUMBER,
    NUMBER_START,
    Match,
    Rule,
    any_of,
    full_stop,
    table,
)
from halfbeat.speech.reading.words import cardinal, fraction, number

# "one|many" where the plural is more than an added "s".
_CURRENCIES = table(
    "$=dollar, £=pound, €=euro, ¥=yen|yen, ₹=rupee, US$=U S dollar, A$=Australian dollar, C$=Canadian dollar,"
    "USD=U S dollar, GBP=pound, EUR=euro, JPY=yen|yen, INR=rupee, CAD=Canadian dollar, AUD=Australian dollar,"
    "AU$=Australian dollar, CA$=Canadian dollar, NZ$=New Zealand dollar, NZD=New Zealand dollar,"
    "HK$=Hong Kong dollar, HKD=Hong Kong dollar, S$=Singapore dollar, SGD=Singapore dollar, CHF=Swiss franc,"
    "SEK=Swedish krona|Swedish kronor, NOK=Norwegian krone|Norwegian kroner, DKK=Danish krone|Danish kroner,"
    "MXN=Mexican peso, ZAR=rand|rand, AED=dirham, CNY=yuan|yuan, Rs=rupee, Rs.=rupee"
)
_HUNDREDTHS = table("dollar=cent, euro=cent, pound=penny|pence")
_SCALES = table("k=thousand, m=million, mn=million, b=billion, bn=billion, t=trillion, tn=trillion")
_UNITS = table(
    "%=percent|percent, ¢=cent, °=degree, °C=degree Celsius|degrees Celsius,"
    "°F=degree Fahrenheit|degrees Fahrenheit, °N=degree north|degrees north, °S=degree south|degrees south,"
    "°E=degree east|degrees east, °W=degree west|degrees west,"
    "km=kilometer, m=meter, cm=centimeter, mm=millimeter, μm=micrometer, nm=nanometer,"
    "mi=mile, yd=yard, ft=foot|feet, ha=hectare, kg=kilogram, g=gram, mg=milligram, μg=microgram,"
    "mcg=microgram, lb=pound, lbs=pound, oz=ounce, fl oz=fluid ounce, L=liter, l=liter, ml=milliliter,"
    "mL=milliliter, gal=gallon, tsp=teaspoon, tbsp=tablespoon, ns=nanosecond, μs=microsecond, ms=millisecond,"
    "s=second, sec=second, secs=second, min=minute, mins=minute, h=hour, hr=hour, hrs=hour, wk=week,"
    "mo=month, yr=year, yrs=year, mph=mile per hour|miles per hour, mpg=mile per gallon|miles per gallon,"
    "kph=kilometer per hour|kilometers per hour, rpm=revolution per minute|revolutions per minute,"
    "KB=kilobyte, kB=kilobyte, MB=megabyte, GB=gigabyte, TB=terabyte,"
    "Mbps=megabit per second|megabits per second, Gbps=gigabit per second|gigabits per second,"
    "Hz=hertz|hertz, kHz=kilohertz|kilohertz, MHz=megahertz|megahertz, GHz=gigahertz|gigahertz,"
    "W=watt, kW=kilowatt, MW=megawatt, GW=gigawatt, kWh=kilowatt hour, V=volt, mAh=milliamp hour,"
    "dB=decibel, kcal=kilocalorie, cal=calorie, hp=horsepower|horsepower, kPa=kilopascal, yds=yard, wks=week,"
    "mos=month, mth=month, mths=month"
)
_POWERS = table("sq=square, 2=square, ²=square, cu=cubic, 3=cubic, ³=cubic")
_PERIODS = ("second", "minute", "hour", "day", "night", "week", "month", "year", "person", "user", "seat")
_AFTER_SLASH = _UNITS | table("nt=night, doz=dozen, pp=person, pc=piece, sqft=square foot, sqm=square meter")
_AFTER_PRICES = table(
    "pp=per person, p/p=per person, p.p=per person, pppn=per person per night, pn=per night, pw=per week,"
    "p/w=per week, pcm=per month, p/m=per month, p/h=per hour, ph=per hour, pa=per year, p.a=per year,"
    "ea=each"
)

_SYMBOL = any_of(currency for currency in _CURRENCIES if not currency.rstrip(".").isalpha())
_CURRENCY = any_of(_CURRENCIES)
_SCALE_WORD = "(?:thousand|million|billion|trillion)"
_MONEY_SCALE = rf"(?i:[ -]{_SCALE_WORD}| ?[mbt]n|[kmbt])\b"
_UNIT = any_of(_UNITS)
_PER = r"(?P<per>(?: ?/ ?(?:(?:sq|cu)\.? )?[a-z][A-Za-z]{0,15}+[²³]?(?:\.(?= [a-z]))?){0,3})"
_AMOUNT = rf"(?:(?:\d{{1,3}} )?[1-9]/(?:[2-9]|16|32)\b|{NUMBER})"
_ARTICLE = re.compile(r"(?i)\b(?:(an?)(?: (?:extra|additional|flat|one-time|refundable))?|the|our|your) $")
_PRICED_THING = re.compile(
    r"(?: [\w-]+)? (?:bill|note|coin|fee|fine|charge|deposit|discount|credit|refund|ticket|plan|gift|grant"
    r"|loan|budget|voucher|limit|minimum)\b"
)
_NO_NOUN = re.compile(NO_NOUN)
_FRACTION = re.compile(r"(?:(\d+) )?(\d)/(\d+)")


def _noun(forms: str, singular: bool) -> str:
    one, _, many = forms.partition("|")
    return one if singular else many or one + "s"


def _per(match: Match) -> str:
    words = ""
    for prefix, unit, power in re.findall(r"/ ?(?:(sq|cu)\.? )?([A-Za-z]+)([²³]?)", match["per"]):
        noun = f"{_POWERS.get(prefix or power, '')} {_noun(_AFTER_SLASH.get(unit, unit), singular=True)}"
        words += " each" if unit in ("ea", "each") else f" per {noun.strip()}"
    return words


def _describes_noun(match: Match) -> bool:
    """As in "a five dollar bill", where the unit has no plural."""
    article = _ARTICLE.search(match.string, max(match.start() - 20, 0), match.start())
    if not article or match.groupdict().get("per") or _NO_NOUN.match(match.string, match.end()):
        return False
    return bool(article[1] or _PRICED_THING.match(match.string, match.end()))


def _scaled(amount: str, scale: str | None) -> str:
    scale = (scale or "").strip(" -").lower()
    return f"{number(amount)} {_SCALES.get(scale, scale)}".rstrip()


def _price(amount: str, currency: str) -> str:
    whole, _, decimals = amount.partition(".")
    coin = _HUNDREDTHS.get(currency.split()[-1])
    if not coin or len(decimals) not in (1, 2):
        return f"{number(amount)} {_noun(currency, amount == '1')}"
    hundredths = int(decimals.ljust(2, "0"))
    notes = f"{number(whole or '0')} {_noun(currency, whole == '1')}"
    coins = f"{cardinal(hundredths)} {_noun(coin, hundredths == 1)}"
    if not hundredths:
        return notes
    return f"{notes} and {coins}" if whole.strip("0") else coins


def _money(match: Match) -> str:
    currency = _CURRENCIES[match["currency"]]
    amounts = [(match["low"], match["low_scale"])]
    if match["high"]:
        amounts.append((match["high"], match["high_scale"]))
    if any(scale for _, scale in amounts) or (match["high"] and "." not in match[0]):
        words = " to ".join(_scaled(*amount) for amount in amounts) + " " + _noun(currency, singular=False)
    else:
        words = " to ".join(_price(amount, currency) for amount, _ in amounts)
    if _describes_noun(match):
        words = re.sub(r"(dollar|pound|euro|cent|franc|rupee)s", r"\1", words)
    return f" {words}{_per(match)} "


def mixed_number(whole: str | None, numerator: str, denominator: str) -> str:
    part = fraction(int(numerator), int(denominator))
    if not whole:
        return part
    if numerator == "1":
        part = ("an" if part.startswith("one e") else "a") + part.removeprefix("one")
    return f"{number(whole)} and {part}"


def _amount(written: str) -> str:
    parts = _FRACTION.fullmatch(written)
    return mixed_number(*parts.groups()) if parts else number(written)


def _measurement(match: Match) -> str:
    amounts = [amount for amount in (match["low"], match["high"]) if amount]
    words = " to ".join(map(_amount, amounts)) + (match["scale"] or "")
    is_part_of_one = "/" in amounts[-1] and " " not in amounts[-1]
    is_one = words == "one" or is_part_of_one or match["gap"] == "-" or _describes_noun(match)
    unit = _noun(_UNITS[match["unit"]], is_one)
    if power := match["prefix"] or match["power"]:
        unit = f"{_POWERS[power]} {unit}"
    if is_part_of_one:
        words += " of an" if unit.startswith(("ounce", "hour")) else " of a"
    return f"{words.replace('one half of', 'half')} {unit}{_per(match)}"


def _height(match: Match) -> str:
    return f"{number(match[1])} foot {number(match[2])}"


def _inches_or_feet(match: Match) -> str:
    forms = "inch|inches" if match["mark"] == '"' else "foot|feet"
    words = f"{_amount(match['low'])} {_noun(forms, match['low'] == '1' or _describes_noun(match))}"
    return words + (" by " if match["by"] else "")


RULES = (
    Rule(
        rf"{NUMBER_START}(\d\d?)x(?=/[a-z]| (?:a|per|daily|weekly)\b)",
        lambda match: {"1": "once", "2": "twice"}.get(match[1], f"{match[1]} times"),
        cue=r"\dx",
    ),
    Rule(rf"(?<=[$£€])(\d++),(\d\d)\b(?!,\d)|{NUMBER_START}(\d++),(\d\d)(?= ?€)", r"\1\3.\2\4", r",\d\d\b"),
    Rule(
        rf"{NUMBER_START}(?<![$£€])(\d\d?(?:\.\d)?)([pc])\b(?!\.m|/[pmhw]\b)",
        lambda match: f"{match[1]}¢" if match[2] == "c" else f"{match[1]} pence",
        cue=r"\d[pc]\b",
    ),
    Rule(
        rf"([$£€]{NUMBER}) ?({any_of(_AFTER_PRICES)})\b\.?",
        lambda match: f"{match[1]} {_AFTER_PRICES[match[2]]}{full_stop(match)}",
        cue=r"\d ?[pe]",
    ),
    Rule(rf"{NUMBER_START}(?<![$£€])(\d\d?)/(?=[$£€]\d)", r"\1 for ", cue="/[$£€]"),
    Rule(rf"([$£€]{NUMBER}) ?/ ?(?=([$£€])?\d)", lambda m: f"{m[1]} {'or' if m[2] else 'for'} ", cue="/"),
    Rule(rf"([$£€])({NUMBER}) [-–] (?=\d++(?:\.\d\d)?{NO_NOUN})", r"\1\2-", cue=" [-–] "),
    Rule(r"(?<![\w)%°.'\"-])-(?=[$£€¥₹]?\.?\d)", "minus ", cue="-"),
    Rule(rf"(?<![A-Za-z])({_SYMBOL})-(?=\d)", r"minus \1", cue="-"),
    Rule(rf"(?<![A-Z])\$ ?({NUMBER}) ?((?:US|CA|AU|NZ|HK|SG)D)\b", r"\2 \1", cue=r"D\b"),
    Rule(
        rf"{NUMBER_START}(?<![$£€¥₹])({NUMBER}(?: {_SCALE_WORD})?) ?({_CURRENCY})(?!\w| ?\d)",
        r"\2\1",
        cue=_CURRENCY,
    ),
    Rule(
        rf"(?P<currency>(?<![A-Za-z]){_CURRENCY}|[$£€¥₹]) ?(?P<low>{NUMBER})(?P<low_scale>{_MONEY_SCALE})?"
        rf"(?:(?:[-–]|(?: [-–]| to) (?={_SYMBOL}))(?P=currency)?"
        rf"(?P<high>{NUMBER})(?P<high_scale>{_MONEY_SCALE})?)?{_PER}",
        _money,
        cue=_CURRENCY,
    ),
    Rule(rf"{NUMBER_START}(\d)' ?(1[01]|\d)(?:\"|''|\b(?!'))", _height, cue="'"),
    Rule(r"""(?<=\d["'])x(?=\d)""", " x ", cue="x"),
    # After an opening quote, the mark closes it.
    Rule(
        rf"""(?<!\w)["'][^"']{{1,200}}["']|{NUMBER_START}(?P<low>{_AMOUNT})(?P<mark>["'])"""
        r"(?:(?P<by> ?[x×] ?)(?=\d)|(?!\w))",
        lambda match: _inches_or_feet(match) if match["low"] else match[0],
        cue=r"""\d["']""",
    ),
    Rule(r"(?<=\d) ?° (?=[CF]\b)", "°", cue="°"),
    Rule(rf"(?<=\d%){DASH}(?=\d)", " to ", cue="%"),
    Rule(r"(?<=\d ft)\.(?= \d\d? in\b)", "", cue="ft"),
    # A bare "in" is usually the preposition.
    Rule(
        rf"{NUMBER_START}({NUMBER})(?:in\b| in\.(?= [a-z])|(?:(?<=ft \d)|(?<=ft \d\d)) in\b)",
        lambda match: f"{number(match[1])} {_noun('inch|inches', match[1] == '1')}",
        cue=r"\d ?in",
    ),
    Rule(
        rf"{NUMBER_START}(?P<low>{_AMOUNT})(?:(?:{DASH}| to )(?P<high>{_AMOUNT}))?(?P<scale> {_SCALE_WORD})?"
        rf"(?P<gap>[ -]?)(?:(?P<prefix>sq|cu)\.? )?(?P<unit>{_UNIT})(?P<power>(?<=[mti])[23²³])?"
        rf"(?:(?<=[%°])|(?![\w']|-[a-z]|\.[a-z])){_PER}(?:\.(?= [a-z]))?",
        lambda match: _measurement(match) + " ",
        cue=r"\d",
    ),
    Rule(
        rf"{NUMBER_START}(\d{{1,3}}(?:\.\d++)?(?=[kKM]|bn)|\d{{1,3}}\.\d++)(k|(?<![48])K|M|B|bn)\b",
        lambda match: _scaled(match[1], match[2]),
        cue=r"\d[kKMBb]",
    ),
    Rule(
        r"(\d (?:[a-z]++ )?[a-z]++|\btwice|\bonce)"
        rf"(?=/(?:{any_of(_PERIODS)}|wk|mo|yr|hr|min|kWh|kg|mile)\b){_PER}",
        lambda match: match[1] + _per(match),
        cue="[a-z]/[a-z]",
    ),
)
