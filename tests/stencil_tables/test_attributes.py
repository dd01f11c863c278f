import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.graph.attributes import values_at
from stencil_core.graph.updating import update_graph
from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables
from tests.changes import contents

HEADER = "id,title,maker,words,price,zip,stock,added,tags\n"
ROWS = [
    'a,Kettle,acme,boils water fast,"$1,999.00",02134,Yes,2024-03-17,x|Y\n',
    "b,Pan,acme,fries eggs fast,20,10001,no,2024-03-18,\n",
    "c,Pot,bolt,boils eggs,N/A,,,,x\n",
]
TABLE = {
    "file": "shop.csv",
    "type": "item",
    "id": "id",
    "name": "title",
    "links": {"maker": "maker"},
    "features": [{"words": "text"}, "price"],
    "attributes": ["price", "zip", "stock", "added", "tags"],
    "split": {"tags": "|"},
}


def read(tmp_path, text, table=TABLE, **options):
    (path := tmp_path / "shop.csv").write_text(text)
    mapping = parse_mapping(parse_mapping({"tables": [table]}).to_dict())
    return read_tables(mapping, {"shop.csv": path}, **options)


def test_kinds_are_read_as_people_write_them(tmp_path):
    attributes = read(tmp_path, HEADER + "".join(ROWS)).graph.nodes["item"].attributes
    assert values_at(attributes, np.array([0, 2])) == [
        {"price": 1999, "zip": "02134", "stock": True, "added": "2024-03-17", "tags": ["x", "Y"]},
        {"price": None, "zip": None, "stock": None, "added": None, "tags": ["x"]},
    ]
    with pytest.raises(TableError, match="'Kettle' is neither true nor false"):
        read(tmp_path, HEADER + "".join(ROWS), TABLE | {"attributes": {"title": "boolean"}, "split": {}})


@pytest.mark.parametrize("others", ["", "b,2024-03-18\n"], ids=["alone", "among dates"])
@pytest.mark.parametrize("use", ["attributes", "features"])
def test_a_number_is_a_date_only_where_it_can_mean_nothing_else(tmp_path, others, use):
    def dated(cell):
        table = {"file": "shop.csv", "type": "item", "id": "id", "links": {"day": "id"}, use: {"added": "date"}}
        return read(tmp_path, f"id,added\na,{cell}\n{others}", table).graph

    for number, day in ("2024", "2024-01-01"), ("20240304", "2024-03-04"), ("1709510400", "2024-03-04"):
        assert contents(dated(number)) == contents(dated(day))
    with pytest.raises(TableError, match="'45355' is a number, not a date"):
        dated("45355")


def test_a_changed_row_replaces_what_its_columns_say_and_keeps_the_rest(tmp_path):
    first = read(tmp_path, HEADER + "".join(ROWS))
    table = {key: TABLE[key] for key in ("file", "type", "id", "links")} | {
        "features": ["words"],
        "attributes": ["zip"],
    }
    options = {"transforms": first.transforms, "earlier": first.graph}
    rows = read(
        tmp_path, "id,maker,words,zip\nb,bolt,boils,99999\nc,bolt,boils eggs,\n", table, is_update=True, **options
    )
    change = update_graph(first.graph, rows.as_update())
    final = HEADER + ROWS[0] + "b,Pan,bolt,boils,20,99999,no,2024-03-18,\n" + ROWS[2]
    assert contents(change.graph) == contents(read(tmp_path, final, **options).graph)
    assert change.reembedded["item"].tolist() == [1]


def test_a_word_that_no_node_has_is_blanked(tmp_path):
    first = read(tmp_path, HEADER + "".join(ROWS) + "d,Lid,bolt,lid,1,,,,\n")
    graph = update_graph(first.graph, {"remove": {"nodes": {"item": ["b", "c"]}}}).graph
    assert first.transforms.without_unused(graph).encoders["item"][0].vocabulary == ["boils", "", "fast"]


def test_a_draft_offers_what_one_would_filter_by(tmp_path):
    rows = "".join(f"{n},Film {n},D{n % 7},{1990 + n % 9},{'FR' if n % 3 else 'DE'},u{n}@x.org\n" for n in range(60))
    (path := tmp_path / "films.csv").write_text("id,title,director,year,country,email\n" + rows)
    assert draft_mapping({"films.csv": path})["tables"][0]["attributes"] == ["year", "country"]


def test_a_graph_whose_cell_repeats_an_item_can_be_loaded(tmp_path):
    graph = read(tmp_path, HEADER + "".join(ROWS).replace("x|Y", "x|x")).graph
    graph.save(tmp_path / "graph.npz")
    assert contents(Graph.load(tmp_path / "graph.npz")) == contents(graph)
