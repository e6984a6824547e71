"""Words to phonemes, through espeak-ng, and which phonemes belong to which word."""

from difflib import SequenceMatcher
from functools import lru_cache

from piper import PhonemeType, PiperConfig, PiperVoice


def phonemize(text: str, accent: str) -> str:
    """One character a phoneme or mark, with spaces between words."""
    # Through Piper's one espeak-ng: setting it up twice in a process can turn its phonemes into garbage.
    reader = PiperVoice(None, PiperConfig(0, 1, 0, accent, {}, PhonemeType.ESPEAK), use_tashkeel=False)
    sentences = reader.phonemize(text.replace("[", " "))  # Piper takes [[this]] for phonemes.
    return " ".join("".join(sentence).strip() for sentence in sentences)


_phonemize_word = lru_cache(maxsize=8192)(phonemize)


def word_spans(words: list[str], phonemes: str, accent: str) -> list[tuple[int, int]]:
    """Each word's range in `phonemes`.

    espeak-ng runs some words together and splits others, so spaces do not tell. The words are
    phonemized one by one and lined up with the sentence.
    """
    alone = [_phonemize_word(word, accent).strip(",.;:!? ") for word in words]
    joined = " ".join(alone)
    place = [len(phonemes)] * (len(joined) + 1)
    for _, left, right, start, end in SequenceMatcher(None, joined, phonemes, autojunk=False).get_opcodes():
        for index in range(left, right):
            place[index] = start + (index - left) * (end - start) // (right - left)
    spans: list[tuple[int, int]] = []
    start = 0
    for word in alone:
        first = place[start]
        last = place[start + len(word) - 1] + 1 if word else first
        if spans and first < spans[-1][1]:
            first = spans[-1][1]
        spans.append((min(first, len(phonemes)), min(max(first, last), len(phonemes))))
        start += len(word) + 1
    return spans
