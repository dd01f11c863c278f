"""Carries job ids to workers, by Celery. A message is only a hint: the database decides what runs."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from stencil_service.errors import InvalidError, UnavailableError

logger = logging.getLogger(__name__)

TASK = "stencil.run_job"
ANY_QUEUE = "stencil.any"
GPU_QUEUE = "stencil.gpu"

_TIMEOUT_SECONDS = 3


class Broker:
    def __init__(self, url: str, ca_file: Path | None) -> None:
        _require_redis_url(url)
        self.celery = Celery("stencil", broker=url, set_as_current=False)
        self.celery.conf.update(
            # A message is acknowledged on receipt. None needs to come again.
            task_acks_late=False,
            task_ignore_result=True,
            task_default_queue=ANY_QUEUE,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                "socket_timeout": _TIMEOUT_SECONDS,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
                "socket_keepalive": True,
            },
        )
        if urlsplit(url).scheme == "rediss":  # Celery's default checks no certificate
            checks = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
            self.celery.conf.broker_use_ssl = checks | {"ssl_ca_certs": ca_file and str(ca_file)}

    def announce(self, job_id: str, *, needs_gpu: bool) -> bool:
        """Whether the message went out. If not, nothing is lost: workers also poll the database."""
        with suppress(UnavailableError), _explained(), self.celery.connection_for_write() as connection:
            connection.connect()
            queue = GPU_QUEUE if needs_gpu else ANY_QUEUE
            self.celery.send_task(TASK, [job_id], queue=queue, connection=connection, retry=False)
            return True
        return False

    def check(self) -> None:
        with _explained(), self.celery.connection_for_write() as connection:
            connection.connect()


def _require_redis_url(url: str) -> None:
    # The parser's own error would quote part of a password that it mistook for the port.
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("redis", "rediss") and parts.port != 0 and re.fullmatch(r"/?\d*", parts.path):
            return
    raise InvalidError(
        "STENCIL_BROKER_URL must be redis://:password@host:port/0, or rediss:// for TLS. Percent-encode the password."
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError, OSError) as error:
        logger.warning("The broker did not answer: %s", error)
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            mend = "Check its host name, or set STENCIL_BROKER_CA_FILE."
            raise UnavailableError(f"The broker's certificate is not trusted. {mend}") from error
        raise UnavailableError(
            "The broker is not answering. Start it, or fix STENCIL_BROKER_URL. Jobs still run, up to a second later."
        ) from error
