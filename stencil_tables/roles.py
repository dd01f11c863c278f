"""Guesses the role of each column in a table."""

from typing import Any

from stencil_tables.profiles import Profile, words_of

END_WORDS = {"source", "target", "src", "dst", "from", "to"}

_ADDRESS_WORDS = {"link", "url", "uri", "code", "sku", "isbn", "doi"}
_TAG_WORDS = {"tag", "keyword", "genre", "topic", "category", "term", "subject"}
_WEIGHT_WORDS = {"weight", "count", "plays", "rating", "score", "quantity", "amount", "strength", "value"}
_TIME_WORDS = {"time", "timestamp", "date", "year", "month", "day", "at", "ts"}
_MOST_CATEGORIES = 50
_SMALL_COUNT = 100
_OVERLAP = 0.5


def edge_ends(columns: list[Profile], nouns: list[str], file_types: set[str]) -> tuple[Profile, Profile] | None:
    """The source and target, if the rows are edges. `nouns` come from the file's name."""
    own = "_".join(nouns)
    if any(c.could_be_id and c.noun in ("", own) and (c.is_named_as_id or c.noun) for c in columns):
        return None
    types = file_types | set(nouns)
    ends = [c for c in columns if (c.noun and c.is_named_as_id) or c.noun in types - {""} or _is_end(c)]
    things = [c for c in columns if c.last_word not in _WEIGHT_WORDS | _TIME_WORDS]
    if len(ends) < 2 and 2 <= len(things) <= 3 and not things[0].could_be_id:
        ends = things[:2]
    is_wide = len(columns) > 3 and ends and ends[0].could_be_id and not _is_end(ends[0])
    return None if len(ends) < 2 or is_wide else (ends[0], ends[1])


def id_column(columns: list[Profile], nouns: list[str]) -> Profile | None:
    def rank(column: Profile) -> tuple[bool, ...]:
        is_own = column.noun in ("", "_".join(nouns))
        return column.is_named_as_id and is_own, column.is_named_as_id, column.last_word in _ADDRESS_WORDS

    def is_measure(column: Profile) -> bool:
        is_leading_integer = column is columns[0] and all(map(str.isdigit, column.distinct))
        return column.kind == "number" and not (any(rank(column)) or is_leading_integer)

    return max((c for c in columns if rank(c)[0] or (c.could_be_id and not is_measure(c))), key=rank, default=None)


def edge_entry(
    ends: tuple[Profile, Profile], columns: list[Profile], known: dict[str, frozenset[str]]
) -> dict[str, Any]:
    """`known` has a sample of each listed type's ids."""
    entry: dict[str, Any] = {}
    for role, column in zip(("source", "target"), ends, strict=True):
        entry[role] = column.name
        noun = "_".join(word for word in column.noun.split("_") if word not in END_WORDS)
        fallback = noun or (next(iter(known)) if len(known) == 1 else "node")
        if (kind := noun if noun in known else _listed_type(column, known) or fallback) != column.name:
            entry[f"{role}_type"] = kind
    numbers = [c for c in columns if c not in ends and c.kind == "number" and not c.is_named_as_id]
    usable = [c for c in numbers if c.count == c.rows and not any(value[0] == "-" for value in c.distinct)]
    weights = [
        c for c in usable if c.last_word in _WEIGHT_WORDS or (len(columns) == 3 and c.last_word not in _TIME_WORDS)
    ]
    if weights:
        entry["weight"] = weights[0].name
        if any(value.isdecimal() and float(value) > _SMALL_COUNT for value in weights[0].distinct):
            entry["damp"] = "log1p"
    return entry | _splits(list(ends))


def node_entry(
    kind: str,
    key: Profile | None,
    columns: list[Profile],
    label: Profile | None,
    known: dict[str, frozenset[str]],
    needs_links: bool,
) -> dict[str, Any]:
    titles = [
        c for c in columns if c.last_word in ("name", "title") and c.noun.removeprefix(kind) in ("", "title", "_title")
    ]
    name = next((column for column in titles if column.kind not in ("list", "vector")), None)
    others = [column for column in columns if column is not key and column is not name]
    linked = [column for column in others if _is_link(column, others, known)]
    if needs_links and not linked:
        linked = [c for c in others if c.kind in ("category", "list") and c.has_repeats and len(c.distinct) > 1]
    features = [column for column in others if column not in linked and _is_informative(column)]
    if name and name.kind == "text" and kind not in ("author", "person", "user") and not features:
        features.append(name)

    links: dict[str, list[str]] = {}
    for column in linked:
        other = column.noun if column.noun in known else _listed_type(column, known) or column.noun or column.name
        links.setdefault(other, []).append(column.name)
    entry = {
        "type": kind,
        "id": key and key.name,
        "name": name and name.name,
        "links": {other: names if len(names) > 1 else names[0] for other, names in links.items()},
        "features": [{c.name: "text"} if c.kind == "text" else c.name for c in features],
        "label": label and label.name,
    }
    return {role: value for role, value in entry.items() if value} | _splits(
        [*linked, *features, *filter(None, [label])]
    )


def _is_end(column: Profile) -> bool:
    return bool(END_WORDS & set(words_of(column.name)))


def _is_link(column: Profile, others: list[Profile], known: dict[str, frozenset[str]]) -> bool:
    """Links name things of which there are many; a few values make a category."""
    if column.kind == "vector" or column.last_word in _TIME_WORDS:
        return False
    if column.noun in known or (column.is_named_as_id and column.has_repeats):
        return True
    if column.kind == "list":
        return not _TAG_WORDS & set(column.noun.split("_"))
    is_numbered = sum(other.noun == column.noun for other in others) > 1
    is_many = len(column.distinct) > min(_MOST_CATEGORIES, max(5, column.rows / 10)) and column.has_repeats
    return column.kind == "category" and (is_many or is_numbered or column.last_word == "name")


def _is_informative(column: Profile) -> bool:
    if column.is_named_as_id or column.last_word in _ADDRESS_WORDS or len(column.distinct) < 2:
        return False
    # Data frames write their row numbers under such names.
    return column.noun not in ("unnamed", "index", "index_level") and (column.kind != "category" or column.has_repeats)


def _listed_type(column: Profile, known: dict[str, frozenset[str]]) -> str | None:
    """The one listed type whose ids the column holds. Integers fit any type by chance, so a name must agree."""
    if all(map(str.isdigit, column.distinct)) and column.is_named_as_id and not _is_end(column):
        return next((kind for kind in known if column.noun.endswith(f"_{kind}")), None)
    fitting = [kind for kind, ids in known.items() if len(column.distinct & ids) > _OVERLAP * len(column.distinct)]
    is_telling = _is_end(column) or not all(map(str.isdigit, column.distinct))
    return fitting[0] if len(fitting) == 1 and is_telling else None


def _splits(columns: list[Profile]) -> dict[str, Any]:
    marks = {column.name: column.split for column in columns if column.split}
    return {"split": marks} if marks else {}
