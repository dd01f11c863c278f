import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stencil_tables import TableError, parse_mapping, read_tables


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or a dict of columns as Parquet. As in an upload, paths have no suffix."""

    def write(contents):
        paths = {name: tmp_path / str(number) for number, name in enumerate(contents)}
        for name, content in contents.items():
            if isinstance(content, dict):
                pq.write_table(pa.table(content), paths[name])
            else:
                paths[name].write_bytes(content.encode() if isinstance(content, str) else content)
        return paths

    return write


@pytest.fixture
def read_all(write):
    return lambda mapping, contents, **options: read_tables(parse_mapping(mapping), write(contents), **options)


@pytest.fixture
def read(read_all):
    """Reads one table, given the keys of its entry in the mapping."""

    def read(content, keys="source: a, target: b", *, file=None, **options):
        file = file or ("t.parquet" if isinstance(content, dict) else "t.csv")
        return read_all(f"tables: [{{file: {file}, {keys}}}]", {file: content}, **options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*arguments, **options):
        with pytest.raises(TableError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return refusal
