"""Moments and lengths of time, from the forms that Python has for them to those that the service reads."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, Union

if TYPE_CHECKING:
    import numpy as np

Moment: TypeAlias = Union[str, float, date, "np.datetime64"]
"""ISO 8601 text, seconds since 1970, or a date or datetime. One with no zone is in UTC."""
Duration: TypeAlias = str | timedelta
"""Such as "90 days"."""


def written_moment(moment: Any) -> Any:
    """Anything else is left for the service to read, or to refuse."""
    if type(moment).__name__ == "datetime64":
        moment = moment.astype("datetime64[us]").item()
    return moment.isoformat() if isinstance(moment, date) else moment


def written_duration(duration: Duration | None) -> str | None:
    if not isinstance(duration, timedelta):
        return duration
    days, rest = divmod(duration, timedelta(days=1))
    return f"{duration.total_seconds():f} seconds" if rest else f"{days} days"
