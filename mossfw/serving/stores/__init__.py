"""Where conversations are kept between turns."""

from pathlib import Path

from mossfw.errors import InputError
from mossfw.serving.stores.base import Store
from mossfw.serving.stores.sqlite import SqliteStore
from mossfw.sheets.sources import fill_variables, replace_passwords


def open_store(url: str) -> Store:
    if url == "memory":
        return SqliteStore(None)
    filled = fill_variables(url)
    if filled.startswith(("redis://", "rediss://", "unix://")):
        from mossfw.serving.stores.redis import RedisStore

        return RedisStore(filled, replace_passwords(url, "***"))
    path = filled.removeprefix("sqlite:///")
    if "://" in path or not (path and (path != filled or Path(path).suffix)):
        raise InputError(
            f"--store {replace_passwords(url, '***')!r} is not a store. Choose: memory, an SQLite "
            "file as FILE.sqlite3 or sqlite:///FILE, or redis://HOST:PORT/DATABASE."
        )
    return SqliteStore(Path(path).absolute())
