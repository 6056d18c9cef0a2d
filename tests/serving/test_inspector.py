"""The inspector's page, in Chromium."""

import csv
import html
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mossfw.runtime.bot import DEMO_BUNDLE

KEY = "correct-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold</b>"
SEARCH = "i want italian food in the north"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(require):
    require(program := shutil.which("chromium"), "install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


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
    return serve_for_module("--key", KEY, "--table", table, "--store", store, model=either)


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
    expect(page.locator("#doubts")).to_contain_text(MARKUP)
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
    page.keyboard.type("Martian\n")
    expect(module(page, "Database")).to_contain_text("0 matching rows")
    expect(module(page, "Reply")).to_contain_text("rerun")
    expect(module(page, act)).not_to_contain_text("rerun")
    expect(module(page, tracker)).not_to_contain_text("does not learn")
    page.keyboard.press("Enter")
    first, last = saved(page, guarded)
    assert list(first) == ["user", "response", "state"]
    state = {"food": "Martian", "area": "north"}
    assert last == {"user": SEARCH, "state": state, "requests": [], "corrected": ["state"]}
    page.keyboard.press("Escape")
    expect(page.get_by_label(f"Correct {tracker}")).to_be_focused()
    expect(module(page, tracker)).not_to_contain_text("Martian")


def test_acts_and_wording_are_corrected_at_phone_width(page, guarded, titles):
    act, *_, wording = titles
    page.set_viewport_size({"width": 360, "height": 700})
    say(page, "thai food")
    page.get_by_label(f"Correct {act}").click()
    page.get_by_text("Add an act").click()
    rerun, save = (page.get_by_role("button", name=n) for n in ("Rerun", "Save correction"))
    rerun.click()
    expect(module(page, act).get_by_role("alert")).to_contain_text("needs an intent")
    page.get_by_label("intent").last.fill("request")
    page.get_by_label("slot").last.select_option("phone")
    rerun.click()
    save.click()
    (turn,) = saved(page, guarded)
    assert turn["user_act"][-1] == {"intent": "request", "slot": "phone"}
    assert set(turn) == {"user", "user_act", "state", "requests", "corrected"}
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label(f"Correct {wording}").click()
    if wording == "Templates":
        rerun.click()
        expect(module(page, wording).get_by_role("alert")).to_contain_text("Leave out <search>")
        box = page.get_by_label("response")
        box.fill(box.input_value().replace("<search>", ""))
    rerun.click()
    expect(save).to_be_enabled()
    page.get_by_label("response").fill("Try [name].")
    expect(save).to_be_disabled()
    rerun.click()
    save.click()
    expected = {"user": "thai food", "response": "Try [name].", "corrected": ["response"]}
    assert saved(page, guarded) == [expected]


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


def test_a_doubtful_turn_opens_in_its_conversation_read_only(page, guarded, name):
    texts = ("hello", "blorp not north or maybe zork", "bye")
    guarded.say(name, *texts, headers={"Authorization": f"Bearer {KEY}"})
    page.get_by_text("Refresh").click()
    page.locator("#doubts").get_by_text(texts[1]).click()
    expect(page.locator("#modules q")).to_have_text(texts[1])
    expect(page.locator("#turns .user")).to_have_text(list(texts))
    expect(page.get_by_label("Message")).to_be_disabled()
    page.get_by_text("New conversation").click()
    expect(page.get_by_label("Message")).to_be_focused()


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
