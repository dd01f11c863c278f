"""JSON lines, RDF, GraphML and zips; and the formats that are refused by name."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pytest

from stencil_cli.drafting import drafted
from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables
from stencil_tables.sources.files import unpacked_size
from tests.stencil_tables.helpers import as_csv, content_of, drafted_reading, edges_of, relations_of, sizes_of
from tests.stencil_tables.test_workbooks import workbook

SHOPS = [{"id": f"s{n}", "name": f"Shop, {n}", "town": f"Town {'ABCDEF'[n % 6]}", "rent": 9.125 * n} for n in range(30)]
SHOP_ROWS = [list(SHOPS[0]), *(list(shop.values()) for shop in SHOPS)]
VISIT_ROWS = [("user_id", "shop_id"), *((f"u{n % 11}", f"s{n * 7 % 30}") for n in range(90))]
SHOPS_CSV, VISITS_CSV = as_csv(SHOP_ROWS), as_csv(VISIT_ROWS)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def drafted_from(write):
    return lambda contents: drafted_reading(write(contents))


SAVED = {
    "shops.ndjson": json_lines(SHOPS),
    "shops.jsonl": "\ufeff" + json_lines(SHOPS).replace("\n", "\r\n\r\n"),
    "shops.jsonl.gz": gzip.compress(json_lines(SHOPS).encode()),
    "shops.json": json_lines(SHOPS),
    "shops.txt": json_lines(shop | {"id": {"$oid": shop["id"]}} for shop in SHOPS).rstrip(),
    "shops.csv.zip": zipped({"shops.csv": SHOPS_CSV, "__MACOSX/._shops.csv": b"\0\5\26\7"}),
    "Archive.zip": zipped({"a/": "", "a/shops.csv": SHOPS_CSV, "a/.DS_Store": b"\0", "a/README.txt": "Of shops."}),
    "parquet.zip": zipped({"shops.parquet": pd.DataFrame(SHOPS).to_parquet()}),
    "gzip.zip": zipped({"shops.ndjson.gz": gzip.compress(json_lines(SHOPS).encode())}),
    "workbook.zip": zipped({"all.xlsx": workbook({"Shops": SHOP_ROWS})}),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_format_gives_what_the_csv_does(drafted_from, name):
    reading = drafted_from({name: SAVED[name]})
    assert sizes_of(reading.graph) == {"shop": 30, "town": 6}
    assert content_of(reading) == content_of(drafted_from({"shops.csv": SHOPS_CSV}))


def test_json_lines_may_nest_and_differ(read):
    records = [{"a": 2**70, "to": {"b": ["x", "y"]}}, {"a": "7", "to": {"b": None}}, {"to": {"b": ["x"]}, "a": 7.0}]
    reading = read(json_lines(records), "source: A, target: to.b", file="t.jsonl")
    assert set(edges_of(reading)) == {(str(2**70), "x"), (str(2**70), "y"), ("7", "x")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "b": 2}\n\n[1, 2]\n', "row 3: '[1, 2]' is not a JSON object"),
        ('{"a": 1, "b": 2}\n{"a": 1, "b', "row 2: "),
        ('{"a": 1, "bb": 2}\n', "has no column 'b'. Did you mean 'bb'?"),
    ],
)
def test_faulty_json_lines_are_told_where(refusal, text, message):
    assert message in refusal(text, file="t.jsonl")


def test_the_start_of_json_lines_is_enough_for_a_draft(write):
    assert draft_mapping(write({"shops.jsonl": json_lines(SHOPS)[:-20]}))["tables"][0]["type"] == "shop"


FACTS = [(f"p{n}", link, f"{tail}{n % 4}") for n in range(20) for link, tail in (("born", "city"), ("works", "firm"))]
PREFIX = "@prefix ex: <http://x.org/> .\n"
TURTLE = PREFIX + "".join("ex:{} ex:{} ex:{} .\n".format(*fact) for fact in FACTS)
QUADS = "".join("<http://x.org/{}> <http://x.org/{}> <http://x.org/{}> <x:g> .\n".format(*fact) for fact in FACTS)
RDF = {
    "facts.ttl": TURTLE,
    "facts.txt": "# Facts\n" + TURTLE,
    "short.ttl": PREFIX
    + "".join(f"ex:p{n} ex:born ex:city{n % 4} ;\n  ex:works ex:firm{n % 4} .\n" for n in range(20)),
    "facts.trig": TURTLE.replace(PREFIX, PREFIX + "ex:g {\n") + "}",
    "facts.nq": QUADS,
    "facts.dat": QUADS,
    "facts.zip": zipped({"facts.ttl": TURTLE}),
}


@pytest.mark.parametrize("name", RDF)
def test_each_syntax_of_rdf_gives_the_facts(drafted_from, name):
    graph = drafted_from({name: RDF[name]}).graph
    assert sizes_of(graph) == {"entity": 28}
    assert relations_of(graph) == {"entity born entity": 20, "entity works entity": 20}
    assert "http://x.org/p0" in graph.nodes["entity"].ids


def test_a_node_with_no_name_has_one_id_in_every_reading(read):
    keys = "table: edges, source: subject, target: object"
    first, again, other = (
        edges_of(read(f"<a> <knows> [ <age> {age} ], _:b .", keys, file="t.ttl")) for age in (30, 30, 31)
    )
    assert first == again
    assert (len(first), set(first) & set(other)) == (2, {("a", "_:b")})


def test_all_of_a_things_keywords_are_used(drafted_from):
    label = "http://www.w3.org/2000/01/rdf-schema#label"
    text = "".join(
        f"<x:{n}> <x:/knows> <x:{(n + 1) % 12}> .\n"
        f'<x:{n}> <{label}> "Ding {n}"@de .\n<x:{n}> <{label}> "Thing {n}"@en .\n'
        f'<x:{n}> <x:/keyword> "{["red", "blue"][n % 2]}" .\n'
        f'<x:{n}> <x:/keyword> "{["big", "small", "wee"][n % 3]}" .\n'
        for n in range(12)
    )
    reading = drafted_from({"things.nt": text})
    words = {name.rpartition(" ")[2] for name in reading.transforms.column_names("entity")}
    assert {word.rpartition("=")[2] for word in words} == {"red", "blue", "big", "small", "wee"}
    assert reading.graph.nodes["entity"].names[0] == "Thing 0"
    assert reading.counts[0]["surplus_literals"] == {"name": 12}


GRAPHML = """<?xml version="1.0"?><graphml{namespace}>
<graph edgedefault="undirected"><node id="a"/><node id="b"><graph edgedefault="directed">
  <node id="b1"/><node id="b2" yfiles.foldertype="group">
  <graph><node id="b3"/><edge source="b3" target="a"/></graph></node>
  <edge source="b1" target="b2"/></graph></node><edge source="a" target="b"/></graph>
<graph edgedefault="directed"><node id="c"/><node id="d"/><edge source="c" target="d"/></graph></graphml>"""


@pytest.mark.parametrize("namespace", [' xmlns="http://graphml.graphdrawing.org/xmlns"', ""])
def test_nested_and_further_graphs_are_read(drafted_from, namespace):
    reading = drafted_from({"g.graphml": GRAPHML.format(namespace=namespace)})
    assert set(edges_of(reading)) == {("a", "b"), ("b1", "b2"), ("b3", "a"), ("c", "d")}


FOLDER = {
    "shop/shops.csv": SHOPS_CSV,
    "shop/visits.csv": VISITS_CSV,
    "shop/logo.png": b"\x89PNG",
    "shop/meta.json": "{}",
}


def test_a_zipped_folder_is_drafted_as_its_files_are(write, drafted_from):
    expected = content_of(drafted_from({"shops.csv": SHOPS_CSV, "visits.csv": VISITS_CSV}))
    files = write({"shop.zip": zipped(FOLDER)})
    draft = draft_mapping(files)
    mapping = parse_mapping(parse_mapping(draft).to_dict())
    assert [(table.layout.member, table.layout.name) for table in mapping.tables] == [
        ("shop/shops.csv", "shops"),
        ("shop/visits.csv", "visits"),
    ]
    assert content_of(read_tables(mapping, files)) == expected
    assert "'shop/logo.png'" in " ".join(draft.comments)


def test_the_command_drafts_a_folder(tmp_path):
    (tmp_path / "shop").mkdir()
    for name, content in FOLDER.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    draft = drafted([str(tmp_path / "shop")], tmp_path)
    assert [table["file"] for table in draft["tables"]] == ["shop/shops.csv", "shop/visits.csv"]


def test_a_join_may_take_from_another_member(read):
    join = "join: {member: shops.csv, by: shop_id, id: id, take: town}"
    reading = read(zipped(FOLDER), f"member: visits.csv, source: user_id, target: town, {join}", file="t.zip")
    assert sizes_of(reading.graph) == {"user_id": 11, "town": 6}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (zipped(FOLDER), "", "Name one in 'member'"),
        (zipped(FOLDER), "member: shop/visit.csv,", "Did you mean 'shop/visits.csv'?"),
        (zipped(FOLDER)[:-30], "", "cannot be read as a zip"),
        (zipped({}), "", "is an empty zip"),
        (zipped({"t.csv": "a,b\n1,2\n"}, zipfile.ZIP_BZIP2), "", "is not compressed by Deflate"),
        (zipped({"t.csv": "a,b\n1,2\n"}, zipfile.ZIP_STORED).replace(b"1,2", b"1,3"), "", "Bad CRC-32"),
        (zipped({"t.zip": zipped({"t.csv": "a,b\n1,2\n"})}), "", "is a zip in a zip"),
        (zipped({"t.xls": "a,b\n1,2\n"}), "", "'t.zip/t.xls' is an old or password-protected Office file"),
    ],
    ids=["several", "misspelt", "cut", "empty", "bzip2", "damaged", "nested", "unread"],
)
def test_a_zip_that_cannot_be_read_is_told_why(refusal, content, keys, message):
    assert message in refusal(content, f"{keys} source: a, target: b", file="t.zip")


def test_what_is_packed_again_inside_a_zip_counts_in_full(write):
    spaces = b" " * 2**20
    members = {
        "broken.csv.gz": b"\x1f\x8b?",
        "a.csv": spaces,
        "b.csv.gz": gzip.compress(spaces),
        "c.xlsx": zipped({"s": spaces}),
    }
    assert unpacked_size(write({"t.zip": zipped(members)})["t.zip"]) == 3 * 2**20 + 3


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("file", "content", "name"),
    [
        ("t.csv", bz2.compress(b"a,b\n1,2\n"), "bzip2"),
        ("t", lzma.compress(b"a,b\n1,2\n"), "xz"),
        ("t.gz", tarred(), "tar archive"),
        ("t.txt", json.dumps(SHOPS), "JSON document"),
        ("t.txt", json.dumps(SHOPS, indent=2), "JSON document"),
        ("t.xlsx", "<html><table><tr><td>a,b", "HTML"),
        ("t.csv", '<?xml version="1.0"?>\n<a/>', "XML"),
        ("t.gexf", '<?xml version="1.0"?>\n<gexf/>', "GEXF"),
        ("t.rdf", '<?xml version="1.0"?>\n<rdf:RDF/>', "RDF/XML"),
        ("t.gml", "graph [\n  node [ id 0 ]\n]\n", "GML"),
        ("t.net", "*Vertices 2\n*Edges\n1 2\n", "Pajek"),
        ("t.sql", "INSERT INTO t VALUES (1,2);\n", "SQL dump"),
        ("t.ods", zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_format_that_is_not_read_is_refused_by_its_name(write, file, content, name):
    with pytest.raises(TableError, match=f"is .*{name}.*, which Stencil does not read"):
        draft_mapping(write({file: content}))


def test_a_workbook_is_loaded_once_however_many_sheets_it_has(write, monkeypatch):
    """Each loading looks into every sheet, so one for each sheet would take quadratic time."""
    files = write({"visits.xlsx": workbook({f"Visits {number}": VISIT_ROWS[:20] for number in range(12)})})
    loads = []
    load = openpyxl.load_workbook
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *given, **options: loads.append(1) or load(*given, **options))
    assert len(drafted_reading(files).counts) == 12
    assert len(loads) == 2  # for the draft, and for the reading
