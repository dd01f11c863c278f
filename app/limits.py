"""Holds requests to the limits in the settings."""

from app.errors import ServiceError
from app.settings import Settings


def require_within(settings: Settings, limit: str, amount: int, what: str, error: type[ServiceError]) -> None:
    if amount > (allowed := getattr(settings, limit)):
        raise error(f"{what} is {amount:,}, past the limit of {allowed:,}. Lower it, or raise STENCIL_{limit.upper()}.")
