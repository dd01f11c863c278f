import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from tests.services import LocalService, add_users_modules, small_job

ROOT = Path(__file__).parent.parent
OF_THE_INSTALLER = "RECORD", "direct_url.json"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in ["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]:
        run("git", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


def install(source, folder):
    """Gives a new environment's folder."""
    home = folder / "venv"
    venv.create(home)
    # The dependencies are borrowed. Their own .pth files go unread, so the checkout stays out of sight.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"
    run(home / "bin/python", "-m", "pip", "install", *options, source(folder / "source"), cwd=folder)
    return home


def installed_files(home):
    packages = next(home.glob("lib/*/site-packages"))
    files = (path for path in packages.rglob("*") if path.is_file() and path.name not in OF_THE_INSTALLER)
    return {path.relative_to(packages): path.read_bytes() for path in files}


def test_a_wheel_and_a_git_url_install_the_same_package_which_trains_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = install(wheel, tmp_path / "wheel")
    assert installed_files(home) == installed_files(install(git_url, tmp_path / "git"))
    assert run(home / "bin/python", "-c", "import app; print(app.__file__)", cwd=tmp_path).startswith(str(home))
    add_users_modules(tmp_path)
    with LocalService(tmp_path, command=home / "bin/stencil") as service:
        assert len(service.export(service.train(small_job())).splitlines()) == 60


def test_the_clients_wheel_holds_the_client_alone(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, ROOT / "stencil_client")
    built = next(tmp_path.glob("*.whl"))
    with zipfile.ZipFile(built) as archive:
        folders = {name.partition("/")[0] for name in archive.namelist()}
    assert {folder for folder in folders if not folder.endswith(".dist-info")} == {"stencil_client"}
    code = (
        f"import sys; sys.path.insert(0, {str(built)!r}); import stencil_client as c; print(c.__file__, *sys.modules)"
    )
    source, *modules = run(sys.executable, "-c", code, cwd=tmp_path).split()
    assert source.startswith(str(built))
    assert not {"app", "pandas", "pyarrow", "scipy", "stencil_core", "stencil_service", "torch"} & set(modules)
