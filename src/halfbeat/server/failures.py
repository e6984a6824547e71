"""Errors in OpenAI's shape, with the status that tells a client what to do next."""

import logging
import math

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from halfbeat import errors
from halfbeat.server.chat_requests import FieldError

log = logging.getLogger(__name__)
# Anything else, such as a key that upstream refuses, is the gateway's trouble and not the client's: 502.
UPSTREAM_STATUSES = {400: 400, 413: 400, 422: 400, 429: 429, 503: 503, 408: 504, 504: 504}
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "rate_limit_reached"}


def failure(
    status: int, message: str, code: str | None = None, param: str | None = None, wait_s: float | None = None
) -> JSONResponse:
    kind = (
        "rate_limit_error" if status == 429 else "invalid_request_error" if status < 500 else "server_error"
    )
    headers = {} if wait_s is None else {"retry-after": str(math.ceil(wait_s))}
    if code == "deadline_exceeded":  # The SDKs would try twice more, when the time is already spent.
        headers["x-should-retry"] = "false"
    error = {"message": message.encode(errors="replace").decode(), "type": kind, "param": param, "code": code}
    return JSONResponse({"error": error}, status, headers)


def failure_of(error: Exception) -> JSONResponse:
    message = str(error)
    match error:
        case HTTPException():
            response = failure(error.status_code, error.detail, _CODES.get(error.status_code))
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            return failure(400, errors.describe(error.errors()[:5]))
        case ValidationError():
            problems = error.errors(include_input=False)
            param = ".".join(map(str, problems[0]["loc"][:1]))
            return failure(400, errors.describe(problems[:5]), param=param or None)
        case FieldError():
            code = "diffusing_not_supported" if error.param == "diffusing" else None
            return failure(400, message, code, error.param)
        case errors.UnknownModelError():
            return failure(404, message, "model_not_found", "model")
        case errors.EditingRefusedError():
            return failure(403, message, error.code)
        case errors.WindowError():
            return failure(400, message, "context_length_exceeded", "messages")
        case errors.SkeletonError():
            return failure(400, message, "invalid_skeleton")
        case errors.DeadlineError():
            return failure(504, message, "deadline_exceeded")
        case errors.EndpointError():
            status = UPSTREAM_STATUSES.get(error.status or 0, 502)
            code = "rate_limit_reached" if status == 429 else "upstream_error"
            return failure(status, message, code, wait_s=error.retry_after_s)
        case errors.BusyError(reason="stopping"):
            return failure(503, message, wait_s=error.retry_after_s)
        case errors.BusyError():
            code = "too_many_calls" if error.reason == "caller" else "rate_limit_reached"
            return failure(429, message, code, wait_s=error.retry_after_s)
        case errors.NoCallLogError():
            return failure(404, message, "call_log_off")
        case errors.CallLogError():
            return failure(503, message, "call_log_unavailable")
        case errors.OutOfMemoryError():
            return failure(503, message, "out_of_memory")
        case errors.ModelError():
            return failure(503, message, "model_unavailable")
        case errors.HalfbeatError():
            return failure(400, message)
    log.error("A request failed.", exc_info=error)
    return failure(500, "The server failed. Its log has the cause.", "server_error")
