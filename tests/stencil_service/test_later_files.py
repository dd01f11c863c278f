"""Which sent file stands for each member of the zip that a graph came in."""

import zipfile

import pytest

from stencil_service.jobs.mappings import _SentFiles
from stencil_tables import parse_mapping

MAPPING = parse_mapping(
    "tables: [{file: shop.zip, member: a/products.csv, type: product, id: id},"
    " {file: shop.zip, member: a/sales.csv, source: customer, target: product}]"
)
UNSENT = ("shop.zip", "a/products.csv")


@pytest.mark.parametrize(
    ("name", "members", "expected"),
    [
        ("sales.csv", [], [UNSENT, ("sales.csv", None)]),
        ("sales.jsonl", [], [UNSENT, ("sales.jsonl", None)]),
        ("sales.csv.zip", ["sales.csv"], [UNSENT, ("sales.csv.zip", None)]),
        ("may.zip", ["products.csv", "sales.csv"], [("may.zip", "a/products.csv"), ("may.zip", "a/sales.csv")]),
    ],
)
def test_later_rows_come_in_another_zip_or_under_a_members_name(tmp_path, name, members, expected):
    path = tmp_path / "upload"
    path.touch()
    for member in members:
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(member, "a,b\n1,2\n")
    sent = _SentFiles(MAPPING, {name: path})
    layouts = [sent.redirect(table.layout) for table in MAPPING.tables]
    assert [(layout.file, layout.member) for layout in layouts] == expected
    assert [layout.name for layout in layouts] == ["products", "sales"]
