"""A tool that is one HTTP request to an address in the operator's configuration."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import httpx2
from jsonschema import Draft202012Validator, SchemaError, ValidationError
from referencing import Registry

from halfbeat.errors import SettingError
from halfbeat.settings.tools import Webhook
from halfbeat.tools.failures import OutcomeUnknownError, ToolFailedError, ToolRefusedError
from halfbeat.tools.tool import LONGEST_RESULT, AgentTool


def webhook_tool(hook: Webhook) -> AgentTool:
    try:
        Draft202012Validator.check_schema(hook.parameters)
    except SchemaError as error:
        raise SettingError(
            f"The parameters of {hook.name} are not a JSON Schema: {error.message}."
        ) from error
    client = httpx2.Client(headers=hook.headers(), timeout=hook.timeout_s)
    request = partial(_request, client, hook)
    return AgentTool(
        hook.name, hook.description, hook.parameters, not hook.read_only, request, hook.timeout_s
    )


def _request(client: httpx2.Client, hook: Webhook, arguments: Mapping[str, Any]) -> str | None:
    try:
        # An empty registry, or a `$ref` would be fetched.
        Draft202012Validator(hook.parameters, registry=Registry()).validate(dict(arguments))
    except ValidationError as error:
        raise ToolFailedError(f"its arguments do not fit its schema: {error.message}") from error
    url, body = httpx2.URL(hook.url), b""
    if hook.method == "GET":
        # The operator's own query wins over an argument of the same name.
        url = url.copy_with(params=httpx2.QueryParams(arguments).merge(url.params))
    client.cookies.clear()  # One caller's session must not become the next one's.
    try:
        with client.stream(hook.method, url, json=arguments if hook.method == "POST" else None) as response:
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > 4 * LONGEST_RESULT:
                    break
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise ToolFailedError(f"its server cannot be reached: {error}") from error
    except httpx2.HTTPError as error:
        raise OutcomeUnknownError(f"its server gave no whole answer: {error!r}") from error
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if response.is_success:
        return None if "html" in response.headers.get("content-type", "") else text
    if response.is_client_error and hook.speak_errors and (reason := _reason(text)):
        raise ToolRefusedError(reason)
    # Some services redirect once they have done the work.
    failure = ToolFailedError if response.is_client_error else OutcomeUnknownError
    raise failure(f"its server answered {response.status_code}: {text}")


def _reason(text: str) -> str:
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case (
                {"error": str(reason) | {"message": str(reason)}}
                | {"message": str(reason)}
                | {"detail": str(reason)}
            ):
                return reason
    return ""
