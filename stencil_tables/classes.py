"""Which labels name one class, as `Yes`, `yes` and `YES` do."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from stencil_tables.columns import TEXT, readable
from stencil_tables.merging import Cells

_LONGEST_CODE = 2
_SHORT_WORDS = {"y", "n", "t", "f", "m", "no", "ok", "ja", "si", "sí"}


def respelled_classes(parts: list[Cells], texts: list[pa.Array], earlier: list[str]) -> list[pa.Array]:
    """The `texts` of each part, with one spelling for each class. The graph's `earlier` classes keep theirs."""
    cleaned = [readable(one) for one in texts]
    spellings = class_spellings(pa.concat_arrays(cleaned), earlier)
    for part, one in zip(parts, cleaned, strict=True):
        part.tally.add("respelled_labels", len(spellings.keys() & one.unique().to_pylist()), part.column.name)
    return [respelled(one, spellings) for one in cleaned]


def class_spellings(texts: pa.Array, earlier: list[str]) -> dict[str, str]:
    """For each label that is another spelling of a class, the class: its earlier spelling, or else the commonest."""
    counts = Counter({one["values"]: one["counts"] for one in texts.drop_null().value_counts().to_pylist()})
    labels = [*earlier, *(label for label, _ in counts.most_common())]
    # Among codes alone, such as the genotypes AA, Aa and aa, letter case is what tells them apart.
    are_short = all(len(label) <= _LONGEST_CODE for label in labels)
    if are_short and not {label.casefold() for label in labels} <= _SHORT_WORDS:
        return {}
    classes: dict[str, str] = {}
    for label in labels:
        classes.setdefault(_folded(label), label)
    new_labels = counts.keys() - set(earlier)
    return {label: classes[_folded(label)] for label in new_labels if classes[_folded(label)] != label}


def respelled(texts: pa.Array, spellings: dict[str, str]) -> pa.Array:
    if not spellings:
        return texts
    places = pc.index_in(texts, pa.array(spellings, TEXT))
    return pc.coalesce(pa.array(spellings.values(), TEXT).take(places), texts)


def _folded(label: str) -> str:
    return " ".join(label.casefold().split())
