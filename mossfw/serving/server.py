"""Starts uvicorn, with one worker or several."""

import asyncio
import gc
import json
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from attrs import asdict
from starlette.types import ASGIApp
from uvicorn.config import LOGGING_CONFIG

from mossfw.errors import InputError
from mossfw.runtime.bot import load
from mossfw.serving.protocol import Deadlines
from mossfw.serving.settings import Settings
from mossfw.serving.stores import open_store

_SETTINGS = "MOSSFW_WORKER_SETTINGS"
# Longer than the minute for which load balancers commonly reuse a connection.
_KEEP_ALIVE_SECONDS = 75


def worker() -> ASGIApp:
    """uvicorn calls this in each new process, which is where onnxruntime's objects must be made."""
    from mossfw.serving.app import build_app

    app = build_app(Settings(**json.loads(os.environ.pop(_SETTINGS))))
    # A full collection over the bot and its indexes would hold up a turn for a tenth of a second.
    gc.collect()
    gc.freeze()
    return app


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Runs until interrupted. `announce` gets the URL once the settings have proved sound."""
    settings.check()
    port = _free_port(settings.host, settings.port)
    os.environ[_SETTINGS] = json.dumps(asdict(settings))
    with ExitStack() as stack:
        app: ASGIApp | str
        if settings.workers == 1:
            app = worker()
        else:
            # Fail here, once and in plain words, and not in every worker.
            load(settings.model, settings.tables)
            asyncio.run(open_store(settings.store).close())
            folder = stack.enter_context(TemporaryDirectory(prefix="mossfw-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            app = f"{__name__}:worker"
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(f"http://{host}:{port}")
        own_log = {"mossfw": {"handlers": ["default"], "level": "INFO", "propagate": False}}
        uvicorn.run(
            app,
            factory=isinstance(app, str),
            host=settings.host,
            port=port,
            workers=settings.workers,
            http=Deadlines,
            ws="none",
            log_config=LOGGING_CONFIG | {"loggers": LOGGING_CONFIG["loggers"] | own_log},
            log_level="warning",
            # A path holds the conversation id, which on a public chat is a secret.
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.proxies),
            forwarded_allow_ips=settings.proxies,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )


def _free_port(host: str, port: int) -> int:
    """The port itself, or for 0 one that the system picks."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
