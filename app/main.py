"""Assembles the API."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.analyses.routes import router as analyses
from app.dashboard.pages import add_dashboard
from app.dashboard.routes import router as example
from app.deps import KEY
from app.erasure.routes import router as erasure
from app.explanations.routes import router as explanations
from app.exports.routes import router as exports
from app.forecasts.routes import router as forecasts
from app.graphs.routes import router as graphs
from app.health.metrics import RequestTimer, create_registry
from app.health.readiness import Readiness
from app.health.routes import router as health
from app.http.access import STATIC_PATH, AccessMiddleware
from app.http.bodies import BodyMiddleware
from app.http.errors import errors, handle_errors
from app.http.examples import add_examples
from app.http.parsing import LARGE_QUERIES_AT_ONCE
from app.http.room import ROOM
from app.http.turns import QUERY_TURN, query_turns
from app.jobs.references import JobPathMiddleware
from app.jobs.routes import router as jobs
from app.labels.routes import router as labels
from app.names.routes import router as names
from app.recommendations.routes import router as recommendations
from app.search.routes import router as queries
from app.syncs.routes import router as syncs
from app.uploads.readers import Readers
from stencil_service.store.store import Store


def create_app(store: Store, is_stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    """`is_stopping` lets event streams end when the server does, which would otherwise wait for them."""
    store.database.limit_waits(store.settings.database_timeout_seconds)
    registry = create_registry(store)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.store = store
        app.state.readers = Readers(store)
        app.state.readiness = Readiness(store)
        app.state.registry = registry
        app.state.is_stopping = is_stopping
        app.state.large_queries = asyncio.Semaphore(LARGE_QUERIES_AT_ONCE)
        app.state.query_turns = query_turns(store.database)
        yield

    app = FastAPIOffline(
        title="Stencil",
        summary="Node vectors for heterogeneous graphs, learned without labels.",
        version=version("stencil-graph"),
        redoc_url=None,
        static_url=STATIC_PATH,
        lifespan=lifespan,
    )
    # Routes are tried in order.
    routers = (
        queries,
        jobs,
        exports,
        graphs,
        recommendations,
        explanations,
        labels,
        forecasts,
        analyses,
        erasure,
        names,
        syncs,
        example,
    )
    for router in routers:
        app.include_router(router, dependencies=[KEY, ROOM, QUERY_TURN], responses=errors(401, 403, 422, 503))
    app.include_router(health)
    add_dashboard(app)
    app.add_middleware(BodyMiddleware, settings=store.settings)
    app.add_middleware(JobPathMiddleware, store=store, routers=routers)
    app.add_middleware(AccessMiddleware, settings=store.settings)
    app.add_middleware(RequestTimer, registry=registry)
    handle_errors(app)
    add_examples(app)
    return app
