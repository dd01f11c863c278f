"""Databases' URLs. A password is used to connect, and is never stored or shown."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from stencil_tables.errors import TableError

if TYPE_CHECKING:
    from sqlalchemy import URL

FILE_DATABASES = ("sqlite", "duckdb")

_SECRET_OPTION = re.compile("pass(?!file)|pwd|secret|token|credentials_|odbc_connect", re.IGNORECASE)


def is_url(name: str) -> bool:
    """Or any other connection string, which must not be echoed as a file that is missing."""
    return bool(re.match(r"(?i)[a-z][\w+:]+://|[\w+]{2,}:.*@|(.*[\s;?&])?(password|pwd)\s*=", name))


def parse_url(text: str) -> "URL":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    with suppress(ArgumentError, ValueError):
        url = make_url(text)
        # An @ after the first means that part of the password was taken for the host.
        if url.get_backend_name() in FILE_DATABASES or "@" not in f"{url.host}{url.database}":
            return url
    raise TableError(
        "A database's URL must be as in postgresql://user:password@host:5432/name. In a password, write @ as %40."
    )


def public_name(url: "URL") -> str:
    options = {key: value for key, value in url.query.items() if not _SECRET_OPTION.search(key)}
    return url._replace(password=None).set(query=options).render_as_string()


def secrets_in(url: "URL") -> list[str]:
    options = (value for key, values in url.normalized_query.items() if _SECRET_OPTION.search(key) for value in values)
    return list(filter(None, [url.password, *options]))


def require_no_password(text: str, place: str) -> None:
    if secrets_in(parse_url(text)):
        raise TableError(
            f"{place} holds a password, which a mapping must not. Remove it there, and give the whole URL after the "
            "mapping: stencil train MAPPING URL."
        )
