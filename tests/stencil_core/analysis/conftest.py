import csv

import pytest

from stencil_tables import parse_mapping, read_tables


@pytest.fixture
def read_rows(tmp_path):
    """Reads rows as nodes of the type `thing`, and gives the graph and the names of their feature columns."""

    def read(rows, keys):
        path = tmp_path / "things.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, ["id", *rows[0]])
            writer.writeheader()
            writer.writerows({"id": f"t{number}", **row} for number, row in enumerate(rows))
        mapping = parse_mapping(f"tables: [{{file: things.csv, type: thing, id: id, {keys}}}]")
        reading = read_tables(mapping, {path.name: path})
        return reading.graph, reading.transforms.column_names("thing")

    return read
