"""The Python client of a Stencil service. It needs neither torch nor the server's packages.

NumPy, PyYAML and Rich are imported where they are used, since they take longer to load than a question takes to ask.
"""

from stencil_client.client import Client
from stencil_client.errors import ClientError, JobFailedError, ServiceError, UnreachableError
from stencil_client.job import Job
from stencil_client.queries import Embeddings
from stencil_client.tables import Tables

__all__ = ["Client", "ClientError", "Embeddings", "Job", "JobFailedError", "ServiceError", "Tables", "UnreachableError"]
