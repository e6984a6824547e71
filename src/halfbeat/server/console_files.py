"""The files of the console and the widget, as they are served."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

CONSOLE, WIDGET = Path(__file__).parent / "console", Path(__file__).parent / "widget"
_HEADERS = {
    "Cache-Control": "no-cache",  # Or a browser could mix the files of two versions.
    "Content-Security-Policy": "default-src 'self'; media-src blob:",  # A recording is fetched with the key.
    "X-Frame-Options": "SAMEORIGIN",  # Another site could lead the operator to press Delete unawares.
}


class _FilesWithHeaders(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def mount_console(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text, which browsers refuse.
    app.mount("/console", files := _FilesWithHeaders(directory=CONSOLE))
    app.mount("/widget", _FilesWithHeaders(directory=WIDGET))

    @app.get("/", include_in_schema=False)
    async def console(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)
