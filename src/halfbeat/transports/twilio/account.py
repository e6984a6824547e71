"""What the auth token is for: telling Twilio's requests from others, and changing a call in progress."""

import logging
from contextlib import suppress

import httpx2
from starlette.datastructures import FormData
from twilio.request_validator import RequestValidator

from halfbeat.settings.twilio import Twilio
from halfbeat.transports.twilio.messages import StreamStart

log = logging.getLogger(__name__)
API_SECONDS = 5
CALL_IS_OVER = 21220  # Twilio's code for it.


class TwilioAccount:
    def __init__(self, settings: Twilio) -> None:
        self.settings, self._token = settings, settings.auth_token()
        self._validator = RequestValidator(self._token)
        self._tls = httpx2.create_ssl_context()  # Reading the certificates would hold up the event loop.

    def has_signed(self, url: str, form: FormData, signature: str) -> bool:
        # Twilio's guide says that a stream's address may be signed with a slash at its end.
        urls = (url, f"{url}/") if url.startswith("ws") else (url,)
        return any(self._validator.validate(each, form, signature) for each in urls)

    async def redirect(self, call: StreamStart, twiml: str) -> bool:
        """Whether Twilio took the new instructions. It then ends the stream."""
        return await self._update(call, "transfer", {"Twiml": twiml})

    async def hang_up(self, call: StreamStart) -> None:
        await self._update(call, "hang up", {"Status": "completed"})

    async def _update(self, call: StreamStart, purpose: str, fields: dict[str, str]) -> bool:
        url = f"{self.settings.api_url}/2010-04-01/Accounts/{call.account_sid}/Calls/{call.call_sid}.json"
        try:
            async with httpx2.AsyncClient(verify=self._tls, timeout=API_SECONDS) as client:
                response = await client.post(url, data=fields, auth=(call.account_sid, self._token))
        except httpx2.HTTPError as error:
            log.warning("Could not ask Twilio to %s %s: %r", purpose, call.call_sid, error)
            return False
        if not (response.is_success or _says_call_is_over(response)):
            answer = response.status_code, response.text
            log.warning("Twilio refused to %s %s, with %d: %.300s", purpose, call.call_sid, *answer)
        return response.is_success


def _says_call_is_over(response: httpx2.Response) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        return bool(response.json()["code"] == CALL_IS_OVER)
    return False
