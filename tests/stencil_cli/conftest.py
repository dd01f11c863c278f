import pytest
from typer.testing import CliRunner

from stencil_cli.main import cli


@pytest.fixture
def stencil(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        ended = CliRunner().invoke(cli, [*arguments, "--url", str(service.client.base_url)], catch_exceptions=False)
        assert ended.exit_code == code, ended.output
        return ended

    return run
