import orjson
import pytest
import torch

from stencil_client import ClientError
from stencil_client.sources import read_source
from stencil_client.transport import as_json
from stencil_core import Graph
from stencil_core.graph.example import example_job
from tests.stencil_core.graph.io.pyg.forms import EDGE_FORMS, LABELS, NO_CLASSES, X_FORMS, X, hetero, plain
from tests.stencil_core.graphs import contents

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

WEIGHTS = torch.tensor([0.5, 3])
DATA = {
    "Data": plain,
    "to_pyg": Graph.from_dict(example_job(12)["graph"]).to_pyg,
    "one column of x": lambda: hetero({"x": X[:, 0]}),
    **{f"edges, {name}": lambda form=form: form(hetero()) for name, form in EDGE_FORMS.items()},
    **{f"weights, {name}": lambda form=form: form(hetero(edge_weight=WEIGHTS)) for name, form in EDGE_FORMS.items()},
    **{f"x, {name}": lambda form=form: hetero({"x": form(X)}) for name, form in X_FORMS.items()},
    **{f"y, {name}": lambda y=y: hetero({"y": y}) for name, (y, _) in LABELS.items()},
}


def as_sent(data):
    return Graph.from_dict(orjson.loads(as_json(read_source(data)["graph"])))


@pytest.mark.parametrize("make", DATA.values(), ids=DATA)
def test_the_client_sends_the_graph_that_the_library_reads(make):
    assert contents(as_sent(make())) == contents(Graph.from_pyg(make()))


@pytest.mark.parametrize("name", NO_CLASSES)
def test_a_y_without_classes_is_never_dropped_in_silence(name):
    with pytest.warns(UserWarning, match="The y of 'paper' gives no labels"):
        assert as_sent(hetero({"y": NO_CLASSES[name][0]})).nodes["paper"].labels is None


@pytest.mark.parametrize(("row", "cause"), [(3, "an edge names row 3"), (-1, "0 or more")])
def test_an_edge_to_no_node_is_refused(row, cause):
    with pytest.raises(ClientError, match=cause):
        read_source(hetero(edge_index=torch.tensor([[row], [0]])))
