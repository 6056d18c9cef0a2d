"""Domain folders: `init`, `check` and `domain.toml`."""

import json
import zipfile
from pathlib import Path

import pytest

from mossfw import ActionSpec, Corpus, DataError, Dialog, DialogTurn, Domain, Slot, TableSpec
from mossfw.authoring.check import check_folder
from mossfw.authoring.create import create_folder
from mossfw.authoring.folder import load_folder
from mossfw.authoring.infer import complete
from mossfw.authoring.write import domain_toml

LAPTOPS = "ID,Model,Brand,Price,Weight (kg),Ports,In stock,Phone,Lat,Shop,Description\n" + "".join(
    f"{n + 10},Book {n},{'Acme' if n % 2 else 'Zeta'},${n + 1}99,1.{n},"
    f"{'usb; hdmi' if n % 3 else 'hdmi'},{n % 2},0122{n},52.2{n},Main,Good for {n}\n"
    for n in range(12)
)
MINIMAL = '[tables.t]\nsource = "t.csv"\n[columns.name]\nkind = "name"\n'


@pytest.fixture
def laptops(tmp_path):
    (tmp_path / "laptops.csv").write_text(LAPTOPS)
    return tmp_path / "laptops.csv"


@pytest.fixture
def folder(tmp_path):
    def write(toml):
        (tmp_path / "t.csv").write_text("name,area\nA,north\nB,south\n")
        (tmp_path / "domain.toml").write_text(toml, encoding="utf-8")
        return tmp_path

    return write


def test_a_table_and_a_log_become_a_folder_that_stands_alone(cli, laptops, tmp_path):
    (tmp_path / "chats.csv").write_text("chat,role,text\n1,user,hi\n1,agent,Hello\n1,user,bye\n")
    done = cli("init", "shop", "--table", "laptops.csv", "--dialogs", "chats.csv", cwd=tmp_path)
    assert "numeric     Price ($), Weight (kg)" in done.stdout
    assert "ID (an id), Lat (coordinates), Shop (the same in every row)" in done.stdout
    laptops.unlink()
    (tmp_path / "chats.csv").unlink()
    report = " ".join(cli("check", tmp_path / "shop").stdout.split())
    assert "state 0 turns 0%" in report
    assert "response 1 turns 50%" in report
    domain = load_folder(tmp_path / "shop").domain
    assert domain.tables == (TableSpec("laptops", "laptop"),)
    assert {slot.name: slot.kind for slot in domain.slots} == {
        **{"Model": "name", "Brand": "choice", "Price": "number", "Weight (kg)": "number"},
        **{"Ports": "choice", "In stock": "flag", "Phone": "text", "Description": "text"},
    }
    assert domain.slot["Price"].display == "${value}"
    weight = domain.slot["Weight (kg)"]
    assert (weight.label, weight.display) == ("weight", "{value} kg")


def test_init_replaces_nothing(laptops, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    (shop / "laptops.csv").write_text("mine")
    with pytest.raises(DataError, match=r"laptops.csv exists"):
        create_folder(shop, str(laptops), None)
    (shop / "laptops.csv").rename(shop / "notes.txt")
    create_folder(shop, str(laptops), None)
    with pytest.raises(DataError, match=r"domain.toml exists"):
        create_folder(shop, str(laptops), None)
    assert {file.name for file in shop.iterdir()} == {"domain.toml", "laptops.csv", "notes.txt"}
    assert (shop / "notes.txt").read_text() == "mine"


def test_a_failed_init_leaves_nothing(cli, tmp_path):
    (tmp_path / "chats.csv").write_text("chat,role,text\n1,user,hi\n1,agent,Hello\n")
    assert "--table" in cli("init", "shop", "--dialogs", "chats.csv", cwd=tmp_path, ok=False).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["chats.csv"]


def test_slots_come_from_training_labels_that_recur():
    def dialog(split, **state):
        return Dialog("d", (DialogTurn("hi", None, {"state": state, "requests": ["fee"]}),), split)

    dialogs = [dialog("train", food="thai", email="ann@example.org")] * 3
    dialogs += [
        *[dialog("train", food="rare")] * 2,
        *[dialog("test", food="swiss", area="north")] * 3,
    ]
    assert complete(Corpus(tuple(dialogs)), "d").domain.slots == (
        Slot("food", values=("thai",)),
        Slot("email"),
        Slot("fee", "text"),
    )


def test_labels_name_the_columns_and_make_them_searchable():
    turn = DialogTurn("hi", None, {"state": {"price range": "low", "name": "A"}})
    rows = [{"Name": "A", "pricerange": "low"}, {"Name": "B", "pricerange": "high"}]
    domain = complete(Corpus((Dialog("d", (turn,)),), None, {"t": rows}), "d").domain
    assert [(slot.name, slot.column, slot.kind, slot.searchable) for slot in domain.slots] == [
        ("name", "Name", "name", True),
        ("price range", "pricerange", "choice", True),
    ]


def test_every_attribute_survives_the_file(folder):
    area = Slot(
        *("b.part of town", "choice", "b", "area", False, False),
        values=tuple(f'"value" {n}' for n in range(30)),
        synonyms={"north side": ("up",)},
        words=("área",),
        phrasings=("in the {value}",),
        questions=("where is it",),
        display="{value} side",
        title_case=True,
    )
    domain = Domain(
        "d",
        (
            Slot("a.name", "name", "a"),
            area,
            Slot("other", table="a", column="area"),
            Slot("day", "date"),
        ),
        (TableSpec("a", "person", "people"), TableSpec("b")),
        (ActionSpec("book", ("a.name", "day"), "book it", ("book",), {"day": "today"}, False, 2),),
        language="zh",
        replies={"hours": "Nine\nto five."},
        phrasings={"hours": ("when are you open",)},
        solution="fix_*",
        public=True,
    )
    assert load_folder(folder(domain_toml(domain, {"a": "t.csv", "b": "t.csv"}))).domain == domain


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (MINIMAL + "kind =", "not valid TOML"),
        ("\nformat = 3\nnew = 1", "line 2: this mossfw reads up to format 2"),
        ('\nlanguage = "xx"\n' + MINIMAL, "line 2: Unknown language 'xx'"),
        ('dialogs = ["none.jsonl"]\n' + MINIMAL, "line 1: .*none.jsonl does not exist"),
        (MINIMAL.replace("t.csv", "u.csv"), "line 2: Cannot read .*u.csv"),
        (MINIMAL + '\n[columns.area]\nkind = "list"', "line 7: unknown kind 'list'.*choice, count"),
        (MINIMAL + 'wrods = [\n"a",\n]', "line 5: unknown key 'wrods'.*words"),
        (MINIMAL + "synonyms.A = [1]", "line 5: A must be a list of strings"),
        (MINIMAL + 'display = "{price}"', "line 5: '{price}' must hold {value}"),
        (MINIMAL + "[columns.colour]", "line 5: unknown column .*'colour'.*area, name"),
        (MINIMAL + '[columns.area]\nkind = "name"', "line 6: 'name' is already the name"),
        (MINIMAL + '[actions.book]\nslots = ["day"]', "line 6: unknown slot 'day'.*name"),
        ('[tables.t]\nsource = "sqlite://u:pw@/t.db#t"', "line 2: the URL holds a password"),
        ('[tables.t]\nsource = "sqlite:///t.db?password=pw"', "line 2: the URL holds a password"),
    ],
)
def test_faults_give_file_line_and_choices(folder, toml, message):
    with pytest.raises(DataError, match=f"domain.toml.* {message}"):
        check_folder(folder(toml))


def test_check_holds_labels_against_the_domain(folder):
    path = folder('dialogs = ["d.jsonl"]\n' + MINIMAL + '[columns.area]\nsynonyms.nroth = ["up"]')
    record = {"split": "test", "turns": [{"user": "hi", "state": {"food": "thai"}}]}
    (path / "d.jsonl").write_text("\n" + json.dumps(record))
    synonyms, held_out = check_folder(path)[1]
    assert "line 7: area has synonyms for 'nroth'" in synonyms
    assert "unknown slot 'food'" in held_out
    (path / "d.jsonl").write_text("\n" + json.dumps(record | {"split": "train"}))
    with pytest.raises(
        DataError, match=r"d.jsonl, line 2, turn 1: unknown slot 'food'.*area, name"
    ):
        check_folder(path)


def test_check_warns_of_a_reply_that_nothing_leads_to(folder):
    replies = '[phrasings]\nhours = ["open?"]\n[replies]\nhours = "9"\nbye = "Ta"\ngreat = "Hi"'
    [warning] = check_folder(folder(MINIMAL + replies))[1]
    assert "line 10: nothing leads to the reply 'great'" in warning


def test_check_warns_of_a_placeholder_that_names_no_column(folder):
    replies = '[replies]\nbye = "Bye from [name] in [citty]. See [our site](https://example.com)."'
    [warning] = check_folder(folder(MINIMAL + replies))[1]
    assert "[citty] is no placeholder" in warning


def test_check_warns_of_a_translated_placeholder_and_needs_something_to_learn_from(folder):
    path = folder('language = "fr.toml"\n' + MINIMAL)
    replies = '[replies]\noffer = ["Que dites-vous de {valeur} ?"]\ncount = "Il y en a <nombre>."'
    (path / "fr.toml").write_text(replies)
    with pytest.raises(DataError, match=r"no dialogs, and this language has no \[phrasings\]"):
        check_folder(path)
    (path / "d.jsonl").write_text('{"turns": [{"user": "salut", "response": "Bonjour."}]}')
    folder('language = "fr.toml"\ndialogs = "d.jsonl"\n' + MINIMAL)
    named = [warning.split(": ")[1].split()[0] for warning in check_folder(path)[1]]
    assert sorted(named) == ["<nombre>", "{valeur}"]


def test_a_slot_without_a_table_may_have_a_keyword_of_its_own(folder):
    corpus, _ = check_folder(folder(MINIMAL + '[slots."taxi.from"]\ncolumn = "origin"'))
    assert corpus.domain.slot["taxi.from"].column == "origin"


def test_init_records_the_code_page_and_shows_what_it_read(cli, tmp_path):
    (tmp_path / "t.csv").write_text("name,city\nKaşık,Muğla\nLale,İzmir\n", encoding="cp1254")
    (tmp_path / "log.csv").write_text("chat,role,text\n1,user,ışık\n1,agent,a\n", encoding="cp1254")
    shown = cli("init", "plain", "--table", "t.csv", cwd=tmp_path).stdout
    assert "Read as cp1252: Kaþýk" in shown
    assert "--encoding" in shown
    options = ("--table", "t.csv", "--dialogs", "log.csv", "--encoding", "cp1254")
    assert "Read as cp1254: Kaşık" in cli("init", "shop", *options, cwd=tmp_path).stdout
    corpus = load_folder(tmp_path / "shop")
    assert corpus.domain.tables[0].encoding == "cp1254"
    assert (corpus.tables["t"][0]["name"], corpus.dialogs[0].turns[0].user) == ("Kaşık", "ışık")
    with pytest.raises(DataError, match="Unknown encoding 'turkish'"):
        create_folder(tmp_path / "other", str(tmp_path / "t.csv"), None, encoding="turkish")


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gb18030", "北京烤鸭店的招牌菜"),
        ("cp1251", "Ресторан русской кухни"),
        ("cp1252", "Luigi’s"),
    ],
)
def test_a_format_1_folder_opens_without_a_recorded_code_page(folder, encoding, name):
    path = folder("format = 1\n" + MINIMAL)
    (path / "t.csv").write_text(f"name,area\n{name},north\n", encoding=encoding)
    assert load_folder(path).tables["t"][0]["name"] == name


def test_units_follow_the_table_after_init(folder):
    path = folder(MINIMAL + '[columns.size]\nkind = "number"\ndisplay = "{value} kg each"')
    for cells, display in (("2 kg", "{value} kg each"), ("900 g", "{value} g")):
        (path / "t.csv").write_text(f"name,size\nA,{cells}\n")
        assert load_folder(path).domain.slot["size"].display == display


def test_a_column_that_is_not_numeric_keeps_its_units(folder):
    path = folder("format = 1\n" + MINIMAL + "[columns.size]")
    (path / "t.csv").write_text("name,size\nA,512 GB\nB,1 TB\n")
    corpus = load_folder(path)
    assert [row["size"] for row in corpus.tables["t"]] == ["512 GB", "1 TB"]
    assert corpus.domain.slot["size"].display == "{value}"


def test_one_odd_cell_does_not_change_a_column(tmp_path):
    flags = ["yes", "no", "yes", "no", "free"]
    prices = ["$1249", "$999", "$10", "€900", "€800"]
    rows = "".join(f"P{n},{prices[n]},{flags[n]}\n" for n in range(5))
    (tmp_path / "t.csv").write_text("name,price,delivery\n" + rows, encoding="utf-8")
    slot = create_folder(tmp_path / "d", str(tmp_path / "t.csv"), None).corpus.domain.slot
    assert (slot["price"].kind, slot["price"].display) == ("number", "${value}")
    assert slot["delivery"].kind == "flag"


def test_camrest_table(corpora, tmp_path):
    with zipfile.ZipFile(corpora / "camrest/CamRest676.zip") as archive:
        table = archive.extract("CamRestDB.json", tmp_path)
    domain = create_folder(tmp_path / "camrest", table, None).corpus.domain
    assert domain.tables[0].noun == "restaurant"
    assert {slot.name: slot.kind for slot in domain.slots} == {
        "name": "name",
        **dict.fromkeys(["food", "area", "pricerange"], "choice"),
        **dict.fromkeys(["address", "phone", "postcode"], "text"),
    }


@pytest.mark.parametrize("source", ["convlab/woz.zip", "convlab/camrest.zip", "sgd#Restaurants_1"])
def test_a_published_corpus_survives_its_folder(corpora, tmp_path, source):
    made = create_folder(tmp_path / "d", None, Path(f"{corpora}/{source}")).corpus
    assert check_folder(tmp_path / "d")[0] == made


def test_a_cell_in_another_currency_is_reported_by_its_row(folder):
    path = folder(MINIMAL + '[columns.price]\nkind = "number"')
    (path / "t.csv").write_text("name,price\nA,£1\nB,$450\nC,£3\n", encoding="utf-8")
    [warning] = check_folder(path)[1]
    assert "t.csv, row 2 of the data (B): '$450' is no number in £" in warning


def test_a_chinese_domain_reads_the_month_first(tmp_path):
    turn = {
        "user": "我想找一家便宜的餐馆",
        "state": {"价格": "便宜"},
        "response": "好的，请稍等一下",
    }
    (tmp_path / "d.jsonl").write_text((json.dumps({"turns": [turn]}) + "\n") * 30)
    create_folder(tmp_path / "shop", None, tmp_path / "d.jsonl")
    assert 'date_order = "month-day"' in (tmp_path / "shop" / "domain.toml").read_text("utf-8")
