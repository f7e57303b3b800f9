"""Put the routers together."""

from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from sqlalchemy import Engine

from app.api import (
    accuracy,
    alarms,
    anomalies,
    donors,
    events,
    feeds,
    forecasts,
    health,
    imports,
    jobs,
    keys,
    metrics,
    models,
    overview,
    planning,
    problems,
    readings,
    rejects,
    sending,
    series,
    statistics,
    totals,
    webhooks,
)
from app.api.batching import Batched
from app.api.bodies import BodyLimit
from app.api.gate import Gate
from app.config import Config
from app.services.feeds import store_json_together
from app.services.forecast import bases_of

_DESCRIPTION = """
Meter readings go in; forecasts and anomaly flags come out.

Press **Authorize** and paste a key. Then create a series, send it readings, and ask for its
forecast. Times and durations are ISO 8601. Ranges include `start` and leave out `end`.
"""


def create_app(engine: Engine, config: Config) -> FastAPI:
    app = FastAPIOffline(
        title="Metercast",
        version=version("metercast"),
        description=_DESCRIPTION,
        redoc_url=None,
        # Swagger UI would otherwise ask a public validator for a badge.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses=problems.RESPONSES,
    )
    app.state.engine, app.state.config = engine, config
    app.state.gate = Gate(engine, config)
    app.state.basis_of = Batched(partial(bases_of, engine))
    app.state.store_together = Batched(partial(store_json_together, engine))
    app.add_middleware(BodyLimit)
    problems.install(app)
    for resource in (
        series,
        sending,
        readings,
        imports,
        feeds,
        rejects,
        forecasts,
        donors,
        totals,
        events,
        accuracy,
        statistics,
        models,
        planning,
        jobs,
        overview,
        anomalies,
        alarms,
        webhooks,
        keys,
        health,
        metrics,
    ):
        app.include_router(resource.router)
    return app
