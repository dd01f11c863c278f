"""Files that hold parts of one table, as `train.csv` and `test.csv` do. They are drafted as one."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from stencil_core.errors import listing, quote
from stencil_tables.columns import Column
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.tables import Entry, Table, as_label
from stencil_tables.drafting.words import SPLITS
from stencil_tables.headers import column_key

_FEWEST_SHARED_COLUMNS = 3


def with_parts_joined(tables: list[Table]) -> tuple[list[Table], list[str]]:
    """The tables, with each set of parts as one; and a comment on each that is left out."""
    groups: list[list[Table]] = []
    for table in _with_labels_of_splits(tables):
        group = next((group for group in groups if any(_are_parts(table, other) for other in group)), None)
        if group is None:
            groups.append([table])
        else:
            group.append(table)
    joined = [_joined(group) if len(group) > 1 else group[0] for group in groups]
    # Beside a test set, a competition gives a file of made-up labels.
    has_test_set = any(part.label is None for table in joined if table.label for part in table.parts)
    examples = [table for table in joined if has_test_set and "submission" in table.nouns and not table.parts]
    comments = [f"{quote(table.title)} is left out, since it is only a sample submission." for table in examples]
    return [table for table in joined if table not in examples], comments


def entries_of_parts(table: Table, entries: list[Entry]) -> list[Entry]:
    """The entries that were drafted for a whole table, for each of its parts."""
    if not table.parts:
        return entries
    first = table.parts[0]
    found = []
    for part in table.parts:
        for entry in entries:
            keys = part.layout | {key: value for key, value in entry.keys.items() if key not in first.layout}
            if table.label and not part.label:
                keys = _without_label(keys, table.label.name)
            comments = entry.comments if part is first else [f"More rows like those of {quote(first.title)}."]
            found.append(Entry(keys, comments))
    return found


def _without_label(keys: dict[str, object], label: str) -> dict[str, object]:
    kept = {key: value for key, value in keys.items() if key not in ("label", "split")}
    split = keys.get("split")
    if isinstance(split, dict) and set(split) - {label}:
        kept["split"] = {name: mark for name, mark in split.items() if name != label}
    return kept


def _with_labels_of_splits(tables: list[Table]) -> list[Table]:
    """The one column that a training set has and its test set lacks is the label."""
    if any(table.label for table in tables):
        return tables
    for train in (table for table in tables if {"train", "training"} & set(table.nouns)):
        for test in (table for table in tables if table is not train and _are_named_as_splits(train, table)):
            extra = [column for column in train.columns if column_key(column.name) not in _filled_names(test)]
            if len(extra) == 1 and not _filled_names(test) - _filled_names(train) and len(test.columns) > 2:
                comment = f"{quote(extra[0].name)} is the label, since {quote(test.title)} lacks it."
                columns = [column for column in train.columns if column not in extra]
                labelled = replace(
                    train, columns=columns, label=as_label(extra[0]), comments=[*train.comments, comment]
                )
                return [labelled if table is train else table for table in tables]
    return tables


def _filled_names(table: Table) -> set[str]:
    return {column_key(column.name) for column in table.columns}


def _are_named_as_splits(first: Table, second: Table) -> bool:
    differing = set(first.nouns) ^ set(second.nouns)
    return bool(differing) and differing <= SPLITS


def _are_parts(first: Table, second: Table) -> bool:
    has_one_label = bool(first.label) != bool(second.label)
    are_splits = _are_named_as_splits(first, second)
    if not (has_one_label or are_splits) or _filled_names(first) != _filled_names(second):
        return False
    twins = [(column, second.column(column.name)) for column in first.columns]
    if any(twin is None or twin.column.holds_lists != column.column.holds_lists for column, twin in twins):
        return False
    if first.sample.primary_key or second.sample.primary_key:  # other tables may refer to just one of them
        return False
    return are_splits or (len(twins) >= _FEWEST_SHARED_COLUMNS and not _describe_the_same(first, second))


def _describe_the_same(first: Table, second: Table) -> bool:
    """Whether most rows of one are rows of the other."""

    def rows(table: Table) -> set[tuple[str, ...]]:
        columns = filter(None, (table.column(column.name) for column in first.columns))
        return set(zip(*(map(str, column.column.values.to_pylist()) for column in columns), strict=True))

    first_rows, second_rows = rows(first), rows(second)
    return 2 * len(first_rows & second_rows) > min(len(first_rows), len(second_rows))


def _joined(parts: list[Table]) -> Table:
    first = parts[0]
    columns = [_stacked([part.column(column.name) for part in parts], parts) for column in first.columns]
    labels = [part.label for part in parts]
    label = as_label(_stacked(labels, parts)) if any(labels) else None
    comments = [comment for part in parts for comment in part.comments]
    comments.append(f"{listing([part.title for part in parts])} have the same columns, so they are one table.")
    # Each part may number its own rows.
    restarted = [column for column in columns if label and _starts_again(column, parts)]
    if restarted:
        comments.append(f"Left out, since each file has its own: {listing([column.name for column in restarted])}.")
    shared_nouns = [noun for noun in first.nouns if all(noun in part.nouns for part in parts)]
    own_nouns = next((part.nouns for part in parts if part.label), first.nouns)
    return replace(
        first,
        layout=dict(first.layout),
        nouns=shared_nouns or [noun for noun in own_nouns if noun not in SPLITS],
        columns=[column for column in columns if column not in restarted],
        label=label,
        sample=replace(first.sample, is_whole=all(part.sample.is_whole for part in parts)),
        comments=comments,
        parts=parts,
    )


def _stacked(columns: list[Profile | None], parts: list[Table]) -> Profile:
    """With gaps for the rows of a part that lacks the column."""
    given = [column for column in columns if column]
    arrays = [one.column.values if one.column.holds_lists else one.column.text() for one in given]
    arrow_type = arrays[0].type
    filled = iter(arrays)
    values = pa.concat_arrays(
        [
            next(filled).cast(arrow_type) if column else pa.nulls(part.columns[0].rows, arrow_type)
            for column, part in zip(columns, parts, strict=True)
        ]
    )
    whole: Column = replace(given[0].column, values=values, rows=np.arange(len(values)))
    return Profile.of(whole).named(given[0].name)


def _starts_again(column: Profile, parts: list[Table]) -> bool:
    """Whether it numbers the rows of each part from the same start."""
    own = [found for part in parts if (found := part.column(column.name))]
    are_numbered = all(one.holds_integers and (np.diff(one.numbers) == 1).all() for one in own)
    return are_numbered and len({one.values[0].as_py() for one in own}) < len(own)
