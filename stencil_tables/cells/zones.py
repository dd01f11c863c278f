"""The time zones that follow a time of day: `+02:00`, `GMT+0900 (Japan Standard Time)` or `EDT`."""

import re
from collections.abc import Mapping

from stencil_core.graph.moments import HOUR

# Those of North America are as in RFC 5322. One with no usual meaning, such as IST, is not listed.
_NAMES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT ADT",
    0: "UTC GMT UT Z WET",
    1: "CET WEST BST WAT MEZ",
    2: "CEST EET SAST CAT MESZ",
    3: "EEST MSK EAT",
    5: "PKT",
    7: "ICT WIB",
    8: "HKT SGT AWST PHT MYT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: hours * HOUR for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
OFFSET = re.compile(r"([+-])([01]?\d)(?::?([0-5]\d))?", re.ASCII)
_ZONED = re.compile(
    r"(?P<clock>\d:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp][Mm]\b)?+)\s*"
    rf"(?:(?:GMT|UTC)?\s?(?P<offset>{OFFSET.pattern})(?: [A-Z]{{3,4}})?|(?P<name>Z|[A-Z]{{2,5}}))"
    r"(?:\s*\([^()]*\)|\[[\w/+-]+\])?(?= \d{4}$|$)"
)


def without_zone(text: str, stated: Mapping[str, str]) -> tuple[str, float | None]:
    """The local time, and its seconds ahead of UTC, which are None if the zone is not known."""
    found = _ZONED.search(text)
    if found is None:
        return text, 0
    local = text[: found.end("clock")] + text[found.end() :]
    offset = OFFSET.fullmatch(found["offset"] or stated.get(found["name"], ""))
    if offset is None:
        return local, _OFFSETS.get(found["name"])
    sign, hours, minutes = offset.groups()
    seconds = int(hours) * HOUR + int(minutes or 0) * 60
    return local, -seconds if sign == "-" else seconds
