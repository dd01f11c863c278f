import json
import unicodedata
import zlib

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import select, text

from stencil_core.graph.columns import Coded, Ids, Names
from stencil_core.graph.nodes import Nodes
from stencil_service.errors import NotFoundError
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import drop_segment
from stencil_service.store import migrate
from stencil_service.store.models import Base, Job, Segment
from stencil_service.store.results import node_search, nodes
from stencil_service.store.results.collections import Collection
from stencil_service.store.results.nodes import NodeRow
from stencil_service.store.results.segments import write_segment

COUNT = 5 * nodes.BLOCK_NODES + 3
IDS = [f"n{row}" for row in range(COUNT - 3)] + ["a\xa0b", 'É%_\\"', "an1"]
NAMES = [f"Name {row}" if row % 3 else None for row in range(COUNT)]
LABELS = [["x", f"y{row % 2}"] if row % 4 else None for row in range(COUNT)]
ROWS = list(map(NodeRow, range(COUNT), IDS, NAMES, LABELS))


@pytest.fixture(autouse=True)
def few_at_once(monkeypatch):
    monkeypatch.setattr(nodes, "BLOCKS_AT_ONCE", 2)
    monkeypatch.setattr(node_search, "_BLOCKS_AT_ONCE", 2)


def assert_whole(store, segment):
    with store.database.ask() as session:
        collection = Collection(store, session, "job", [segment])
        assert list(collection.by_id(session, [*IDS, "other"]).values()) == ROWS
        assert collection.by_position(session, range(COUNT)) == dict(enumerate(ROWS))
        assert nodes.ids_at(session, segment, list(range(31, 130))) == IDS[31:130]

        def found(part, limit=COUNT, offset=0):
            rows, total = collection.search(session, part, limit, offset)
            return [row.id for row in rows], total

        starting = [node for node in IDS if node.startswith("n1")]
        assert found("N1") == ([*starting, "an1"], len(starting) + 1)
        assert found("n", 2, 40) == (IDS[40:42], COUNT)
        assert [found(part)[0] for part in ("é%_\\", "A B", "name 100", "%%")] == [[IDS[-2]], [IDS[-3]], ["n100"], []]


@pytest.mark.parametrize("is_packed", [False, True], ids=["lists", "columns"])
def test_every_node_is_found_by_id_position_and_text_until_it_is_dropped(store, queue, is_packed):
    given = (
        Nodes(Ids.of(IDS), Names.of(NAMES), labels=Coded.of(LABELS)) if is_packed else Nodes(IDS, NAMES, labels=LABELS)
    )
    segment = write_segment(store, leases.claim(store, Job, queue(), "worker"), "a", given, np.ones((COUNT, 2), "f4"))
    assert_whole(store, segment)
    drop_segment(store, segment)
    with store.database.ask() as session, pytest.raises(NotFoundError):
        nodes.nodes_by_id(session, segment, ["n1"])


def test_nodes_that_are_often_asked_about_are_held_until_some_are_erased(store, queue):
    lease = leases.claim(store, Job, queue(), "worker")
    segment = write_segment(store, lease, "a", Nodes(IDS, NAMES, labels=LABELS), np.ones((COUNT, 2), "f4"))

    def fourth():
        with store.database.ask() as session:
            return nodes.nodes_by_position(session, segment, {3}, store.cache)[3]

    assert [fourth() for _ in range(4)] == [ROWS[3]] * 4
    with store.database.write() as session:
        nodes.erase_nodes(session, segment, [3])
    assert fourth() == ROWS[3]
    segment.erased = 1
    assert fourth().id == ""


def test_the_rows_of_schema_0006_become_blocks(store):
    config = Config()
    config.set_main_option("script_location", str(migrate._SCRIPTS))
    with store.database.write() as session:
        Base.metadata.drop_all(connection := session.connection())
        session.execute(text("DROP TABLE alembic_version"))
        if store.database.is_postgres:
            session.execute(text("DROP SCHEMA vectors"))
        config.attributes["connection"] = connection
        command.upgrade(config, "0006")
        for number, rows in (1, ROWS), (2, ROWS[:40]):  # the second was cut short
            session.execute(text(f"INSERT INTO segments VALUES ({number}, 'job', {number}, 'a', {COUNT}, 2, '[]')"))
            columns = "segment_id, position, id, id_hash, name, label, labels, search_text"
            insert = f"INSERT INTO nodes ({columns}) VALUES (:{columns.replace(' ', ' :')})"
            session.execute(text(insert), [as_released(row) | {"segment_id": number} for row in rows])
    migrate.migrate(store.database)
    with store.database.read() as session:
        assert_whole(store, session.scalar(select(Segment).where(Segment.id == 1)))


def as_released(row):
    return row._asdict() | {
        "id_hash": zlib.crc32(row.id.encode()),
        "label": row.label and row.label[0],
        "labels": row.label and json.dumps(row.label),
        "search_text": unicodedata.normalize("NFKC", f"\x1f{row.id}\x1f{row.name or ''}\x1f").casefold(),
    }
