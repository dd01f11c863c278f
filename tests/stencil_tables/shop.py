"""A small shop's database, with awkward names, an empty table, pictures and a key of two columns."""

import random
from datetime import date

from sqlalchemy import (
    Column,
    Date,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    Table,
    Text,
)

from stencil_tables.sources.connections import engine_for
from stencil_tables.sources.urls import parse_url


class Bytes(LargeBinary):
    def bind_processor(self, dialect):
        """DuckDB's driver has no `Binary` to wrap them in, and the others need none."""


def make_shop(url, *, declared=True):
    rng, tables = random.Random(0), MetaData()

    def key(name):
        return Column(name, Integer, primary_key=declared, autoincrement=False)

    def to(name, other):
        return Column(name, Integer, *[ForeignKey(other)] * declared)

    shelf = [ForeignKeyConstraint(["aisle", "bay"], ["shelves.aisle", "shelves.bay"])] * declared
    contents = {
        Table("staff", tables, key("id"), Column("name", Text), to("reports_to", "staff.id")): [
            (n, f"Clerk {n}", 1 if n > 1 else None) for n in range(1, 6)
        ],
        Table("shelves", tables, key("aisle"), key("bay"), Column("height", Integer)): [
            (aisle, bay, rng.randrange(100, 200)) for aisle in range(1, 4) for bay in range(1, 4)
        ],
        Table(
            "customers",
            tables,
            key("id"),
            Column("First Name", Text),
            Column("Last Name", Text),
            Column("phone", Text),
            to("contact_id", "staff.id"),
        ): [
            (n, *(("Ann", "Lee") if n == 1 else (f"First{n}", f"Last{n}")), f"+1 555 010 {n:04}", 2 + n % 3)
            for n in range(1, 31)
        ],
        Table(
            "products",
            tables,
            key("id"),
            Column("name", Text),
            Column("price: 100%", Numeric(8, 2)),
            Column("photo", Bytes),
            Column("aisle", Integer),
            Column("bay", Integer),
            *shelf,
        ): [(n, f"Product {n}", n / 4, bytes([n, 255, 0]), 1 + n % 3, 1 + n // 15) for n in range(1, 41)],
        Table("orders", tables, key("id"), to("customer_id", "customers.id"), Column("placed", Date)): [
            (n, 1 + n % 30, date(2024, 1 + n % 12, 1 + n % 28)) for n in range(1, 91)
        ],
        Table(
            "Order Lines",
            tables,
            key("id"),
            to("order_id", "orders.id"),
            to("product_id", "products.id"),
            Column("quantity", Integer),
        ): [(n, 1 + n % 90, 1 + n % 3 + 3 * rng.randrange(13), rng.randrange(1, 4)) for n in range(1, 301)],
        Table("coupons", tables, key("id"), to("customer_id", "customers.id")): [],
        Table("migrations", tables, Column("version", Text)): [("0001",)],
    }
    engine = engine_for(parse_url(url))
    with engine.begin() as connection:
        tables.create_all(connection)
        for table, rows in contents.items():
            if rows:
                connection.execute(table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in rows])
    engine.dispose()
    return url
