from pathlib import Path
from typing import Annotated

from typer import Option

from mossfw.cli.models import Model, Tables, choose_model, table_sources
from mossfw.cli.terminal import note

_WEEK = 7 * 24 * 3600
_SHORT_KEY = 16


def command(
    model: Model = None,
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 5005,
    workers: Annotated[int, Option(min=1, help="Processes. Each uses one core.")] = 1,
    store: Annotated[
        str, Option(envvar="MOSSFW_STORE", help="An SQLite file, redis://..., or memory.")
    ] = "conversations.sqlite3",
    expire: Annotated[
        int, Option(min=1, max=10**10, help="Seconds after which an idle conversation is erased.")
    ] = _WEEK,
    key: Annotated[
        str | None, Option(envvar="MOSSFW_KEY", help="Guards every route but /healthz.")
    ] = None,
    token_secret: Annotated[
        str | None,
        Option(envvar="MOSSFW_TOKEN_SECRET", help="Verifies the tokens that name signed-in users."),
    ] = None,
    public_chat: Annotated[
        bool, Option("--public-chat", help="Open the widget and the message routes to all.")
    ] = False,
    origins: Annotated[
        list[str] | None, Option("--allow-origin", help="A site whose pages may call. Repeatable.")
    ] = None,
    hosts: Annotated[
        list[str] | None, Option("--allow-host", help="A name that callers use. Repeatable.")
    ] = None,
    proxies: Annotated[
        list[str] | None,
        Option("--trust-proxy", help="An address or network whose X-Forwarded-For counts."),
    ] = None,
    rate_limit: Annotated[
        int | None,
        Option(
            min=0,
            help="Requests a minute from one address to one worker; 0 for no limit. "
            "Default: 120 with --public-chat, else 0.",
        ),
    ] = None,
    corrections: Annotated[
        Path, Option(dir_okay=False, help="Where the inspector saves corrections.")
    ] = Path("corrections.jsonl"),
    log_text: Annotated[
        bool, Option("--log-text", help="Log what users say and the replies.")
    ] = False,
    tables: Tables = None,
) -> None:
    """Serve a bot over HTTP, with the inspector at /."""
    from mossfw.serving.server import serve
    from mossfw.serving.settings import Settings, proxy_networks

    settings = Settings(
        model=str(choose_model(model)),
        tables=table_sources(tables),
        host=host,
        port=port,
        workers=workers,
        store=store,
        expire=expire,
        key=key,
        public_chat=public_chat,
        origins=[origin.lower().rstrip("/") for origin in origins or ()],
        hosts=hosts or [],
        proxies=[network for proxy in proxies or () for network in proxy_networks(proxy)],
        rate=rate_limit,
        corrections=str(corrections),
        log_text=log_text,
        token_secret=token_secret,
    )
    if key and len(key) < _SHORT_KEY:
        note(f"Warning: a key of under {_SHORT_KEY} characters can be guessed.")

    def announce(url: str) -> None:
        note(f"Serving on {url}. Ctrl-C stops.")
        if public_chat:
            pages = ", ".join(settings.origins) or "a site that --allow-origin names"
            note(f'For a chat on the pages of {pages}: <script src="{url}/widget.js"></script>')
            if not key:
                note("The inspector is closed. To open it, set MOSSFW_KEY and serve again.")

    serve(settings, announce)
