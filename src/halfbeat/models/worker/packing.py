"""Several short canvases in one pass of the worker, none seeing another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfbeat.runtime.graphs import attention_bias
from halfbeat.runtime.network import Arrays, Network


def side_by_side(network: Network, canvases: list[Arrays], options: Any) -> list[list[NDArray[Any]]]:
    """What the network gives for each canvas. With several, none may have memory of an earlier pass."""
    if len(canvases) == 1:
        return [network.run_now(canvases[0], options)]
    tokens, masks = (_stretches([each[name].size for each in canvases]) for name in ("positions", "masked"))
    inputs = dict(canvases[0])
    for name in ("stream", "positions"):
        inputs[name] = np.concatenate([each[name] for each in canvases], axis=1)
    inputs["masked"] = np.concatenate(
        [each["masked"] + own.start for each, own in zip(canvases, tokens, strict=True)]
    )
    for kind in ("global", "local"):
        inputs[kind] = attention_bias(np.zeros((tokens[-1].stop,) * 2, np.bool_))
        for each, own in zip(canvases, tokens, strict=True):
            inputs[kind][..., own, own] = each[kind]
    if scored := "candidates" in inputs:
        inputs["candidates"] = np.concatenate([each["candidates"] for each in canvases])
    stream, queries, *by_token = network.run_now(inputs, options)
    columns = _stretches([len(each["candidates"]) if scored else 0 for each in canvases])
    return [
        [
            stream[:, rows, among] if scored else stream[:, own],
            queries[:, rows],
            *(part[:, own] for part in by_token),
        ]
        for own, rows, among in zip(tokens, masks, columns, strict=True)
    ]


def _stretches(sizes: list[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
