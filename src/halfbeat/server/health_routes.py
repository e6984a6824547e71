"""What a load balancer and Prometheus ask for."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest

from halfbeat.runtime import metrics
from halfbeat.server.admission import Admission
from halfbeat.server.shared_state import SharedState


@dataclass(frozen=True)
class _Joined:
    by_replica: dict[str, list[Metric]]

    def collect(self) -> list[Metric]:
        joined: dict[str, Metric] = {}
        for replica, families in self.by_replica.items():
            label = {"replica": replica} if replica else {}
            for family in families:
                if family.name not in joined:
                    joined[family.name] = Metric(family.name, family.documentation, family.type)
                labelled = (sample._replace(labels=sample.labels | label) for sample in family.samples)
                joined[family.name].samples.extend(labelled)
        return list(joined.values())


def health_routes(admission: Admission, shared: SharedState, replica: str) -> APIRouter:
    routes = APIRouter()

    @routes.get("/healthz")
    async def healthz() -> Response:
        if admission.draining:
            return JSONResponse({"status": "stopping"}, 503)
        return JSONResponse({"status": "ok"})

    @routes.get("/metrics")
    async def prometheus() -> Response:
        everyone = await shared.share_metrics(replica, list(metrics.REGISTRY.collect()))
        return Response(generate_latest(_Joined(everyone)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
