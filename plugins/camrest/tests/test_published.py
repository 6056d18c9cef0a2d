import csv
import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from mossfw_camrest import corpus, published

import mossfw


@pytest.fixture(scope="module")
def camrest(corpora):
    return corpus.read(corpora / "camrest" / "CamRest676.zip")


def released_scores(camrest, file, own_references):
    ontology = {slot.name: slot.values for slot in camrest.domain.slots if slot.values}
    protocol = published.Protocol(ontology, camrest.tables[corpus.TABLE])
    table = file.read_text().partition("START_CSV_SECTION\n")[2]
    dialogs = {}
    for row in sorted(csv.DictReader(table.splitlines()), key=lambda row: int(row["turn_num"])):
        turn = camrest.dialogs[int(row["dial_id"])].turns[int(row["turn_num"])]
        reference = (
            protocol.reference(turn.response, turn.labels["state"])
            if own_references
            else row["response"]
        )
        spans = (row[name].partition("EOS_Z1")[0] for name in ("generated_bspan", "bspan"))
        scored = protocol.turn(row["generated_response"], reference, *spans)
        dialogs.setdefault(row["dial_id"], []).append(scored)
    counters = (published.match, published.success, published.bleu)
    totals = (np.sum([c for d in dialogs.values() if (c := count(d))], 0) for count in counters)
    return [metric.score(total) for metric, total in zip(published.METRICS, totals, strict=True)]


@pytest.mark.parametrize(
    ("name", "known"),
    [("camrest.csv", [0.9254, 0.8480, 0.2389]), ("camrest-rl.csv", [0.9254, 0.8563, 0.2597])],
)
def test_the_known_answers(camrest, corpora, name, known):
    file = corpora / "camrest" / "sequicity-outputs" / name
    assert released_scores(camrest, file, False) == pytest.approx(known, abs=0.00005)
    assert released_scores(camrest, file, True) == pytest.approx(known, abs=0.003)


def test_the_splits(camrest, corpora):
    test = [dialog for dialog in camrest.dialogs if dialog.split == "test"]
    assert (len(test), sum(len(dialog.turns) for dialog in test)) == (136, 539)
    zipped = (corpora / "camrest" / "CamRest676.zip").read_bytes()
    assert hashlib.sha256(zipped).hexdigest() == corpus.SHA256


@pytest.fixture
def served(tmp_path):
    (tmp_path / "a.zip").write_text(json.dumps("content"))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}", hashlib.sha256(b'"content"').hexdigest()
    server.shutdown()
    server.server_close()


def test_the_download_is_checked_and_kept(served, tmp_path):
    url, digest = served
    cache = tmp_path / "cache"
    with pytest.raises(mossfw.DataError, match="does not match"):
        corpus.download(f"{url}/a.zip", cache)
    with pytest.raises(mossfw.DataError, match="404"):
        corpus.download(f"{url}/b.zip", cache, digest)
    assert not list(cache.iterdir())
    fetched = corpus.download(f"{url}/a.zip", cache, digest)
    (tmp_path / "a.zip").unlink()
    assert corpus.download(f"{url}/a.zip", cache, digest) == fetched
