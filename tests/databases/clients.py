"""Another client of a database, which goes through the driver alone."""

import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pymysql
import pytest
from sqlalchemy import make_url

from stencil_tables import draft_mapping, parse_mapping, read_tables, write_mapping
from stencil_tables.sources.connections import connect


def on(*kinds):
    return pytest.mark.parametrize("url", kinds, indirect=True)


def kind_of(url):
    return url.partition(":")[0]


def opened(url):
    parsed = make_url(url)
    if kind_of(url) == "mysql":
        address = {"host": parsed.host, "port": parsed.port, "database": parsed.database}
        return pymysql.connect(**address, user=parsed.username, autocommit=True, ssl_disabled=True)
    if kind_of(url) == "postgresql":
        return psycopg.connect(url, autocommit=True, client_encoding="utf8")
    if kind_of(url) == "sqlite":
        return sqlite3.connect(parsed.database, isolation_level=None)
    return duckdb.connect(parsed.database)


def run(url, script):
    """Gives the rows of the last statement."""
    with closing(opened(url)) as connection:
        cursor = connection.cursor()
        for statement in script.split(";"):
            cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else None


def values(rows):
    return "VALUES " + ", ".join(map(str, rows))


def as_new_user(url, grants):
    """The URL for a user who has only these. USER stands for its name."""
    user = "u" + url[-20:]
    run(url, f"CREATE USER {user}; {grants.replace('USER', user)}")
    return make_url(url).set(username=user).render_as_string()


def drafted(url):
    """The draft's text, and what it reads with no edit."""
    with connect(url) as database:
        files = {database.name: database}
        text = write_mapping(draft_mapping(files))
        return text, read_tables(parse_mapping(text), files)


def read_from(database, *entries):
    return read_tables(parse_mapping({"database": database.name, "tables": list(entries)}), {database.name: database})
