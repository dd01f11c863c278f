"""Each option of a route is a named argument of its call, and reaches the service."""

import inspect
import json
import re
from dataclasses import fields
from functools import cache

import httpx
import pytest

from stencil_client import Client, Job
from stencil_core import Config

GRAPH = {"edges": []}

# A call's route, and the options that it fills in by itself or that do not apply to it.
ROUTES = {
    "embeddings": ("POST /embeddings", "job nodes"),
    "export": ("GET /jobs/{}/embeddings", ""),
    "neighbors": ("POST /neighbors", "job nodes vectors texts"),
    "neighbors_of": ("POST /neighbors", "job nodes vectors texts"),
    "search": ("POST /neighbors", "job nodes vectors texts explain exclude_linked"),  # the last two need a node
    "find": ("GET /nodes", "job q"),
    "explain": ("GET /explain", "job"),
    "recommend": ("POST /recommend", "job nodes baskets"),
    "recommend_all": ("POST /recommend", "job nodes baskets"),
    "complete": ("POST /recommend", "job nodes baskets relation reverse"),  # a knowledge graph takes no baskets
    "score_links": ("POST /links/score", "job pairs"),
    "export_recommendations": ("GET /jobs/{}/recommendations", ""),
    "classify": ("POST /classify", "job nodes vectors"),
    "classify_all": ("POST /classify", "job nodes vectors"),
    "regress": ("POST /regress", "job nodes vectors"),
    "regress_all": ("POST /regress", "job nodes vectors"),
    "put_labels": ("PUT /jobs/{}/labels/{}", "labels outcome examples within"),  # those have calls of their own
    "labels": ("GET /jobs/{}/labels/{}", ""),
    "wait_for_labels": ("GET /jobs/{}/labels/{}", "scores"),
    "delete_labels": ("DELETE /jobs/{}/labels/{}", ""),
    "uncertain": ("GET /jobs/{}/labels/{}/uncertain", ""),
    "likely": ("GET /jobs/{}/labels/{}/likely", ""),
    "suspect": ("GET /jobs/{}/labels/{}/suspect", ""),
    "export_predictions": ("GET /jobs/{}/labels/{}/predictions", ""),
    "export_ranking": ("GET /jobs/{}/labels/{}/ranking", ""),
    "events": ("GET /events/{}", "job"),
    "clusters": ("POST /jobs/{}/clusters", ""),
    "export_clusters": ("GET /jobs/{}/clusters/export", ""),
    "map": ("POST /jobs/{}/map", ""),
    "duplicates": ("POST /jobs/{}/duplicates", ""),
    "outliers": ("POST /jobs/{}/outliers", ""),
    "forget": ("POST /jobs/{}/update", "graph remove"),
}
PUBLIC_CALLS = [
    call
    for owner in (Client, Job)
    for name, call in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_")
]


class SentError(Exception):
    """Ends a call at its first request, which it carries."""


@pytest.fixture(scope="module")
def client():
    def stop(request):
        raise SentError(request)

    with Client() as offline:
        offline._transport._http = httpx.Client(base_url="http://stencil.invalid", transport=httpx.MockTransport(stop))
        yield offline


def first_request(call, *arguments, **options):
    with pytest.raises(SentError) as caught:
        call(*arguments, **options)
    return caught.value.args[0]


def route_of(method, path):
    return f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}"


@cache
def options_by_route(service):
    """The schema of each option, whether it goes in the query string or in a JSON body."""
    document = service.get("/openapi.json").json()
    found = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            if "$ref" in body:
                body = document["components"]["schemas"][body["$ref"].rpartition("/")[2]]
            query = {one["name"]: one["schema"] for one in operation.get("parameters", []) if one["in"] == "query"}
            found[route_of(method, path)] = query | body.get("properties", {})
    return found


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ROUTES)
def test_every_option_of_a_route_reaches_it(service, client, tmp_path, name):
    route, left_out = ROUTES[name]
    schemas = options_by_route(service)[route]
    options = {option: f"some {option}" for option in schemas if option not in left_out.split()}
    call = getattr(Job(client._transport, {"id": "{job}", "target": "paper"}), name)
    parameters = inspect.signature(call).parameters
    subjects = {
        "node": "{node}",
        "nodes": ["p1"],
        "basket": ["p1"],
        "pairs": [("p1", "a1")],
        "text": "joins",
        "name": "{set}",
        "labels": {"p1": "db"},
        "path": tmp_path / "out.csv",
    }
    given = {key: subject for key, subject in subjects.items() if key in parameters}

    request = first_request(call, **given | options)

    sent = dict(request.url.params) | json.loads(request.content or "{}")
    assert route_of(request.method, request.url.path) == route
    assert sent.items() >= options.items()
    assert set(sent) <= set(schemas)
    for option in options:
        default = parameters[option].default
        if default not in (None, inspect.Parameter.empty) and option != "scores":  # the client asks for scores
            assert default == schemas[option]["default"], option


@pytest.mark.parametrize("name", ["train", "estimate"])
def test_every_setting_reaches_the_config_and_overrides_the_jobs_own(client, name):
    call = getattr(client, name)
    job = {"graph": GRAPH, "config": {"seed": 1, "steps": 5}}
    settings = {field.name: f"some {field.name}" for field in fields(Config)}
    assert json.loads(first_request(call, job, **settings).content)["config"] == settings
    assert json.loads(first_request(call, job, seed=0).content)["config"] == {"seed": 0, "steps": 5}


def test_a_job_with_no_settings_sends_no_config_so_that_it_may_inherit_one(client):
    assert json.loads(first_request(client.train, GRAPH).content) == {"graph": GRAPH}


@pytest.mark.parametrize("name", ["train", "estimate"])
def test_predict_false_reaches_the_service(client, name):
    request = first_request(getattr(client, name), {"graph": GRAPH, "predict": "user-item"}, predict=False)
    assert json.loads(request.content)["predict"] is False


@pytest.mark.parametrize("call", PUBLIC_CALLS, ids=lambda call: call.__qualname__)
def test_a_public_call_names_and_documents_each_argument(call):
    _, *parameters = inspect.signature(call).parameters.values()
    assert [one.name for one in parameters if one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL)] == []
    documented = inspect.getdoc(call).splitlines()
    assert [one.name for one in parameters if one.name not in documented] == []
