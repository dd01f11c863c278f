"""What the client raises."""


class ClientError(Exception):
    """Base of the family. Raised itself for input that cannot be sent."""


class UnreachableError(ClientError):
    """No answer came, though the request was tried again."""


class ServiceError(ClientError):
    """The service refused a request. The message is its own."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class JobFailedError(ClientError):
    """A job, or the reading of a graph, failed or was cancelled."""
