"""What `stencil serve` runs, on a private port and only while one command needs it."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pydantic import SecretStr

from stencil_cli.api import create_server, listen
from stencil_cli.background import BackgroundWork
from stencil_cli.startup import failures_explained, read_settings
from stencil_service.errors import NotFoundError
from stencil_service.store.migrate import migrate
from stencil_service.store.store import Store

_INTERRUPTED = 130


@contextmanager
def local_service(data_dir: Path | None, *, trains: bool, needs_torch: bool) -> Iterator[tuple[str, str]]:
    """Its URL and key. Only a command that `trains` starts a worker at once, and so only those exclude one another."""
    key = secrets.token_hex()
    with ExitStack() as stack:
        with failures_explained():
            settings = read_settings(data_dir).model_copy(update={"api_keys": [SecretStr(key)], "broker_url": None})
            logging.disable(logging.INFO)
            folder = settings.data_dir.resolve()
            if not (trains or folder.is_dir() or settings.database_url):
                raise NotFoundError(f"There are no jobs in {folder}. Run `stencil train`, or give a service's --url.")
            is_brief = not (trains and needs_torch)
            store = stack.enter_context(closing(Store(settings, is_for_one_command=is_brief)))
            work = stack.enter_context(closing(BackgroundWork(store, folder)))
            if trains:
                work.take_folder()
            migrate(store.database)
            work.note_earlier_cleanups()
            if trains:
                work.start_worker(loads_torch=needs_torch)
            listener = stack.enter_context(listen(settings, "127.0.0.1", 0))
        server = create_server(store)
        serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
        serving.start()
        is_to_finish = False
        try:
            with failures_explained():
                work.wait_for_worker()
            is_to_finish = True  # even if the command fails, since that may leave work too
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", key
        except (KeyboardInterrupt, SystemExit) as error:
            if isinstance(error, KeyboardInterrupt) or error.code == _INTERRUPTED:
                is_to_finish = False
            raise
        finally:
            server.should_exit = True
            serving.join()
            if is_to_finish:
                with failures_explained():
                    work.finish()
