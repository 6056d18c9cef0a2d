"""A FAQ as a model stores it, and as a running bot keeps it in step with its file."""

import io
import json
import logging
import threading
from collections.abc import Hashable, Mapping
from time import monotonic

import numpy as np

from mossfw.errors import DataError, UnavailableError
from mossfw.faq.encoder import SentenceEncoder, encoder_files
from mossfw.faq.entries import Entry, read_entries
from mossfw.faq.matcher import Matcher, texts_of
from mossfw.pipeline.registry import installed
from mossfw.schema.domain import FaqSpec

_ENTRIES, _VECTORS = "entries.json", "vectors.npy"
_POLL_SECONDS = 2
"""The pause between readings of a source that cannot report its changes, or that failed."""


def faq_files(spec: FaqSpec) -> dict[str, bytes]:
    """All that a bot needs to answer offline: the entries, their vectors and the encoder."""
    entries = read_entries(installed().open_table(spec.source), spec)
    files, vectors = encoder_files(spec.encoder), io.BytesIO()
    np.save(vectors, Matcher(entries, SentenceEncoder(files), {}).meanings)
    return files | {_ENTRIES: json.dumps(entries).encode(), _VECTORS: vectors.getvalue()}


class LiveFaq:
    def __init__(self, spec: FaqSpec, files: Mapping[str, bytes], source: str = "") -> None:
        """`source` is a file or URL to read in place of the stored entries."""
        self._spec, self._encoder = spec, SentenceEncoder(files)
        self._source = installed().open_table(source) if source else None
        entries = [Entry(answer, tuple(asked)) for answer, asked in json.loads(files[_ENTRIES])]
        known = dict(zip(texts_of(entries), np.load(io.BytesIO(files[_VECTORS])), strict=True))
        self._stamp: Hashable = None
        if self._source:
            self._stamp, entries = self._source.stamp(), read_entries(self._source, spec)
        self._latest = Matcher(entries, self._encoder, known)
        self._lock, self._not_before, self._fault = threading.Lock(), 0.0, ""

    def current(self) -> Matcher:
        """The last version that could be read. No thread waits while another reads a new one."""
        if self._source and self._lock.acquire(blocking=False):
            try:
                self._refresh()
            except (DataError, UnavailableError) as error:
                if str(error) != self._fault:
                    logging.getLogger("mossfw").warning("The FAQ stays as it was. %s", error)
                self._fault = str(error)
            finally:
                self._lock.release()
        return self._latest

    def _refresh(self) -> None:
        assert self._source is not None
        stamp, old = self._source.stamp(), self._latest
        is_due = (stamp is None or self._fault) and monotonic() >= self._not_before
        if stamp == self._stamp and not is_due:
            return
        self._stamp, self._not_before = stamp, monotonic() + _POLL_SECONDS
        entries, self._fault = read_entries(self._source, self._spec), ""
        if entries != old.entries:
            known = dict(zip(texts_of(old.entries), old.meanings, strict=True))
            self._latest = Matcher(entries, self._encoder, known)
