"""A phrase as a speech recogniser might write it: digits, hyphens, and words spelled by their sound."""

import random
import re

from halfbeat.lab.training.public.reading import SPELLED

MISHEARD_SHARE = 0.1
# Only a lone number, since "twenty two" is not "20 2".
_NUMBER = re.compile(rf"\b(?:{'|'.join(SPELLED)})\b")
_SHORT_UNITS = {"inch": "in", "litre": "liter", "millimetre": "mm", "gigs": "GB", "gallon": "gal"}
_SOUNDS = "c/k k/c s/z ee/ea ea/ee ph/f t/d d/t m/n n/m b/p p/b v/b a/e e/a i/e o/a u/o er/a ll/l y/ie ai/a"
_ALIKE = [pair.split("/") for pair in _SOUNDS.split()]


def heard(phrase: str, rng: random.Random) -> str:
    if len(_NUMBER.findall(phrase)) == 1 and rng.random() < 0.5:
        phrase = _NUMBER.sub(lambda word: str(SPELLED[word[0]]), phrase)
    words = [_SHORT_UNITS.get(word, word) if rng.random() < 0.25 else word for word in phrase.split()]
    long = [at for at, word in enumerate(words) if len(word) > 3 and word.isalpha()]
    if long and rng.random() < MISHEARD_SHARE:
        at = rng.choice(long)
        words[at] = _by_sound(words[at], rng)
    if len(words) > 1 and rng.random() < 0.12:
        at = rng.randrange(len(words) - 1)
        words[at : at + 2] = [rng.choice(("-", "-", "-", "")).join(words[at : at + 2])]
    return " ".join(words).title() if rng.random() < 0.06 else " ".join(words)


def _by_sound(word: str, rng: random.Random) -> str:
    spellings = [word.replace(written, sound, 1) for written, sound in _ALIKE if written in word]
    cut = rng.randint(2, len(word) - 2)
    return rng.choice([*spellings, f"{word}s", word[:-1], f"{word[:cut]} {word[cut:]}"])
