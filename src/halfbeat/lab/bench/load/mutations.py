"""Spoiling well-formed input at random, in its structure or in its text."""

import json
import random
from typing import Any

_ODD_VALUES: list[Any] = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1.5,
        2**31,
        -(2**63),
        10**30,
        10**400,
        1e308,
        -1e-320,
        float("nan"),
        float("inf"),
    ),
    *(
        "",
        " ",
        "\x00",
        "\ud800",
        "𝕏\u202e\ufeff",
        "%s {0} ${x}",
        "../../x",
        "<|im_end|>",
        "[",
        "(a*)*b",
        "#",
        "9" * 5_000,
    ),
    *([], {}, [[]], [None], [{}], {"": ""}, {"type": None}, {"$ref": "#"}, {"type": "array"}, ["a"] * 300),
]
_ODD_TEXTS = (
    *"[]{}<>\"'\\|:,;#&*!?=-\n\r\t\x00",
    *(
        "]]",
        "[[",
        "{{",
        "\ufeff",
        "é",
        "𝕏",
        "1e999",
        "-0",
        "nan",
        "9" * 400,
        "0-0",
        "5-1 words",
        "null",
        "<!--",
        "&a;",
        "!!x",
    ),
)


def spoiled_text(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        end = min(start + rng.choice([0, 1, 1, 4, 20]), len(text))
        middle = rng.choice(
            [
                "",
                rng.choice(_ODD_TEXTS),
                rng.choice(_ODD_TEXTS) * rng.choice([1, 3, 300]),
                text[start:end] * 2,
            ]
        )
        text = text[:start] + middle + text[end:]
    return text


def spoiled(value: Any, rng: random.Random) -> Any:
    """A copy with one part, at any depth, replaced, dropped, renamed or wrapped."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
        copy: Any = value.copy()
        if rng.random() < 0.85:
            copy[key] = spoiled(copy[key], rng)
        else:
            part = copy.pop(key)
            if isinstance(copy, dict) and rng.random() < 0.5:
                copy[spoiled_text(str(key), rng)] = part
        return copy
    if isinstance(value, str) and rng.random() < 0.5:
        return spoiled_text(value, rng)
    if rng.random() < 0.1:
        for _ in range(rng.choice([1, 40, 400])):
            value = rng.choice([[value], {"properties": {"a": value}}] if rng.random() < 0.1 else [[value]])
        return value
    return rng.choice(_ODD_VALUES)


def spoiled_json(value: Any, rng: random.Random) -> str:
    return spoiled_text(json.dumps(value), rng) if rng.random() < 0.15 else json.dumps(spoiled(value, rng))
