"""The console's benchmark page: the report on the configured profile, or on one sent as a request's body."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse

from halfbeat.errors import InputError
from halfbeat.evaluate.reports.page import STYLE, article
from halfbeat.evaluate.reports.report import Report
from halfbeat.routing.profile import Profile, load_profile
from halfbeat.settings import Settings

# The analysis resamples every trial and compares every pair of models.
MOST_MODELS, MOST_TRIALS, MOST_SAMPLES = 12, 120, 20_000
_TOO_LARGE = "Use `halfbeat report` for it."

Budget = Annotated[int, Query(ge=1, le=86_400_000)]


def report_routes(settings: Settings) -> APIRouter:
    routes = APIRouter(prefix="/v1/report")

    def rendered(profile: Profile, budget_ms: int) -> Response:
        html = article(Report(profile, budget_ms, settings.routing.prefer))
        return HTMLResponse(html, headers={"Content-Security-Policy": "default-src 'none'"})

    @routes.get("")
    def configured(budget_ms: Budget = 1_500) -> Response:
        if not settings.routing.profile:
            return Response(status_code=204)
        return rendered(load_profile(settings.routing.profile), budget_ms)

    @routes.post("")
    async def posted(
        request: Request, budget_ms: Budget = 1_500, format: Literal["json", "csv"] = "json"
    ) -> Response:
        body = await request.body()
        return await run_in_threadpool(lambda: rendered(_read(body, format), budget_ms))

    @routes.get("/style.css")
    async def style() -> FileResponse:
        return FileResponse(STYLE)

    return routes


def _read(body: bytes, format: str) -> Profile:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"profile.{format}")).write_bytes(body)
        try:
            profile = load_profile(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The file")) from error
    samples = sum(len(trial.samples) for trial in profile.trials)
    for count, most, things in (
        (len(profile.models), MOST_MODELS, "models"),
        (max(len(profile.trials), len(profile.recall)), MOST_TRIALS, "trials"),
        (max(samples, sum(recall.asked for recall in profile.recall)), MOST_SAMPLES, "samples"),
    ):
        if count > most:
            raise HTTPException(413, f"The profile has over {most:,} {things}. {_TOO_LARGE}")
    return profile.model_copy(update={"dataset": ""}) if format == "csv" else profile
