"""Text as the words by which two texts are alike."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from stencil_tables.columns import matches, trimmed

# Thai, Lao, Burmese and Khmer have no spaces, and no character that is a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_GRAM = 3
_VARIED = {
    r"[\x{200b}\x{feff}\x{ad}]": "",
    r"[\s\pZ]+": " ",
    r"[\x{2018}\x{2019}]": "'",
    r"[\x{201c}\x{201d}]": '"',
    r"[\x{2010}-\x{2014}]": "-",
    r"(\pL{3})\.$": r"\1",
}


def folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))


def plainly_spelled(texts: pa.Array) -> pa.Array:
    """Without what a word processor or a typist varies: curly quotes, long dashes, spaces and a word's full stop."""
    cells = pc.dictionary_encode(texts)
    distinct = cells.dictionary
    for pattern, plain in _VARIED.items():
        distinct = pc.replace_substring_regex(distinct, pattern, plain)
    return distinct.take(cells.indices)


def words_in(texts: pa.Array, *, with_grams: bool = True) -> pa.Array:
    """Each text's words in lower case. In Chinese and Japanese a character is a word; in Thai, any three in a row."""
    spaced = pc.replace_substring_regex(folded(texts), r"[\p{Han}\p{Hiragana}]", r" \0 ")
    if with_grams and matches(spaced, _UNSPACED.pattern).any():
        spaced = pa.array([text and _UNSPACED.sub(_grams, text) for text in spaced.to_pylist()], spaced.type)
    # Compiling the classes of all scripts takes longer than all the rest of a search for a few words.
    is_ascii = pc.all(pc.string_is_ascii(spaced)).as_py()
    between_words = "[^a-z0-9]+" if is_ascii else r"[^\pL\pN\pM]+"
    return pc.utf8_split_whitespace(trimmed(pc.replace_substring_regex(spaced, between_words, " ")))


def _grams(run: re.Match[str]) -> str:
    return "".join(f" {run[0][at : at + _GRAM]} " for at in range(max(1, len(run[0]) - _GRAM + 1)))
