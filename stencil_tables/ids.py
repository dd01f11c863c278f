"""Which texts name one node. Two rows of a node table are always two nodes; a link may spell either in another way."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_tables.cells.keys import WHOLE_FLOAT, as_integers
from stencil_tables.cells.words import plainly_spelled
from stencil_tables.columns import TEXT, Column, all_match, flags, matches

_WORD = r"(\p{Lu}+|\p{Lu}?[\p{Ll}\pM]+)"
_NAME = rf"^({_WORD}([\pP&]+{_WORD})*\pP*|.*\pL.*[\s\pZ].*|.*[\s\pZ].*\pL.*)$"
_INVISIBLE = r"[\x{200b}\x{feff}\x{ad}]"
_SHORTENED = r"^\d[.,]\d+E\+\d\d$"
_JUDGED, _MOSTLY_NAMES, _SHORTEST_NAME = 2000, 0.8, 3


class Ids:
    """One type's nodes, numbered in the order in which they are first named."""

    def __init__(self, earlier: list[str]) -> None:
        self.texts = pa.array([], TEXT)
        self.listed = 0
        self._earlier = pa.array(earlier, TEXT)
        self._spellings, self._nodes = pa.array([], TEXT), np.empty(0, dtype=np.int64)
        self._aliases = pa.array([], TEXT)

    @property
    def known(self) -> pa.Array:
        """What a node table or the graph that is being extended names."""
        return pa.concat_arrays([self.texts[: self.listed], self._earlier, self._aliases])

    def number(self, ids: Column, *, is_listing: bool) -> tuple[NDArray[np.int64], int]:
        """Each cell's node, and how many new spellings were taken for another."""
        texts, seen = ids.text(), len(self._spellings)
        encoded = pa.concat_arrays([self._spellings, texts]).dictionary_encode()
        new = encoded.dictionary[seen:]
        _require_usable(ids, new)
        meant = as_integers(new) if all_match(texts, WHOLE_FLOAT) else new
        if not is_listing:
            meant = self._respelled(meant)
        if meant is not new:
            meant = pc.if_else(pc.is_in(new, self.known), new, meant)
        count = len(self.texts)
        if meant.equals(new) and self._spellings.equals(self.texts):
            self.texts, nodes = encoded.dictionary, np.arange(count, count + len(new))
        else:
            merged = pa.concat_arrays([self.texts, meant]).dictionary_encode()
            self.texts, nodes = merged.dictionary, merged.indices[count:].to_numpy()
        self._spellings, self._nodes = encoded.dictionary, np.concatenate([self._nodes, nodes])
        self.listed = len(self.texts) if is_listing else self.listed
        respelled = flags(pc.not_equal(meant, as_integers(new))).sum() if meant is not new and not is_listing else 0
        return self._nodes[encoded.indices[seen:].to_numpy()], int(respelled)

    def add_aliases(self, aliases: Column, nodes: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Call it once all node tables are in. Gives the cells that an earlier row had taken for another node."""
        texts = aliases.text()
        owners = pc.index_in(texts, self.texts).fill_null(-1).to_numpy()
        aliases.refuse((owners >= 0) & (owners != nodes), "is also the id of another node, so it cannot be an alias.")
        places = pc.index_in(texts, pa.concat_arrays([self._spellings, texts])).to_numpy()
        is_first = places == len(self._spellings) + np.arange(len(texts))
        is_taken: NDArray[np.bool_] = np.concatenate([self._nodes, nodes])[places] != nodes
        self._aliases = pa.concat_arrays([self._aliases, texts.filter(is_first)])
        self._spellings = pa.concat_arrays([self._spellings, texts.filter(is_first)])
        self._nodes = np.concatenate([self._nodes, nodes[is_first]])
        return is_taken

    def _respelled(self, new: pa.Array) -> pa.Array:
        if len(known := self.known) and matches(new, WHOLE_FLOAT).any():
            new = pc.if_else(pc.is_in(as_integers(new), known), as_integers(new), new)
        pool = pa.concat_arrays([self._earlier, self.texts, new])
        # Letter case tells codes such as aB3 apart, so only a type whose ids are names has its spellings merged.
        if not len(new) or matches(pool[:_JUDGED], _NAME).mean() < _MOSTLY_NAMES:
            return new
        keys = _spaced(pool)
        is_name = matches(keys, _NAME) & (pc.utf8_length(keys).to_numpy() >= _SHORTEST_NAME)
        keys = pc.if_else(is_name, pc.utf8_lower(plainly_spelled(keys)), keys)
        return pool.take(pc.index_in(keys[len(pool) - len(new) :], keys))


def _spaced(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.replace_substring_regex(texts, _INVISIBLE, ""), r"[\s\pZ]+", " ")


def _require_usable(ids: Column, new: pa.Array) -> None:
    problems = {
        r"\x00": "holds a NUL character, which an id cannot. Remove it.",
        _SHORTENED: "is a long id that a spreadsheet has rounded. Export the column again, formatted as text.",
    }
    if matches(new, "|".join(problems)).any():
        for pattern, problem in problems.items():
            ids.refuse(matches(ids.text(), pattern), problem)
