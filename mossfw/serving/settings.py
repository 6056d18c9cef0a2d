"""What `mossfw serve` was asked to do, and the combinations that it refuses."""

import ipaddress
from urllib.parse import urlsplit

from attrs import field, frozen

from mossfw.errors import InputError

PUBLIC_RATE = 120
"""Requests a minute from one address under --public-chat, unless another rate is given."""
_SHORTEST_SECRET = 32
_MAKE_KEY = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


def is_loopback(host: str) -> bool:
    """No name but `localhost` counts: whoever owns a name can point it elsewhere later."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_networks(proxy: str) -> list[str]:
    """What one --trust-proxy stands for. uvicorn would take anything, and match only addresses."""
    if proxy == "*":
        return [proxy]
    if proxy.lower() == "localhost":
        return ["127.0.0.1", "::1"]
    try:
        return [str(ipaddress.ip_network(proxy, strict=False))]
    except ValueError:
        raise InputError(
            f"--trust-proxy {proxy!r} is not an address. Give the proxy's IP address, a network "
            "such as 10.0.0.0/8, or localhost."
        ) from None


@frozen
class Settings:
    model: str
    tables: dict[str, str] | str | None
    host: str
    port: int
    workers: int
    store: str = field(repr=False)
    expire: int
    key: str | None = field(repr=False)
    public_chat: bool
    origins: list[str]
    hosts: list[str]
    proxies: list[str]
    rate: int | None
    corrections: str
    log_text: bool
    token_secret: str | None = field(default=None, repr=False)

    @property
    def requests_a_minute(self) -> int:
        """0 for no limit."""
        return PUBLIC_RATE * self.public_chat if self.rate is None else self.rate

    def check(self) -> None:
        if self.key is not None and not self.key.strip():
            raise InputError(f"The key is empty. {_MAKE_KEY}")
        if self.token_secret is not None and len(self.token_secret) < _SHORTEST_SECRET:
            raise InputError(
                f"The token secret needs {_SHORTEST_SECRET} characters, since anyone with a token "
                f"can try to guess it offline. {_MAKE_KEY}"
            )
        if not self.key and not is_loopback(self.host):
            raise InputError(
                f"Other machines can reach --host {self.host!r}, so it needs a key. "
                f"Set MOSSFW_KEY or pass --key. {_MAKE_KEY}"
            )
        if self.workers > 1 and self.store == "memory":
            raise InputError(
                "Workers cannot share --store memory. Use an SQLite file, Redis, or one worker."
            )
        if "*" in self.origins and not (self.key or self.public_chat):
            raise InputError(
                "--allow-origin '*' would let any web page read every conversation. "
                "Name the origins, or add --public-chat or a key."
            )
        for origin in self.origins:
            parts = urlsplit(origin)
            if origin != "*" and (not parts.netloc or origin != f"{parts.scheme}://{parts.netloc}"):
                raise InputError(
                    f"--allow-origin {origin!r} is not an origin. Give a scheme and a host with "
                    "no path, like https://shop.example or http://localhost:3000."
                )
