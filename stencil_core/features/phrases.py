"""Short texts, such as names, keywords and categories, as words that match however they are cased or accented."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so there each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_SEPARATORS = "\\s!-/:-@\\[-`{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u303f"
_WORD = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}{_SEPARATORS}]+")
_PLACEHOLDERS = frozenset(
    (
        *("", "na", "nan", "null", "nil", "none", "undefined", "empty", "blank", "missing", "tbd", "tba"),
        *("unknown", "unnamed", "untitled", "noname", "notitle", "anonymous", "unspecified"),
        *("notavailable", "notapplicable", "notspecified", "notgiven", "notset"),
    )
)


def folded(text: str) -> str:
    """In lower case, with no accents."""
    text = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", text))


def words_of(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def phrase_key(text: str) -> str:
    """Its words run together, so that Sci-Fi, sci fi and SCIFI are one."""
    return "".join(words_of(text))


def is_placeholder(text: str) -> bool:
    """Whether it only says that there is no value, as N/A, "unknown" and a dash do."""
    return phrase_key(text) in _PLACEHOLDERS
