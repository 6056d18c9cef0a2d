"""Tables of people's records, through `init`, a bundle and its conversations.

The tables and messages are model-written.
"""

import csv
import json
import shutil
import sqlite3
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.records import Access, holds_records, likely_key
from mossfw.authoring.sources import find_corpus
from mossfw.db.key_shapes import KeyShapes, squashed
from mossfw.export.bundle import export_bundle
from mossfw.training.recipe import Recipe
from mossfw.training.train import train

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
ORDERS, LAPTOPS = EXAMPLES / "orders.csv", EXAMPLES / "laptops.csv"
PRIVATE = ("Marchetti", "Quay Street", "BS1 4DB", "odile.m", "PW20418051", "10442", "Wool blanket")
CANCEL = '\n[actions.cancel_order]\nslots = ["order_number"]\nlabel = "cancel the order"\n'
BOOKINGS = """\
Booking Ref,Guest Surname,Phone,ZIP,Born,Room Type,Check In,Check Out,Price,Status
XKQWPL,O'Neil,+44 7700 900123,2134,1980-03-04,Double,2027-05-01,2027-05-03,240,confirmed
AB12CD,de la Cruz,(555) 010-1234,90210-4455,1975-12-25,Suite,2027-06-01,2027-06-04,900,pending
ZZ9PLQ,Müller,,00000,1990-01-13,Single,2027-07-01,2027-07-02,80,cancelled
"""


def build(work, tables, more="", modules=None, recipe=None, **access):
    create_folder(work / "domain", list(map(str, tables)), None, access=Access(**access))
    with (work / "domain" / "domain.toml").open("a") as file:
        file.write(more)
    train(find_corpus(str(work / "domain"), None), work / "run", modules, recipe)
    if modules:
        return work / "run"
    export_bundle(work / "run", work / "bundle")
    return work / "bundle"


def talk(bot, messages, user=None):
    """The last turn. The conversation is saved and restored between turns, as a server does."""
    saved = None
    for text in messages.split(" | "):
        chat = bot.conversation(saved, user=user)
        turn, saved = chat.say(text), chat.to_json()
    return turn


def intents(turn):
    return [item["intent"] for item in turn.system_act]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return mossfw.load(build(tmp_path_factory.mktemp("plain"), [ORDERS]))


@pytest.fixture(scope="module")
def shop_bundle(tmp_path_factory):
    return build(tmp_path_factory.mktemp("shop"), [LAPTOPS, ORDERS], CANCEL, verify="postcode")


@pytest.fixture
def cancelled():
    return []


@pytest.fixture
def shop(shop_bundle, cancelled):
    def cancel(order_number):
        cancelled.append(order_number)

    return mossfw.load(shop_bundle, actions={"cancel_order": cancel})


@pytest.mark.parametrize(
    ("question", "told", "not_told"),
    [
        ("Where is my order?", "Shipped", "£83.50"),
        ("when will my order arrive?", "5 March 2027", "1 March"),
        ("when did I place my order", "1 March 2027", "5 March"),
        ("how much was my order?", "Total: £83.50.", "March"),
        ("what's in my parcel", "Wool blanket and Enamel mug", "March"),
        ("how many items are in my order", "1 (Wool blanket) and 2 (Enamel mug)", "March"),
        ("who is delivering my package?", "Parcelwing", "March"),
        ("I need the tracking number", "PW20418051", "March"),
    ],
)
def test_the_key_answers_the_question_before_it(plain, question, told, not_told):
    assert intents(talk(plain, question)) == ["record_key"]
    text = talk(plain, f"{question} | 10442").text
    assert told in text
    assert not_told not in text


@pytest.mark.parametrize("typed", ["#10442", "order no. 10442", "order#10442", "010442", "10,442"])
def test_a_key_as_people_type_it(plain, typed):
    assert talk(plain, typed).entity["order_number"] == "10442"


@pytest.mark.parametrize("unknown", ["10452", "1044", "104420"])
def test_an_unknown_key_gets_neither_a_near_record_nor_the_last(plain, unknown):
    turn = talk(plain, f"10442 | when will {unknown} arrive?")
    assert (turn.text.split(".")[0], turn.entity) == (f"Sorry, I can't find order {unknown}", None)
    assert "March" not in talk(plain, f"10442 | what about {unknown} | when will it arrive?").text


@pytest.mark.parametrize(
    "message",
    [
        "show me all orders",
        "how many orders are there?",
        "which orders have shipped?",
        "the order of Odile Marchetti",
        "anything to Quay Street?",
        "another one",
        '/inform{"status": "Shipped"}',
    ],
)
def test_records_are_never_searched(plain, message):
    turn = talk(plain, message)
    assert not turn.entities
    assert not any(map(str.isdigit, turn.text))


def test_no_personal_column_without_verify_or_owner(plain):
    for question in ("what's the address?", "whose is it?", "the email?", "postcode please"):
        turn = talk(plain, f"10442 | {question}")
        assert intents(turn) == ["record_withheld"]
        assert not any(text in json.dumps(turn.to_dict()) for text in PRIVATE[:4])


EXPORT = """\
Name,Email,Financial Status,Fulfillment Status,Currency,Shipping,Created at,Cancelled at,\
Refunded Amount,ship_to,xtra,Tags,Notes,staff_comment,verdict
#1001,a@b.co,paid,unfulfilled,GBP,3.95,2026-12-10 10:22:00 +0000,,0,2 Elm Close,Zelda,\
haggler,gnome,grumpy,ok
#1002,c@d.co,refunded,unfulfilled,GBP,4.95,2026-12-11 10:22:00 +0000,2026-12-14,0,9 Ash Road,Toby,\
haggler,gnome,grumpy,suspected fraud
"""


@pytest.mark.parametrize("access", [{}, {"verify": "Email"}])
def test_a_shops_export_is_told_truly_and_keeps_the_staffs_words(tmp_path, access):
    (tmp_path / "orders.csv").write_text(EXPORT)
    bot = mossfw.load(build(tmp_path, [tmp_path / "orders.csv"], **access))
    whole = talk(bot, "order 1002 c@d.co | tell me everything about it")
    assert "Shipping: 4.95 GBP. Date created: 11 December" in whole.text
    said = json.dumps(whole.to_dict())
    assert not any(word in said for word in ("haggler", "gnome", "grumpy", "fraud"))
    assert ("Toby" in said, "Ash Road" in said) == (bool(access), bool(access))
    for question in ("status?", "was it cancelled?", "have I been refunded?", "has it shipped?"):
        text = talk(bot, f"order 1002 c@d.co | {question}").text
        assert "status: refunded. Date cancelled: 14 December 2026." in text
        assert "amount: no" not in text
    for question in ("is it shipped?", "when will it ship?"):
        turn = talk(bot, f"order 1001 a@b.co | {question}")
        assert turn.text.startswith("Order #1001. Fulfillment status: unfulfilled.")
        assert "record_withheld" not in intents(turn)


def test_cells_and_the_databases_own_name_explain_vague_headers(tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as db:
        db.execute("CREATE TABLE purchases (ref, buyer, dest, state, amount_pence)")
        for n, state in enumerate(["shipped", "pending"]):
            row = (f"KT-7{n}", f"Ann {n}", f"1{n} Elm Lane, YO1 7HH", state, 4599 + n)
            db.execute("INSERT INTO purchases VALUES (?, ?, ?, ?, ?)", row)
    db.close()
    bot = mossfw.load(build(tmp_path, [tmp_path / "shop.db"]))
    told = talk(bot, "where is my order? | KT-70").text
    assert told == "Purchase KT-70. Status: shipped. Amount: £45.99."
    assert intents(talk(bot, "KT-70 | what's the address?")) == ["record_withheld"]


def test_further_keys_are_named_and_cost_no_try(plain, shop):
    assert "ask me about 10443 next. Order 10442." in talk(plain, "10442 and 10443").text
    assert intents(talk(shop, "order 10442 and 10443")) == ["record_one", "record_verify"]


@pytest.mark.parametrize("message", ["can I order 2 of them", "I'll order 3", "please order 12"])
def test_to_order_some_looks_nothing_up(shop, message):
    assert "record_verify" not in intents(talk(shop, f"a gaming laptop | {message}"))


def test_a_part_of_an_order_is_not_cancelled(shop):
    turn = talk(shop, "order 10442 BS1 4DB | cancel only the mug in my order")
    assert intents(turn) == ["only_whole"]


def test_no_cell_is_written_or_printed(shop_bundle, cli, tmp_path):
    done = cli("init", tmp_path / "orders", "--table", ORDERS, "--owner", "Customer ID")
    assert "owner       customer_id" in done.stdout
    files = [file for top in (shop_bundle.parent, tmp_path) for file in top.rglob("*.*")]
    assert len(files) > 10
    for content in (done.stdout, done.stderr, *(file.read_text() for file in files)):
        assert [text for text in PRIVATE if text in content] == []


def test_a_wrong_factor_and_an_unknown_key_sound_alike(shop):
    for messages in ("order {}", "order {} | N1 9GU", "cancel order {}, postcode N1 9GU"):
        known, unknown = (talk(shop, messages.format(key)) for key in ("10442", "99999"))
        assert "10442" in known.text
        assert json.dumps(known.to_dict()).replace("10442", "99999") == json.dumps(
            unknown.to_dict()
        )


def test_a_record_leaves_the_search_as_it_was(shop):
    search = talk(shop, "a gaming laptop")
    found = "a gaming laptop | where is my order | 10442 | bs14db"
    assert talk(shop, found).state == search.state
    assert "18 Quay Street" in talk(shop, f"{found} | which address is it going to?").text
    assert "£83.50" in talk(shop, f"{found} | how much was it?").text
    assert talk(shop, f"{found} | another one | how much is it?").entity["Category"] == "gaming"
    assert talk(shop, "a laptop under 10442").matches > 0


def test_one_records_factor_does_not_serve_another(shop):
    assert intents(talk(shop, "order 10442 BS1 4DB | and 10443?")) == ["record_verify"]


def test_a_message_is_one_guess(shop):
    assert intents(talk(shop, "order 10442 | N1 9GU, E1 6AN, BS1 4DB")) == ["record_mismatch"]


def test_a_conversation_has_three_tries(shop):
    assert talk(shop, "order 10442 | N1 1AA | N1 2AA | BS1 4DB").entity
    turn = talk(shop, "order 10442 | N1 1AA | N1 2AA | N1 3AA | start over | order 10442 BS1 4DB")
    assert intents(turn) == ["record_locked"]


@pytest.mark.parametrize("key", ["10442", "99999"])
def test_new_conversations_and_spellings_bring_no_new_tries(shop, key, monkeypatch):
    for number in range(10):
        turn = talk(shop, f"order {'0' * number}{key}, postcode N{number} 1AA")
        assert intents(turn) == ["record_mismatch"]
    assert intents(talk(shop, f"order {key}, postcode BS1 4DB")) == ["record_locked"]
    assert talk(shop, "order 10444, postcode BS1 4DB").entity
    monkeypatch.setattr("mossfw.db.attempts.SECONDS", 0)
    assert talk(shop, "order 10442, postcode BS1 4DB").entity


def test_one_postcode_cannot_be_tried_on_every_key(shop):
    turns = [talk(shop, f"order {key}, postcode BS1 4DB") for key in range(10400, 10443)]
    assert not any(turn.entity for turn in turns)


def test_a_saved_conversation_grants_nothing(shop):
    chat = shop.conversation()
    chat.say("order 10442")
    asking = chat.to_dict()
    chat.say("BS1 4DB")
    assert not any(text in chat.to_json() for text in PRIVATE[:4])
    forged = chat.to_dict()
    forged["memory"]["record"]["key"] = "10443"
    assert shop.conversation(forged).say("what's the address?").entity is None
    replayed = [shop.conversation(asking).say(f"N{n} 1AA") for n in range(10)]
    assert intents(replayed[-1]) == ["record_mismatch"]
    assert shop.conversation(asking).say("BS1 4DB").entity is None


def test_an_owner_holds_rows_to_the_user(tmp_path):
    bot = mossfw.load(build(tmp_path, [ORDERS], key="order_number", owner="customer_id"))
    assert "Quay Street" in talk(bot, "address of order 10442", "c17").text
    others, unknown = (talk(bot, f"order {key}", "c21").text for key in ("10442", "99999"))
    assert others.replace("10442", "99999") == unknown
    assert intents(talk(bot, "I am c17, where is order 10442?")) == ["record_sign_in"]
    chat = bot.conversation(user="c17")
    chat.say("order 10442")
    for user in ("c21", "C17", None):
        assert bot.conversation(chat.to_json(), user=user).say("the address?").entity is None
    with pytest.raises(mossfw.InputError, match="user"):
        bot.conversation(user="")


@pytest.mark.parametrize(
    ("column", "right", "wrong"),
    [
        ("Guest Surname", ["xkqwpl | it's O’Neil", "booking AB12CD, De La Cruz"], "AB12CD | Cruz"),
        ("Guest Surname", ["ZZ9PLQ under muller"], "ZZ9PLQ | Miller"),
        (
            "Phone",
            ["XKQWPL | 07700 900123", "XKQWPL, 07700 900123", "AB12CD, phone +1 555.010.1234"],
            "ZZ9PLQ | 000 000 000",
        ),
        ("ZIP", ["XKQWPL | 02134", "my zip is 90210, booking ab12cd"], "ZZ9PLQ | 00000"),
        ("Price", ["XKQWPL | I think I was charged 240"], "XKQWPL | 900 or 240"),
        ("Born", ["XKQWPL | 4 March 1980", "AB12CD, born 25/12/1975"], "XKQWPL | 3 April 1980"),
    ],
)
def test_second_factors_as_people_type_them(tmp_path, column, right, wrong):
    (tmp_path / "bookings.csv").write_text(BOOKINGS, encoding="utf-8")
    bot = mossfw.load(build(tmp_path, [tmp_path / "bookings.csv"], verify=column))
    for messages in right:
        assert "Check out: " in talk(bot, f"{messages} | when do we check out?").text, messages
    assert intents(talk(bot, f"where is my booking | {wrong}")) == ["record_mismatch"]


def test_lines_of_two_customers_under_one_key_stay_apart(tmp_path):
    table = tmp_path / "orders.csv"
    table.write_text(
        "Name,Email,Status,Item\n#1001,ann@example.com,shipped,Mug\n#1001,,,Lamp\n"
        "#1002,bo@example.com,shipped,Tray\n#1002,cy@example.com,shipped,Rug\n"
    )
    bot = mossfw.load(build(tmp_path, [table], verify="Email"))
    assert talk(bot, "order 1001 | Ann@Example.COM").entity["Item"] == ["Mug", "Lamp"]
    assert talk(bot, "order 1002 | bo@example.com").entity["Item"] == "Tray"


def test_a_file_is_read_live_and_its_faults_quote_no_cell(tmp_path, caplog):
    table = Path(shutil.copy(ORDERS, tmp_path))
    bundle = build(tmp_path, [table])
    bot = mossfw.load(bundle)
    table.write_text(ORDERS.read_text("utf-8").replace("Shipped", "Lost"), "utf-8")
    assert "Lost" in talk(bot, "10442").text
    assert "Shipped" in talk(mossfw.load(bundle, table=ORDERS), "10442").text
    table.write_text("Marchetti,Quay Street\nBS1 4DB,10442\n")
    with pytest.raises(mossfw.UnavailableError) as caught:
        talk(bot, "10442")
    assert "Marchetti" not in str(caught.value)
    assert "no column 'order_number'" in caplog.text


@pytest.mark.parametrize("kind", ["xlsx", "db"])
def test_a_workbook_and_a_database_answer_as_the_csv_does(tmp_path, plain, kind):
    header, *rows = csv.reader(ORDERS.read_text("utf-8").splitlines())
    rows, path = [[int(row[0]), *row[1:]] for row in rows], tmp_path / f"orders.{kind}"
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in (header, *rows):
            book.active.append(row)
        book.save(path)
    else:
        with sqlite3.connect(path) as db:
            db.execute(f"CREATE TABLE orders ({', '.join(header)})")
            db.executemany(f"INSERT INTO orders VALUES ({', '.join('?' * len(header))})", rows)
        db.close()
    bot = mossfw.load(build(tmp_path, [path]))
    for messages in ("#10442", "10442 | what did I order?", "order 10449", "order 1' OR '1'='1"):
        assert talk(bot, messages).text == talk(plain, messages).text


def check_cancelling(bot, cancelled):
    for messages in (
        "cancel order 10442 | yes | yes",
        "cancel order 10442 | N1 9GU | yes",
        "order 10442 BS1 4DB | cancel order 10443 | yes",
        "cancel order 10442 BS1 4DB | where is order 10444? | BS1 4DB | yes",
        "cancel order 10442 BS1 4DB | cancel",
        "cancel order 10442 BS1 4DB | no | yes",
        "order 10442 BS1 4DB | was my order cancelled? | yes",
        "order 10442 BS1 4DB | don't cancel it | yes",
        '/cancel_order{"order_number": "10443"} | /affirm',
    ):
        talk(bot, messages)
        assert cancelled == [], messages
    assert "10443" in talk(bot, "cancel my order | 10443 | m14 5rt").text
    talk(bot, "cancel my order | 10443 | m14 5rt | yes | cancel my order | yes")
    talk(bot, "order 10442 BS1 4DB | please cancel it | yes, cancel it")
    assert cancelled == ["10443", "10442"]


def test_an_action_runs_only_on_a_granted_record(shop, cancelled):
    check_cancelling(shop, cancelled)
    chat = shop.conversation()
    chat.say("cancel order 10444, postcode BS1 4DB")
    forged = chat.to_dict()
    forged["memory"]["record"]["key"] = "10441"
    forged["memory"]["task"]["read_back"]["order_number"] = "10441"
    assert shop.conversation(forged).say("yes").action is None


def test_the_same_holds_with_decoders(tmp_path, cancelled):
    modules, recipe = (
        ["nlu", "dst", "rule-policy", "templates"],
        Recipe(epochs=1, self_play_turns=300),
    )
    run = build(tmp_path, [LAPTOPS, ORDERS], CANCEL, modules, recipe, verify="postcode")
    assert not any(text.lower() in (run / "vocabulary.json").read_text() for text in PRIVATE)
    bot = mossfw.load(
        run, actions={"cancel_order": lambda order_number: cancelled.append(order_number)}
    )
    assert "Shipped" in talk(bot, "where is my order? | 10442 | BS1 4DB").text
    check_cancelling(bot, cancelled)


@pytest.mark.parametrize(
    ("access", "more", "problem"),
    [
        ({"key": "number"}, "", "--key 'number' is no column"),
        ({"key": "email", "verify": "email"}, "", "another column"),
        ({}, CANCEL, "a verify or an owner"),
    ],
)
def test_unsafe_or_mistaken_settings_are_refused(tmp_path, access, more, problem):
    with pytest.raises(mossfw.DataError, match=problem):
        build(tmp_path, [ORDERS], more, **access)


def test_key_none_has_a_table_searched(tmp_path):
    domain = create_folder(tmp_path / "d", str(ORDERS), None, access=Access("none")).corpus.domain
    assert (len(domain.tables), domain.records) == (1, ())


@pytest.mark.parametrize(
    ("name", "header", "row", "key"),
    [
        ("orders", "OrderID,CustomerID,ShipName,ShipAddress", "{},VINET,Vins,59 rue X", "OrderID"),
        ("orders_export", "Name,Email,Financial Status,Id", "#{},a@b.co,paid,99{}", "Name"),
        ("data", "id,name,email,status", "{},A B,a@b.co,shipped", "id"),
        ("sales", "Row ID,Order ID,Customer ID,Customer Name", "{},CA-{},CG-{},A B", "Order ID"),
        ("patients", "mrn,last_name,dob,diagnosis", "P{},B,1980-01-01,flu", "mrn"),
        ("reservations", "id,name,phone,date", "{},A B,0123,2027-01-01", "id"),
        ("tickets", "ticket_id,subject,status", "T-{},Broken,open", "ticket_id"),
        ("members", "Member #,Name,Tier", "{},A,Gold", "Member #"),
        ("tickets", "id,event,venue,price,date,status", "{},Gig,Hall,3,2027-01-01,on sale", None),
        ("parts", "order code,description,price,status", "RS-{},Bolt,3,pending", None),
        ("dentists", "id,name,address,phone,email,status", "{},A,B,0123,a@b.co,open", None),
        ("guest_houses", "id,name,address,email,price", "{},A,B,a@b.co,3", None),
        ("members", "id,company,website,phone", "{},Acme,x.com,0123", None),
        ("loans", "loan_id,name,apr,min_amount", "L{},Flex,3,100", None),
        ("lessons", "id,title,order,status", "{},A,{},completed", None),
    ],
)
def test_init_tells_records_from_catalogues_and_directories(name, header, row, key):
    lines = [header, *(row.replace("{}", str(number)) for number in range(1040, 1048))]
    rows = list(csv.DictReader(lines))
    assert (likely_key(name, rows) if holds_records(name, rows) else None) == key


@given(
    st.sampled_from(["", "#", "ORD-", "A/"]),
    st.sampled_from([0, 6]),
    st.sets(st.integers(1, 99_999), min_size=2, max_size=8),
    st.sampled_from([str.lower, squashed, lambda key: f"#{key.lstrip('#')}"]),
)
def test_a_typed_key_is_spelled_as_its_own_and_no_other(prefix, width, numbers, typing):
    keys = [prefix + str(number).zfill(width) for number in numbers]
    shapes = KeyShapes(keys)
    for key in keys:
        assert set(shapes.spellings(typing(key))) & set(keys) == {key}
        assert shapes.identity(typing(key)) == shapes.identity(key)


def test_no_message_reaches_a_record_without_its_factor(shop):
    known = st.sampled_from(
        ["order", "#", "10443", "postcode", "N1", "@", ",", "?", "is", "cancel"]
    )

    @given(st.lists(known | st.text(max_size=6), max_size=7).map(" ".join))
    def check(text):
        for messages in (text, f"order 10443 | {text}"):
            assert "order_number" not in (talk(shop, messages).entity or ())

    check()
