"""Names, dates, amounts and codes, spelled alike throughout one document."""

import math
import random
import string
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from faker import Faker

_POOL_SIZE = 2500
_LOCALES = ("en_US", "en_US", "en_GB", "en_IN", "en_IE", "en_NZ", "es_MX", "de_DE", "it_IT", "fr_FR", "sv_SE")
_ENGLISH = ("en_US", "en_GB")
FAKED = {
    "first_name": _LOCALES,
    "last_name": _LOCALES,
    "city": _ENGLISH,
    "street_name": _ENGLISH,
    "postcode": _ENGLISH,
    "job": _ENGLISH,
    "catch_phrase": _ENGLISH,
}
_NUMBER_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
).split()
_WORDS = dict(enumerate(_NUMBER_WORDS)) | {25: "twenty-five", 30: "thirty", 40: "forty", 50: "fifty"}
_CODE_LETTERS = {"9": string.digits, "@": string.ascii_uppercase}


@dataclass(frozen=True)
class Currency:
    code: str
    sign: str
    word: str


CURRENCIES = (
    *[Currency("USD", "$", "dollars")] * 8,
    *[Currency("EUR", "€", "euros")] * 4,
    *[Currency("GBP", "£", "pounds")] * 4,
    Currency("CAD", "C$", "Canadian dollars"),
    Currency("AUD", "A$", "Australian dollars"),
    Currency("INR", "₹", "rupees"),
    Currency("JPY", "¥", "yen"),
    Currency("CHF", "CHF", "Swiss francs"),
)


@cache
def faked(kind: str) -> list[str]:
    """Drawn once with a fixed seed, because faker is too slow to call for each example."""
    pool: list[str] = []
    for seed, locale in enumerate(FAKED[kind]):
        faker = Faker(locale)
        faker.seed_instance(seed)
        pool += [faker.format(kind) for _ in range(_POOL_SIZE // len(FAKED[kind]))]
    return [value for value in pool if not set(value) & set(",(/.")]


def between(bounds: str, rng: random.Random) -> int:
    low, high = bounds.split("-")
    return rng.randint(int(low), int(high))


def code(pattern: str, rng: random.Random) -> str:
    return "".join(rng.choice(_CODE_LETTERS.get(letter, letter)) for letter in pattern)


def counted(number: int, in_words: bool) -> str:
    return _WORDS[number] if in_words and number in _WORDS else str(number)


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2] not in "aeou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def spelled_date(day: date, spelling: str) -> str:
    """`spelling` is for strftime, with `%e` as the bare day, `%o` the ordinal day and `%n` the bare month."""
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    for key, text in (("%e", day.day), ("%o", f"{day.day}{suffix}"), ("%n", day.month)):
        spelling = spelling.replace(key, str(text))
    return day.strftime(spelling)


def some_day(rng: random.Random) -> date:
    return date(2019, 1, 1) + timedelta(rng.randrange(3650))


def amount(low: int, high: int, rng: random.Random) -> float:
    whole = round(math.exp(rng.uniform(math.log(low), math.log(high))))
    if whole > 200 and rng.random() < 0.6:
        return round(whole, 2 - len(str(whole)))
    return whole + rng.choice((0, 0, 0, 0.5, 0.99, 0.95, 0.25, rng.randrange(100) / 100))


class LineItems:
    """Line items and totals that add up, given which of the totals the document states."""

    def __init__(self, stated: Collection[str], rng: random.Random) -> None:
        count = rng.choice((1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, rng.randint(7, 12)))
        most = rng.choice((3, 6, 12, 12, 25))
        self.quantities = [rng.randint(1, most) * rng.choice((1,) * 9 + (10,)) for _ in range(count)]
        self.prices = [amount(2, rng.choice((30, 200, 1500)), rng) for _ in range(count)]
        self.tax_rate = rng.choice((5, 6, 7, 7.5, 8, 8.25, 10, 12, 13, 15, 18, 19, 20, 21, 23))
        self.discount_rate = rng.choice((5, 10, 15, 20))
        subtotal = sum(q * price for q, price in zip(self.quantities, self.prices, strict=True))
        discount = subtotal * self.discount_rate / 100
        net = subtotal - discount * ("discount" in stated)
        tax, shipping = net * self.tax_rate / 100, amount(4, 90, rng)
        total = round(net + tax * ("tax" in stated) + shipping * ("shipping" in stated), 2)
        paid = round(total * rng.uniform(0.1, 0.7))
        self.sums = {"subtotal": subtotal, "discount": discount, "tax": tax, "shipping": shipping}
        self.sums |= {"total": total, "paid": paid, "balance": total - paid}

    def sum(self, name: str, row: int) -> float:
        price = self.prices[row]
        return (self.sums | {"price": price, "line": price * self.quantities[row]})[name]
