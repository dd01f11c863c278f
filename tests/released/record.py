"""Has a release write a data folder that holds every kind of stored thing, and packs it with that release's answers.

    python -m tests.released.record CHECKOUT VERSION

An archive is recorded once, when its version is released, and is never written again. `0.2.0-names` is a second
one from that release, of names that were rolled back or had changes waiting.
"""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path

from tests.released.record_0_1_0 import FirstRecorder
from tests.released.record_0_2_0 import SecondRecorder
from tests.released.record_0_2_0_names import NamesRecorder
from tests.released.serving import ARCHIVES, run_python

RECORDERS = {"0.1.0": FirstRecorder, "0.2.0": SecondRecorder, "0.2.0-names": NamesRecorder}


def record(checkout, version, folder):
    # Were the installed code to run instead, the archive would pin nothing.
    code = "import stencil_cli; print(stencil_cli.__file__)"
    source = run_python(code, folder, PYTHONPATH=str(checkout))
    assert Path(source.strip()).parents[1] == checkout, source
    return RECORDERS[version](checkout, folder).record()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="The release's source.")
    parser.add_argument("version", choices=RECORDERS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        recorded = json.dumps(record(arguments.checkout.resolve(), arguments.version, folder))
        # Seven decimals are finer than any comparison, and pack to half the size.
        rounded = json.loads(recorded, parse_float=lambda text: round(float(text), 7))
        (folder / "recorded.json").write_text(json.dumps(rounded))
        with tarfile.open(ARCHIVES / f"release-{arguments.version}.tar.xz", "w:xz") as archive:
            for part in "data", "recorded.json":
                archive.add(folder / part, part, filter=anonymous)


if __name__ == "__main__":
    main()
