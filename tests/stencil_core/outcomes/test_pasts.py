import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.errors import StencilError
from stencil_core.outcomes import History
from stencil_core.outcomes.pasts import dated_tables, events_of, latest_times
from tests.stencil_core.dated import at, outcome, rows_of

ALL = slice(0, 1000)


def test_every_table_that_is_listed_for_a_type_can_be_asked_about(history):
    tables = {table.name: table for table in dated_tables(history)}
    assert tables["orders"].columns == {"amount": "number", "channel": "text"}
    leads = {name: lead for name, table in tables.items() for lead in table.leads_to if lead.type == "customer"}
    assert sorted(leads["transfers"].by) == ["source", "target"]
    for name in "orders", "lines", "transfers":
        assert leads[name].own
        for by in leads[name].by:
            assert len(outcome(table=name, by=by).examples(history, "customer")) > 0


def test_a_graph_with_no_times_lists_no_table():
    edges = [{"source_type": "a", "target_type": "b", "source": [0], "target": [0]}]
    assert dated_tables(History(Graph.from_dict({"edges": edges}))) == []


def test_events_are_a_nodes_own_rows_newest_first(rows, history):
    customer = rows["orders"][-1]["customer"]
    (row,) = rows_of(history, [customer])
    orders = [order for order in rows["orders"] if order["customer"] == customer]
    events, total = events_of(history, "customer", row, table="orders", page=ALL)
    ids = {node_type: nodes.ids for node_type, nodes in history.graph.nodes.items()}
    found = [(*(ids[kind][place] for kind, place in one.nodes), one.time, one.values["amount"]) for one in events]
    assert set(found) == {(one["id"], one["store"], float(at(one["day"])), one["amount"]) for one in orders}
    assert total == len(orders)

    everything, total = events_of(history, "customer", row, page=ALL)
    assert {"orders", "transfers"} <= {event.table for event in everything}
    assert [event.time for event in everything] == sorted((event.time for event in everything), reverse=True)
    assert events_of(history, "customer", row, page=slice(1, 3)) == (everything[1:3], total)
    moment = everything[2].time
    earlier, _ = events_of(history, "customer", row, as_of=moment, page=ALL)
    assert earlier == [event for event in everything if event.time <= moment]
    assert latest_times(history, "customer", np.array([row]), moment + 1).tolist() == [moment]
    assert latest_times(history, "customer", np.array([row]), 0).tolist() == [-np.inf]


def test_a_table_that_does_not_lead_to_the_node_is_refused(history):
    with pytest.raises(StencilError, match=r"No key leads from the rows of 'transfers' to 'product'.*'lines'"):
        events_of(history, "product", 0, table="transfers", page=ALL)
