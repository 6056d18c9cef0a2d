"""Values in a language that inflects them, with agents who write English."""

import json

import pytest

from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.data.targets import turns_of
from mossfw.pipeline.codecs.state import Belief
from mossfw.pipeline.frame import Context, Frame
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import resolve
from mossfw.training.dataset import prepare
from mossfw.training.recipe import Recipe
from mossfw.training.train import dataset

REPLY = "Thanks, I have that. What is it that you would like for the rest of the evening?"
SAID = {
    "it": [
        ("vorrei un ristorante con cucina indiana per favore", {"cibo": "indiano"}),
        ("vorrei un ristorante con cucina italiana per favore", {"cibo": "italiano"}),
        ("vorrei un ristorante con cibo messicano per favore", {"cibo": "messicano"}),
        ("vorrei un ristorante con cucina di pesce per favore", {"cibo": "frutti di mare"}),
        ("vorrei un ristorante che non sia di qui ma a nord", {"zona": "nord"}),
    ],
    "de": [
        ("ich suche ein indisches Restaurant in der Stadt", {"essen": "indisch"}),
        ("ich suche ein italienisches Restaurant in der Stadt", {"essen": "italienisch"}),
        ("ich suche ein Restaurant und das soll chinesisch sein", {"essen": "chinesisch"}),
    ],
}


CUISINES = "italian messican indian corean african american giamaican toscan bascan"
SAID["many"] = [
    (f"vorrei un ristorante con cucina {stem}a per favore", {"cibo": f"{stem}o"})
    for stem in CUISINES.split()
] + [("vorrei un ristorante che non sia di qui con cibo basca", {"cibo": "basca"})]


def knowledge_of(language, folder):
    turns = [{"user": text, "state": state, "response": REPLY} for text, state in SAID[language]]
    lines = (json.dumps({"split": "train", "turns": [turn]}) + "\n" for turn in turns * 20)
    (folder / "chats.jsonl").write_text("".join(lines))
    corpus = find_corpus(None, folder / "chats.jsonl")
    data = dataset(corpus, resolve(["dst"], corpus.domain, installed()), Recipe(), 0)
    prepare(data)
    return data.knowledge


@pytest.mark.parametrize(
    ("language", "meanings"),
    [
        ("it", {"cucina messicana": ["messicano"], "pesce a nord": ["frutti di mare", "nord"]}),
        ("de", {"ein chinesisches Restaurant in der Stadt": ["chinesisch"]}),
    ],
)
def test_an_ending_that_two_values_take_is_found_on_a_third(tmp_path, language, meanings):
    knowledge = knowledge_of(language, tmp_path)
    assert knowledge.domain.language == "other"
    for text, values in meanings.items():
        assert [m.value for m in Frame(knowledge, text, Context()).mentions if m.value] == values


def test_a_copied_word_is_a_new_value_only_if_it_is_rare_or_announced(tmp_path):
    knowledge = knowledge_of("many", tmp_path)

    def copying(word, text):
        return Belief().decode_output(["[cibo]", word], Frame(knowledge, text, Context())).value

    assert copying("afgana", "una afgana") == {"cibo": "afgano"}
    assert copying("elegante", "un ristorante elegante") == {}
    assert copying("locale", "con cucina locale") == {"cibo": "locale"}


def test_an_everyday_word_is_no_misspelling_of_a_value(tmp_path):
    knowledge = knowledge_of("many", tmp_path)
    said = ("una fascia bassa", "con cibo basxa")
    found = [[m.value for m in Frame(knowledge, t, Context()).mentions if m.value] for t in said]
    assert found == [[], ["basca"]]


def test_replies_that_inflect_their_values_are_still_learned(tmp_path):
    places = {"Anker": "indisch", "Linde": "italienisch", "Warte": "chinesisch"}
    turns = [
        {
            "user": f"ich suche ein {food}es Restaurant in der Stadt",
            "state": {"essen": food},
            "response": f"{name} ist ein {food}es Restaurant in der Stadt.",
        }
        for name, food in places.items()
    ]
    lines = (json.dumps({"split": "train", "turns": [turn]}) + "\n" for turn in turns * 20)
    (tmp_path / "chats.jsonl").write_text("".join(lines))
    (tmp_path / "lokale.csv").write_text("name,essen\n" + "\n".join(map(",".join, places.items())))
    create_folder(tmp_path / "de", [str(tmp_path / "lokale.csv")], tmp_path / "chats.jsonl")
    corpus = find_corpus(str(tmp_path / "de"), None)
    plan = resolve(["nlu", "dst", "dpl", "nlg"], corpus.domain, installed())
    prepare(data := dataset(corpus, plan, Recipe(), 0))
    taught = {" ".join(item.targets["response"]) for item in turns_of(data.of("real"))}
    assert taught == {"[name] ist ein [essen] restaurant in der stadt ."}
