"""The built-in dialog formats."""

import csv
import json
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mossfw import DataError, Dialog, DialogTurn, Table
from mossfw.pipeline.registry import installed

CHAT = Dialog("7", (DialogTurn("hi any thai?", "Try Bangkok."), DialogTurn("bye")), None, "Hello")
SAID = [(False, "Hello"), (True, "hi"), (True, "any thai?"), (False, "Try Bangkok."), (True, "bye")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialogs")

    def write_and_read(name, content, format=None):
        path = folder / name
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        else:
            with path.open("w", newline="", encoding="utf-8") as stream:
                csv.writer(stream).writerows(content)
        return installed().read_corpus(path, format).dialogs

    return write_and_read


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
labels = st.fixed_dictionaries(
    {},
    optional={
        "state": st.dictionaries(texts, st.sampled_from(["a", ["a", "b"], {"max": 3}]), max_size=2),
        "requests": st.lists(texts, max_size=2),
        "emotion": texts,
    },
)
turns = st.lists(st.builds(DialogTurn, texts, st.none() | texts, labels), min_size=1, max_size=3)


@given(st.lists(turns, min_size=1, max_size=3), st.booleans())
def test_native_dialogs_read_back(read, all_turns, as_array):
    dialogs = tuple(Dialog(str(n), tuple(own), "dev", "Hi") for n, own in enumerate(all_turns))
    records = [dialog.to_dict() for dialog in dialogs]
    text = json.dumps(records, indent=1) if as_array else "\n".join(map(json.dumps, records))
    assert read("d.json" if as_array else "d.jsonl", text) == dialogs


keys = st.sampled_from(["turns", "user", "state", "split", "messages", "role", "content", "id"])
any_json = st.recursive(
    st.none() | st.integers() | st.just("user"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@given(any_json, st.sampled_from([("native", "turns"), ("messages", "messages")]))
def test_any_json_is_read_or_refused_by_line(read, value, form):
    text = json.dumps({form[1]: [value]})
    try:
        assert all(dialog.turns for dialog in read("d.jsonl", text, form[0]))
    except DataError as error:
        assert "line 1" in str(error)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"turns": [{"user": "a"}', "not valid JSON"),
        ('{"turns": []}', "a dialog needs a list of turns"),
        ('{"id": 1, "turns": [{"user": "a"}]}', "line 1 has the same id"),
        ('{"split": "val", "turns": [{"user": "a"}]}', "unknown split 'val'.*train, dev, test"),
        ('{"turns": [{"user": "a"}, {"response": "b"}]}', "turn 2 needs the user's text"),
        ('{"turns": [{"user": "a", "requests": "phone"}]}', '"requests" of turn 1 must look like'),
        ('{"turns": [{"user": "a", "state": {"p": {"under": 3}}}]}', '"state" of turn 1'),
        ('{"turns": [{"user": "a", "user_acts": []}]}', 'turn 1 has "user_acts". Write "user_act"'),
    ],
)
def test_native_faults_give_the_line(read, line, message):
    with pytest.raises(DataError, match=f"d.jsonl, line 3: {message}"):
        read("d.jsonl", f'{{"id": 1, "turns": [{{"user": "a"}}]}}\n\n{line}\n')


def test_messages_keep_only_what_was_said(read):
    messages = [{"role": "user" if user else "assistant", "content": text} for user, text in SAID]
    messages[1]["content"] = [{"type": "text", "text": "hi"}, {"type": "image_url"}]
    messages[3:3] = [{"role": "assistant", "content": None}, {"role": "tool", "content": "{}"}]
    messages.insert(0, {"role": "system", "content": "Be brief."})
    assert read("m.jsonl", json.dumps({"id": 7, "messages": messages})) == (CHAT,)


@pytest.mark.parametrize(
    ("header", "user", "agent"),
    [
        (["conversation_id", "speaker", "text"], "user", "system"),
        (["Chat ID", "Sender", "Message"], "Customer", "Customer Service"),
        (["sessionId", "direction", "body"], "inbound", "outbound"),
        (["Ticket #", "From", "Content"], "Visitor 12", "Alice"),
        (["chat", "speaker", "text"], "Alice", "Customer Care"),
        (["chat", "speaker", "text"], "Customer", "Customer Happiness"),
        (["chat", "speaker", "text"], "Web Visitor", "Alice"),
    ],
)
def test_logs_with_the_usual_names(read, header, user, agent):
    rows = [[7, user if by_user else agent, text] for by_user, text in SAID]
    assert read("log.csv", [["Chat export"], [], header, *rows]) == (CHAT,)


@pytest.mark.parametrize(
    "time",
    [
        *("2024-03-13T10:0{}:00Z", "13/03/2024 10:0{}", "3/13/24 1:0{} PM", "{}", "10:0{}"),
        *("Mar 4, 2026 10:0{} AM", "Wed, 04 Mar 2026 10:0{}:00 +0100", "4. März 2026 10:0{}"),
    ],
)
def test_a_newest_first_log_with_notices(read, time):
    rows = [[7, "user" if u else "agent", t, time.format(n // 2)] for n, (u, t) in enumerate(SAID)]
    rows.append([7, "system", "Chat closed", time.format(9)])
    assert read("log.csv", [["chat", "role", "text", "timestamp"], *rows[::-1]]) == (CHAT,)


@pytest.mark.parametrize(
    ("header", "times"),
    [
        (["Date", "Time"], [["3/4/2026", f"10:0{n}"] for n in range(5)]),
        (["time"], [["23:58"], ["23:59"], ["00:00"], ["00:01"], ["00:02"]]),
        (["Sent at (UTC)"], [["2026-03-04 10:01"], [""], ["2026-03-04 10:03"], [""], [""]]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_times_that_are_split_partial_or_missing(read, header, times, step):
    rows = [[7, "user" if u else "agent", t, *at] for (u, t), at in zip(SAID, times, strict=True)]
    assert read("log.csv", [["chat", "role", "text", *header], *rows[::step]]) == (CHAT,)


@pytest.mark.parametrize(
    ("column", "said", "noted"),
    [("private", "false", "true"), ("Is Public", "1", "0"), ("type", "comment", "Internal note")],
)
def test_private_notes_are_no_replies(read, column, said, noted):
    rows = [[7, "user" if by_user else "agent", text, said] for by_user, text in SAID]
    rows.insert(3, [7, "agent", "a difficult one", noted])
    assert read("log.csv", [["chat", "role", "text", column], *rows]) == (CHAT,)


@given(st.lists(st.text('ab", ', max_size=5), min_size=2, max_size=12))
def test_stray_quotes_in_a_tsv_join_no_rows(read, endings):
    texts = [f'"{ending}x' if n % 2 else f'x{ending}"' for n, ending in enumerate(endings)]
    rows = "".join(f"{n}\tuser\t{text}\n{n}\tagent\tok\n" for n, text in enumerate(texts))
    dialogs = read("log.tsv", "chat\trole\ttext\n" + rows)
    assert [d.turns[0].user for d in dialogs] == [" ".join(text.split()) for text in texts]


def test_a_quoted_tsv_cell_may_hold_lines_and_quotes(read):
    [dialog] = read("log.tsv", 'chat\trole\ttext\n1\tuser\t"a\n""b"""\n1\tagent\t"c\td"\n')
    assert dialog.turns == (DialogTurn('a "b"', "c d"),)


@given(st.permutations(["a"] * len(SAID) + ["b"] * len(SAID)))
def test_interleaved_conversations_come_apart(read, order):
    left = {chat: iter(SAID) for chat in "ab"}
    rows = [(chat, *next(left[chat])) for chat in order]
    rows = [(chat, "user" if by_user else "agent", text) for chat, by_user, text in rows]
    dialogs = read("log.csv", [("dialog", "speaker", "text"), *rows])
    assert {d.id: d.turns for d in dialogs} == {"a": CHAT.turns, "b": CHAT.turns}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chat,who,text\n1,user,a\n1,agent,b\n1,Sam,c\n", "line 4: cannot tell .*'Sam'"),
        ("chat,who,text\n1,Al,a\n1,Guest Joy,b\n2,Bo,a\n2,Guest Joy,b\n", "tell .*'Guest Joy'"),
        ("chat,who,text,time\n1,user,a,slot x1y\n1,agent,b,x2y\n", "line 2: .*is no time"),
        ("chat,who,words\n1,user,a\n", "no text column among chat, who, words"),
        ("id,who,text\n1,user,a\n2,agent,b\n", "same value in a column conversation_id"),
    ],
)
def test_unclear_logs_are_refused(read, text, message):
    with pytest.raises(DataError, match=message):
        read("log.csv", text)


def test_convlab_alternatives_and_several_domains(tmp_path):
    slots = {"slots": {"area": {"is_categorical": False, "possible_values": []}}}
    state = {"hotel": {"area": "north|n"}, "taxi": {"area": ""}}
    turn = {"speaker": "user", "utterance": "north", "state": state}
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/ontology.json", json.dumps({"domains": dict.fromkeys(state, slots)}))
        archive.writestr("data/dialogues.json", json.dumps([{"dialogue_id": 1, "turns": [turn]}]))
        archive.writestr("data/hotel_db.json", '[{"area": "north"}]')
    corpus = installed().read_corpus(path)
    assert corpus.dialogs[0].turns[0].labels == {
        "state": {"hotel.area": "north"},
        "spellings": {"hotel.area": ["north", "n"]},
    }
    assert [(slot.name, slot.table, slot.kind) for slot in corpus.domain.slots] == [
        ("hotel.area", "hotel", "choice"),
        ("taxi.area", None, "text"),
    ]


def test_convlab_camrest(corpora):
    corpus = installed().read_corpus(corpora / "convlab/camrest.zip")
    assert Counter(d.split for d in corpus.dialogs) == {"train": 406, "dev": 135, "test": 135}
    price = corpus.domain.slot["price range"]
    assert (price.column, price.open, len(price.values)) == ("pricerange", False, 3)
    table = Table("restaurant", corpus.domain.slots, corpus.tables["restaurant"])
    assert table.filter({"price range": "cheap", "food": "italian", "area": "north"}).count() == 1


def test_woz_has_no_table_and_no_system_acts(corpora):
    corpus = installed().read_corpus(corpora / "convlab/woz.zip")
    assert not corpus.tables
    assert {s.name for s in corpus.domain.slots if s.searchable} == {"food", "area", "price range"}
    names = {name for dialog in corpus.dialogs for turn in dialog.turns for name in turn.labels}
    assert names == {"state", "requests", "user_act"}
    assert all(dialog.turns[-1].response is None for dialog in corpus.dialogs)


def test_sgd_restaurants(corpora):
    with pytest.raises(DataError, match=r"#SERVICE.*Media_1, Restaurants_1"):
        installed().read_corpus(corpora / "sgd")
    corpus = installed().read_corpus(Path(f"{corpora}/sgd#Restaurants_1"))
    assert Counter(d.split for d in corpus.dialogs) == {"train": 194, "dev": 64, "test": 64}
    slot = corpus.domain.slot
    kinds = [
        slot[name].kind for name in ("restaurant_name", "serves_alcohol", "time", "party_size")
    ]
    assert kinds == ["name", "flag", "time", "count"]
    assert "izakaya" in slot["cuisine"].synonyms["Japanese"]
    [action] = corpus.domain.actions
    assert action.defaults == {"date": "today", "party_size": "2"}
    labels = [turn.labels for dialog in corpus.dialogs for turn in dialog.turns]
    assert {item["intent"] for own in labels for item in own["user_act"]} == {
        *("inform", "request", "affirm", "deny", "alternative", "thanks", "bye", "select", "find"),
        action.name,
    }
    assert all(own["state"][s] in v for own in labels for s, v in own.get("spellings", {}).items())


@pytest.mark.parametrize("header", [["message"], ["text", "at"], ["text", "local"], ["text", "#"]])
def test_a_column_that_names_no_time_gives_no_order(read, header):
    rows = [[1, "customer", "hello", "desk 9"], [1, "agent", "It is 25 dollars", "desk 1"]]
    log = [["chat_id", "sender", *header], *(row[: 2 + len(header)] for row in rows)]
    [dialog] = read("log.csv", log)
    assert [(turn.user, turn.response) for turn in dialog.turns] == [("hello", "It is 25 dollars")]
