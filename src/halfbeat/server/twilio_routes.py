"""Phone calls through Twilio. Its signature stands in for the key, so every route here checks it."""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.requests import HTTPConnection
from starlette.datastructures import FormData

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.server.access import KEY_VARIABLE, server_key
from halfbeat.server.admission import Admission
from halfbeat.settings.twilio import VOICE_PATH, Twilio
from halfbeat.transports.twilio import twiml
from halfbeat.transports.twilio.account import TwilioAccount
from halfbeat.transports.twilio.line import TwilioLine
from halfbeat.transports.twilio.stream import MediaStream

log = logging.getLogger(__name__)
MOST_FIELDS = 500  # Checking a signature takes time by the square of their number.


class _Twiml(Response):
    media_type = "text/xml"


def twilio_routes(agent: Agent, settings: Twilio, admission: Admission, replica: str = "") -> APIRouter:
    account, router = TwilioAccount(settings), APIRouter(include_in_schema=False)
    ringing: dict[str, TwilioLine] = {}
    running: set[asyncio.Task[None]] = set()
    _announce(agent, settings)

    async def signed_form(request: Request) -> dict[str, str]:
        try:
            body = (await request.body()).decode()
            form = FormData([*parse_qsl(body, keep_blank_values=True, max_num_fields=MOST_FIELDS)])
        except ValueError:
            raise HTTPException(403, "The body is not a form from Twilio.") from None
        _check_signature(account, settings.public_url, request, form)
        return {name: str(value) for name, value in form.items()}

    async def carry(stream: MediaStream) -> None:
        line, idle_seconds = TwilioLine(account, stream, ringing, replica), agent.settings.server.idle_seconds
        try:
            with admission.seat(line.origin) as seat, seat.ending_when_idle(line, idle_seconds):
                await line.run(agent)
        except BusyError:  # The last seat has gone since the webhook.
            stream.over.set()
        except Exception:
            log.exception("A Twilio call failed")

    @router.post(VOICE_PATH)
    async def voice(form: Annotated[dict[str, str], Depends(signed_form)]) -> Response:
        parties = twiml.Parties.of(form)
        try:
            admission.check(CallOrigin("twilio", number=parties.caller))
        except BusyError as error:
            if settings.forward_to and error.reason != "caller":
                return _Twiml(twiml.forward(settings.forward_to, parties))
            return _Twiml(twiml.busy())
        return _Twiml(twiml.connect(settings, parties))

    @router.websocket(twiml.STREAM_PATH)
    @router.websocket(twiml.RETURN_PATH)
    async def media_stream(socket: WebSocket) -> None:
        _check_signature(account, settings.socket_url, socket, FormData())
        if stream := await MediaStream.accept(socket):
            if line := ringing.get(stream.start.custom_parameters.get("Transfer", "")):
                line.unanswered(stream)
            else:  # A task of its own, since the call outlives this socket during a transfer.
                running.add(task := asyncio.create_task(carry(stream)))
                task.add_done_callback(running.remove)
            await stream.over.wait()
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close()

    @router.post(twiml.ANSWERED_PATH, dependencies=[Depends(signed_form)])
    async def transfer_answered(transfer: str) -> Response:
        if line := ringing.get(transfer):
            line.answered()
        return Response(status_code=204)

    @router.post(twiml.ENDED_PATH)
    async def transfer_ended(
        transfer: str, form: Annotated[dict[str, str], Depends(signed_form)]
    ) -> Response:
        was_answered = form.get("DialCallStatus") in ("completed", "answered")
        comes_back = not was_answered and form.get("CallStatus") != "completed"
        if line := ringing.get(transfer):
            if comes_back:
                line.is_expected_back = True
            elif was_answered:
                line.answered()
            else:
                line.unanswered()
        return _Twiml(
            twiml.connect(settings, twiml.Parties.of(form), transfer) if comes_back else twiml.hang_up()
        )

    return router


def _check_signature(account: TwilioAccount, base: str, request: HTTPConnection, form: FormData) -> None:
    """Against the public address, since a proxy changes the one at which a request arrives."""
    url, query = base + request.scope["path"], request.scope["query_string"].decode("latin-1")
    if not (signature := request.headers.get("x-twilio-signature")):
        raise HTTPException(403, "This route is for Twilio, and the request has no X-Twilio-Signature.")
    if not account.has_signed(f"{url}?{query}" if query else url, form, signature):
        log.warning("A signature does not fit %.200r. Check twilio.public_url and the auth token.", url)
        raise HTTPException(403, "The signature is wrong. Check twilio.public_url and the auth token.")


def _announce(agent: Agent, settings: Twilio) -> None:
    log.info("Twilio's voice webhook is %s%s", settings.public_url, VOICE_PATH)
    if not server_key():
        log.warning(
            "Warning: %s is not set. Set it, or let only /v1/twilio/ through your proxy.", KEY_VARIABLE
        )
    for each in agent.settings.transfers:
        if each.to.isdigit():
            log.warning("Warning: for Twilio, write the transfer to %s with + and a country code.", each.to)
