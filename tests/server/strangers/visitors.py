"""The ways in which callers reach the `public` server."""

import json
from contextlib import contextmanager

import pytest
from realtime_line import dial
from websockets.exceptions import InvalidStatus

KEY, INSTRUCTIONS = "the-operators-key", "Never mention the staff discount."


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def secret(public, **fields):
    return public.http.post("/v1/realtime/client_secrets", json=fields, headers=bearer(KEY)).json()["value"]


def widget_secret(public, address="192.0.2.1"):
    """The test's own address is loopback, and so that of a trusted proxy."""
    headers = {"Origin": public.site.url, "X-Forwarded-For": address}
    return public.http.post("/v1/widget/secret", headers=headers)


def call_with(public, key, path="", address="192.0.2.1", **options):
    return dial(public, path, additional_headers=bearer(key) | {"X-Forwarded-For": address}, **options)


@contextmanager
def widget_call(public, address="192.0.2.1"):
    """With its greeting cut short."""
    key = widget_secret(public, address).json()["value"]
    with call_with(public, key, address=address, origin=public.site.url, max_queue=None) as line:
        line.next("response.created")
        line.send("response.cancel")
        line.next("response.done")
        yield line


def refusal(call):
    with pytest.raises(InvalidStatus) as refused, call:
        pass
    response = refused.value.response
    return response.status_code, json.loads(response.body)["error"]["code"]
