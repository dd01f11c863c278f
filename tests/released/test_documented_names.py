"""What a release's docs show stays where it is. To drop one of its names, give the upgrade step in CHANGELOG.md."""

import dataclasses
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from typer.main import get_command

from tests.released import names_0_1_0, names_0_2_0

RELEASES = [names_0_1_0, names_0_2_0]

# A parameter before `/` is held to its place alone, since the docs never name it. One with `=` may be left out.
CALLS = [(module, call) for release in RELEASES for module, calls in release.CALLS.items() for call in calls]
COMMANDS = [command for release in RELEASES for command in release.COMMANDS.items()]
ROUTES = [route for release in RELEASES for route in release.ROUTES.items()]
SETTINGS = {setting for release in RELEASES for setting in release.SETTINGS.split()}


@pytest.mark.parametrize(("module", "call"), CALLS)
def test_a_documented_call_still_fits(module, call):
    name, _, parameters = call.partition("(")
    signature = inspect.signature(resolve_name(f"{module}:{name}"))
    shown = inspect.signature(eval(f"lambda {parameters[:-1].replace('=', '=None')}: None")).parameters.values()

    def bound(given, by_name):
        placed = [one.name for one in given if one.kind not in by_name]
        return signature.bind(*placed, **{one.name: one.name for one in given if one.kind in by_name}).arguments

    keyword, either = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    assert bound(shown, by_name=[keyword]) == bound(shown, by_name=[keyword, either])
    assert bound([one for one in shown if one.default is one.empty], by_name=[keyword]) is not None


@pytest.mark.parametrize(("error", "base"), names_0_1_0.ERRORS.items())
def test_an_error_stays_in_its_family(error, base):
    assert issubclass(resolve_name(error), resolve_name(base))


def test_the_librarys_results_keep_their_attributes():
    from stencil_core import Graph, Stencil
    from stencil_core.analysis.scores import score
    from stencil_core.graph.example import example_job
    from stencil_core.graph.ranking import rank_metapaths

    graph, reports = Graph.from_dict(example_job(40)["graph"]), []
    model = Stencil(["paper-author-paper"], steps=1).fit(graph, on_progress=reports.append)
    best = rank_metapaths(graph, "paper")[0]
    for result, names in [
        (graph, "nodes warnings"),
        (graph.nodes["paper"], "ids labels"),
        (model, "metapath_weights losses warnings config"),
        (model.config, names_0_1_0.CONFIG),
        (reports[-1], "phase step loss seconds_left"),
        (score(model.embed(), graph.nodes["paper"].labels), "micro_f1 macro_f1 nmi ari"),
        (best, "metapath chosen extent reason"),
        (best.extent, "coverage neighbours pairs edges"),
    ]:
        assert [name for name in names.split() if not hasattr(result, name)] == [], type(result)


def test_a_reading_keeps_its_attributes():
    names = {field.name for field in dataclasses.fields(resolve_name("stencil_tables:Reading"))}
    assert names >= {"graph", "counts", "transforms"}


@pytest.mark.parametrize(("command", "options"), COMMANDS)
def test_a_command_keeps_its_options(command, options):
    parameters = get_command(resolve_name("stencil_cli.main:cli")).commands[command].params
    assert set(options.split()) <= {option for one in parameters for option in [*one.opts, *one.secondary_opts]}


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_every_route_keeps_its_options(service):
    served = {
        f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}": {one["name"] for one in operation.get("parameters", [])}
        for path, operations in service.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
    }
    assert [route for route, _ in ROUTES if route not in served] == []
    assert [(route, name) for route, names in ROUTES for name in names.split() if name not in served[route]] == []


def test_every_setting_is_still_there():
    # tests/test_docs.py holds this page to the settings that the code reads.
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    documented = set(re.findall(r"^\| `STENCIL_(\w+)`", page, re.MULTILINE))
    assert SETTINGS - documented == set()
