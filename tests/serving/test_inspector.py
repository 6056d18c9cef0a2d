"""The inspector's page, in Chromium."""

import csv
import html
import json
import re

import pytest
from playwright.sync_api import expect

from mossfw.runtime.bot import DEMO_BUNDLE

KEY = "correct-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold</b>"
SEARCH = "i want italian food in the north"


@pytest.fixture(scope="module")
def guarded(either, serve_for_module, tmp_path_factory):
    """With a key, and with markup in every row: escaped, since a cell's HTML is read as text."""
    with (DEMO_BUNDLE.parent / "restaurants.csv").open(newline="") as file:
        rows = [row | {"address": f"<p>{html.escape(MARKUP)}</p>"} for row in csv.DictReader(file)]
    table = tmp_path_factory.mktemp("table") / "marked.csv"
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    store = table.with_name("store.sqlite3")
    server = serve_for_module("--key", KEY, "--table", table, "--store", store, model=either)
    (server.folder / "corrections.jsonl").unlink(missing_ok=True)
    return server


@pytest.fixture(scope="module")
def plain(serve_for_module):
    server = serve_for_module("--store", "plain.sqlite3")
    (server.folder / "corrections.jsonl").unlink(missing_ok=True)
    return server


@pytest.fixture
def titles(either):
    """Of the modules that write the user's act, the state, the bot's act and its wording."""
    linked = ("Linker", "Tracker", "Rule policy", "Templates")
    return linked if either == DEMO_BUNDLE else ("NLU", "DST", "DPL", "NLG")


@pytest.fixture
def page(browser, guarded):
    page = browser.new_page(http_credentials={"username": "", "password": KEY})
    urls, errors = [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(guarded.url)
    expect(page.locator("#model")).to_have_text("demo")
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(guarded.url) for url in urls)


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#modules q")).to_have_text(text)


def module(page, title):
    return page.get_by_role("article", name=title)


def saved(page, server):
    """The turns of the newest correction."""
    expect(page.get_by_text("Saved to corrections.jsonl")).to_be_visible()
    return json.loads((server.folder / "corrections.jsonl").read_text().splitlines()[-1])["turns"]


def test_each_module_is_shown_and_markup_stays_text(page, titles):
    say(page, SEARCH)
    for title in titles:
        expect(module(page, title)).to_contain_text(" ms")
        if title not in ("Rule policy", "Templates"):
            expect(module(page, title)).to_contain_text("%")
    expect(module(page, titles[1])).to_contain_text("north")
    say(page, "what is the address?")
    for title in ("Database", "Reply"):
        expect(module(page, title)).to_contain_text(MARKUP)
    say(page, MARKUP)
    page.get_by_role("tab", name="Chats").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(MARKUP)
    page.reload()
    expect(page.locator("#turns .user").last).to_have_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)


def test_the_state_is_corrected_by_keyboard_alone(page, guarded, titles):
    act, tracker, *_ = titles

    def tab_to(target):
        for _ in range(30):
            if target.evaluate("node => node === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    for text in ("hello", SEARCH):
        page.keyboard.type(f"{text}\n")
    expect(page.locator("#modules q")).to_have_text(SEARCH)
    tab_to(page.get_by_label(f"Correct {tracker}"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("food", exact=True))
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type("greek\n")
    expect(module(page, tracker)).to_contain_text("Greek")
    expect(module(page, "Reply")).to_contain_text("rerun")
    expect(module(page, act)).not_to_contain_text("rerun")
    expect(page.get_by_role("button", name="Save correction")).to_be_focused()
    page.keyboard.press("Enter")
    first, last = saved(page, guarded)
    assert list(first) == ["user", "response", "state"]
    state = {"food": "Greek", "area": "north"}
    assert last == {"user": SEARCH, "state": state, "requests": [], "corrected": ["state"]}
    page.keyboard.press("Escape")
    expect(page.get_by_label(f"Correct {tracker}")).to_be_focused()
    expect(module(page, tracker)).not_to_contain_text("Greek")


def test_a_wording_can_be_corrected_unless_it_is_fixed(page, guarded, titles):
    wording = titles[-1]
    say(page, "hello")
    expect(module(page, wording)).to_contain_text("set greet under [replies]")
    expect(page.get_by_label(f"Correct {wording}")).to_have_count(0)
    page.get_by_text("New conversation").click()
    say(page, SEARCH)
    page.get_by_label(f"Correct {wording}").click()
    page.get_by_label("response", exact=True).fill("Try [name].")
    page.get_by_role("button", name="Rerun").click()
    page.get_by_role("button", name="Save correction").click()
    expected = {"user": SEARCH, "response": "Try [name].", "corrected": ["response"]}
    assert saved(page, guarded) == [expected]


@pytest.mark.parametrize("width", [360, 768, 1280])
def test_from_a_turn_in_trouble_to_its_correction_and_back(browser, plain, width, name):
    def fits():
        """Nothing is wider than its place."""
        return page.evaluate(
            """[...document.querySelectorAll("html, section, #modules, #panel")]
               .every((node) => node.scrollWidth <= node.clientWidth)"""
        )

    texts = ("hello", f"blorp {'z' * (width // 8)}", "bye")
    plain.say(name, *texts)
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto(plain.url)
    expect(page.locator("#source")).to_have_text(re.compile(r"bundle \w{8}, the packaged demo"))
    say(page, "thai food")
    panel, form = page.get_by_role("tabpanel"), page.get_by_label("Correction of Linker")
    panel.get_by_text(texts[1]).click()
    expect(page.locator("#modules q")).to_have_text(texts[1])
    expect(page.locator("#turns .user")).to_have_text(list(texts))
    expect(page.locator("#about")).to_contain_text(name)
    expect(page.get_by_label("Message")).to_be_disabled()

    page.get_by_label("Correct Linker").click()
    rerun, save = (page.get_by_role("button", name=n) for n in ("Rerun", "Save correction"))
    rerun.click()
    expect(form.get_by_role("alert")).to_contain_text("Change something")
    expect(save).to_be_disabled()
    while page.get_by_label("Remove this line").count():
        page.get_by_label("Remove this line").first.click()
    page.get_by_text("Add a line").click()
    form.get_by_label("intent", exact=True).select_option("inform")
    form.get_by_label("slot", exact=True).select_option("pricerange")
    expect(form.locator("datalist option[value=cheap]")).to_have_count(1)
    value = form.get_by_label("value", exact=True)
    value.fill("cheep")
    rerun.click()
    expect(form.get_by_role("alert")).to_contain_text("Did you mean 'cheap'")
    for price in ("moderate", "cheap"):
        value.fill(price)
        expect(save).to_be_disabled()
        expect(form).not_to_contain_text(re.compile("Saved|The reply becomes"))
        rerun.click()
        expect(form.locator(".labels")).to_contain_text(f"pricerange {price}")
        save.click()
        assert saved(page, plain)[-1]["state"] == {"pricerange": price}
        expect(module(page, "Saved correction")).to_contain_text(price)
    expect(panel).not_to_contain_text(texts[1])
    assert fits()

    page.get_by_role("tab", name="Trouble").press("ArrowLeft")
    expect(panel.get_by_role("listitem")).to_have_count(1)
    assert fits()
    panel.get_by_role("button", name="Undo").click()
    expect(panel).to_contain_text("No correction is saved")
    expect(module(page, "Saved correction")).to_have_count(0)
    expect(form).not_to_contain_text("Saved")
    page.get_by_role("tab", name="Trouble").click()
    expect(panel).to_contain_text(texts[1])
    page.get_by_text("Back to your chat").click()
    expect(page.locator("#turns .user")).to_have_text(["thai food"])
    expect(page.get_by_label("Message")).to_be_focused()
    page.close()


def test_the_lists_turn_pages(browser, plain, name):
    for number in range(21):
        plain.say(f"{name}-{number}", "thai food with a helipad")
    page = browser.new_page()
    page.goto(plain.url)
    page.get_by_role("tab", name="Ignored words").click()
    items = page.get_by_role("tabpanel").get_by_role("listitem")
    expect(items.first).to_contain_text("helipad21 times")
    page.get_by_role("tab", name="Chats").click()
    expect(items).to_have_count(20)
    page.get_by_role("button", name="Next").click()
    expect(items.first).to_contain_text(f"{name}-0")
    page.get_by_role("button", name="Previous").click()
    expect(items.first).to_contain_text(f"{name}-20")
    page.close()


def test_a_slow_message_shows_and_one_whose_answer_is_lost_is_stored_once(browser, plain):
    page, held = browser.new_page(), []
    page.goto(plain.url)
    page.route("**/messages", lambda route: held.append(route), times=1)
    page.get_by_label("Message").fill("thai food")
    with page.expect_request("**/messages"):
        page.keyboard.press("Enter")
    expect(page.locator("#outbox")).to_have_text("thai foodSending…")
    assert held[0].fetch().ok
    held[0].abort()
    expect(page.locator("#outbox")).to_contain_text("No answer yet")
    say(page, "thai food")
    expect(page.locator("#chat .user")).to_have_text(["thai food"])
    page.close()


def test_the_chat_outlasts_a_reload_while_the_store_is_away(browser, plain):
    page, store = browser.new_page(), plain.folder / "plain.sqlite3"
    page.goto(plain.url)
    say(page, "thai food")
    away = store.rename(store.with_name("away"))
    try:
        page.get_by_label("Message").fill("in the north")
        page.keyboard.press("Enter")
        expect(page.locator("#outbox")).to_contain_text("No answer yet")
        page.reload()
        expect(page.locator("#problem")).to_contain_text("The store")
    finally:
        away.rename(store)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#turns .user")).to_have_text(["thai food", "in the north"])
    expect(page.locator("#outbox")).to_be_empty()
    page.close()


def test_a_corrected_act_still_means_the_same_one_of_two_namesakes(browser, bot, serve, tmp_path):
    first = bot.stored.rows["restaurants"][0]
    rows = [first | {"name": "Twin Oaks", "area": area} for area in ("north", "south")]
    (table := tmp_path / "twins.json").write_text(json.dumps(rows))
    page = browser.new_page()
    page.goto(serve("--table", table).url)
    say(page, "something in the south")
    say(page, "tell me about Twin Oaks")
    page.get_by_label("Correct Linker").click()
    with page.expect_request("**/preview") as sent:
        page.get_by_role("button", name="Rerun").click()
    assert any("row" in item for item in sent.value.post_data_json["fields"]["user_act"])
    expect(module(page, "Reply")).to_contain_text("rerun")
    expect(module(page, "Database")).to_contain_text("south")
    page.close()


def test_a_page_of_another_origin_cannot_send_a_message(browser, server, name):
    page = browser.new_page()
    page.goto(f"http://localhost:{server.port}/healthz")
    with page.expect_response(lambda response: name in response.url):
        page.evaluate(
            """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"text": "hi"}'})""",
            f"{server.url}/v1/conversations/{name}/messages",
        )
    page.close()
    assert server.http.get(f"/v1/conversations/{name}").status_code == 404
