"""Titles for clusters, no two of which are the same."""

from collections.abc import Iterator, Sequence

MOST_IN_TITLE = 3
_LONGEST_PHRASE = 40


def distinct_titles(phrases: Sequence[Sequence[str]], examples: Sequence[str]) -> list[str]:
    """A title for each cluster. The same phrases in another order are no other title.

    Args:
        phrases: For each cluster, what sets it apart, the most telling first.
        examples: The name of a member of each.
    """
    titles = []
    taken: set[frozenset[str]] = set()
    for number, (own, example) in enumerate(zip(phrases, examples, strict=True)):
        for parts in _candidates(own, example, number):
            key = frozenset(part.casefold() for part in parts)
            if key not in taken:
                break
        taken.add(key)
        titles.append(", ".join(parts))
    return titles


def _candidates(phrases: Sequence[str], example: str, number: int) -> Iterator[list[str]]:
    """The best first. The last is no other cluster's."""
    shortened = (phrase[:_LONGEST_PHRASE] for phrase in phrases)
    distinct = list({phrase.casefold(): phrase for phrase in shortened}.values())
    leading = distinct[: MOST_IN_TITLE - 1]
    if distinct:
        yield distinct[:MOST_IN_TITLE]
    for phrase in distinct[MOST_IN_TITLE:]:
        yield [*leading, phrase]
    like = f"{'like' if leading else 'Like'} {example.strip()[:_LONGEST_PHRASE]}"
    yield [*leading, like]
    yield [*leading, f"{like} ({number + 1})"]
