"""The service's errors. Each message names the cause, the place and the mend."""


class ServiceError(Exception):
    """Base of the family; `app.http.errors` gives each its status."""


class NotFoundError(ServiceError):
    """No such job, graph or node."""


class ConflictError(ServiceError):
    """Not ready, or not possible in this state."""


class TooLargeError(ServiceError):
    """A body or a graph that is past a limit."""


class InvalidError(ServiceError):
    """Bad input."""


class BusyError(ServiceError):
    """The queue is full."""


class UnavailableError(ServiceError):
    """A dependency is down."""


class DatabaseDownError(UnavailableError):
    """The database cannot be reached, dropped the connection, or gave up waiting for a lock."""


class DatabaseFullError(DatabaseDownError):
    """The disk that holds the database is full."""
