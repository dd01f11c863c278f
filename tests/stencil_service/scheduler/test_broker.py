import subprocess

import pytest

from stencil_service.errors import UnavailableError
from stencil_service.scheduler.broker import Broker
from tests.servers import UNPRIVILEGED, Redis, program


class TlsRedis(Redis):
    def command(self):
        make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        files = "-keyout", "key.pem", "-out", "ca.pem"
        command = [program("openssl"), *make.split(), *files]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **UNPRIVILEGED)
        tls = "--tls-cert-file ca.pem --tls-key-file key.pem --tls-auth-clients no --port 0 --tls-port"
        return [*super().command(), *tls.split(), self.port]


def test_a_certificate_must_be_trusted_and_name_the_host():
    with TlsRedis() as server:
        ca_file = server.folder / "ca.pem"
        assert Broker(f"rediss://127.0.0.1:{server.port}/0", ca_file).announce("job", needs_gpu=False)
        for host, trusted in ("127.0.0.1", None), ("localhost", ca_file):
            with pytest.raises(UnavailableError, match="certificate is not trusted"):
                Broker(f"rediss://{host}:{server.port}/0", trusted).check()
