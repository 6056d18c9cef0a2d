"""A TOML file whose errors give the line of the key at fault."""

import tomllib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from cattrs import Converter

from mossfw.errors import DataError, choices
from mossfw.sheets.documents import read_text

Keys = tuple[str, ...]

_TOML = Converter(unstruct_collection_overrides={tuple: list})
_EXPECTED = {
    str: "a string in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    tuple: 'a list of strings, like ["a", "b"]',
    dict: "a table",
}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        try:
            self.data = tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = ' Text needs straight quotes, "like this".' * ("Invalid value" in str(error))
            raise DataError(f"{path} is not valid TOML: {error}.{hint}") from error

    def error(self, keys: Keys, message: str) -> DataError:
        return DataError(f"{self.path}, line {self._line(keys)}: {message}")

    def _line(self, keys: Keys) -> int:
        """tomllib keeps no positions, so this finds the shortest opening that defines the key."""
        lines, complete = self.text.split("\n"), 0
        for end in range(1, len(lines) + 1):
            try:
                found: Any = tomllib.loads("\n".join(lines[:end]))
            except tomllib.TOMLDecodeError:
                continue
            for key in keys:
                found = found.get(key) if isinstance(found, dict) else None
            if found is not None:
                return complete + 1
            complete = end
        return self._line(keys[:-1])

    def choose(self, keys: Keys, what: str, value: Any, valid: Collection[str]) -> None:
        if value not in valid:
            raise self.error(keys, f"unknown {what} {value!r}. Use one of: {choices(valid)}.")

    def section(self, keys: Keys, types: dict[str, Any]) -> dict[str, Any]:
        """A table's values, checked against the type that each key may have."""
        table = self.data
        for key in keys:
            table = table[key]
        for key in self._typed(keys, table, dict[str, Any]):
            self.choose((*keys, key), "key", key, types)
        return {key: self._typed((*keys, key), value, types[key]) for key, value in table.items()}

    def _typed(self, keys: Keys, value: Any, annotation: Any) -> Any:
        kind, inner = get_origin(annotation) or annotation, get_args(annotation)
        value = [value] if kind is tuple and isinstance(value, str) else value
        # cattrs coerces, so a value is right only if it comes back as it was written.
        with suppress(Exception):
            if _TOML.unstructure(typed := _TOML.structure(value, annotation)) == value:
                return typed
        if kind is Literal:
            self.choose(keys, keys[-1], value, inner)
        if kind is type(value) is dict:
            return {k: self._typed((*keys, k), part, inner[1]) for k, part in value.items()}
        raise self.error(keys, f"{keys[-1]} must be {_EXPECTED[kind]}.")
