"""The widget in Chromium, on a page of another origin whose styles are hostile to it."""

import csv
import html
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold</b>"
COST = "3.21"
HOSTILE = """
html { font-size: 40px; direction: rtl }
body { transform: scale(0.9); overflow: hidden; height: 50px; opacity: 0.5 }
body * { color: red !important; font: italic 30px serif !important; letter-spacing: 9px !important;
         margin: 30px !important; text-transform: uppercase !important; visibility: hidden }
body *::before { content: "x" }
div, button, dialog, p, mossfw-chat { display: none !important }
main { position: fixed; inset: 0; z-index: 2147483647; visibility: visible }
"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
WATCH = """
window.keys = []; window.handoffs = [];
document.addEventListener("keydown", (event) => keys.push(event.key));
document.addEventListener("mossfw:handoff", (event) => handoffs.push(event.detail));
"""
MESSAGES = "**/widget/conversations/*/messages"


class Site(BaseHTTPRequestHandler):
    """`/PORT` is a page with the widget of the server on that port, under a strict policy."""

    def do_GET(self):
        path, bot = self.path[1:], f"http://127.0.0.1:{self.path[1:]}"
        page = f"""<!doctype html><meta name=viewport content="width=device-width">
            <link rel=stylesheet href=site.css>
            <script src="{bot}/widget.js"></script><main></main>"""
        kind, body = ("image/svg+xml", PICTURE)
        if path.isdecimal():
            kind, body = ("text/html; charset=latin-1", page)
        elif path == "site.css":
            kind, body = ("text/css", HOSTILE)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        policy = f"default-src 'self'; script-src {bot}; connect-src {bot}"
        self.send_header("Content-Security-Policy", f"{policy}; require-trusted-types-for 'script'")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def public(serve_for_module, site):
    options = ("--public-chat", "--allow-origin", site, "--rate-limit", 0, "--key", "k" * 20)
    return serve_for_module("--store", "memory", *options)


@pytest.fixture(scope="module")
def shop(serve_for_module, site, cli, tmp_path_factory):
    """A bot that is made from a Shopify export, unedited, and reads that export live."""
    folder = tmp_path_factory.mktemp("shop")
    header = "Handle,Title,Vendor,Type,Variant Price,Cost per item,Image Src,SEO Title"
    names = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine"]
    rows = [
        [name.lower(), f"{name} Kettle", "Hob", "Kettles", 20 + n, 9 + n, f"{site}/{n}.svg", "Buy"]
        for n, name in enumerate([*names, "Rowan", "Yew"])
    ]
    rows[0][5] = COST
    rows += [
        [
            "mug",
            f"<p>{html.escape(MARKUP)}</p>",
            "Kiln",
            "Mugs",
            5,
            1,
            "javascript:alert(1)",
            "Now",
        ],
        ["cup", "Dawn Cup", "Kiln", "Cups", 4, 1, f"{site}/cup.svg", "Cups"],
    ]
    with (folder / "export.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    cli("init", "shop", "--table", "export.csv", cwd=folder)
    cli("train", "--domain", "shop", cwd=folder)
    options = ("--public-chat", "--allow-origin", site, "--table", folder / "export.csv")
    return serve_for_module("--store", "memory", *options, model=folder / "runs/shop")


class Visitor:
    def __init__(self, page):
        self.page = page
        self.launcher, self.panel = page.locator(".launcher"), page.get_by_role("dialog")
        self.input, self.failure = page.get_by_role("textbox"), page.get_by_role("alert")
        self.said = page.get_by_role("log").locator(".bubble")
        self.cards, self.buttons = page.locator(".card"), page.locator(".buttons button")

    def type(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def say(self, *texts):
        for text in texts:
            count = self.said.count()
            self.type(text)
            expect(self.said).to_have_count(count + 2)

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()


@pytest.fixture
def visit(browser, site):
    """Opens the chat. Afterwards, no script has failed and no other site has been asked."""
    urls, errors, known = [], [], [site]
    with closing(browser.new_context()) as context:
        context.add_init_script(WATCH)
        context.on("request", lambda request: urls.append(request.url))
        context.on("weberror", errors.append)
        context.on("dialog", errors.append)

        def start(server, width=1280, opened=True):
            known.append(server.url)
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 720})
            page.goto(f"{site}/{server.port}")
            visitor = Visitor(page)
            if opened:
                visitor.launcher.click()
            return visitor

        yield start
    assert not errors
    assert all(url.startswith(tuple(f"{origin}/" for origin in known)) for url in urls)


def lose_answers(visitor, times):
    """The server gets the next messages, and the browser does not get its answers."""

    def lose(route):
        route.fetch()
        route.abort()

    visitor.page.route(MESSAGES, lose, times=times)


@pytest.mark.parametrize("width", [360, 768, 1280])
def test_cards_and_buttons_fit_the_screen_whatever_the_pages_styles(visit, shop, site, width):
    visitor = visit(shop, width)
    visitor.say("list the kettles")
    expect(visitor.cards).to_have_count(5)
    first = visitor.cards.first
    expect(first).to_contain_text("Alder Kettle20")
    expect(first.locator("img")).to_have_js_property("naturalWidth", 9)
    expect(first.get_by_role("link")).to_have_js_property("href", f"{site}/products/alder")
    expect(visitor.buttons).to_be_in_viewport(ratio=1)
    visitor.press("More")
    expect(visitor.cards).to_have_count(12)
    expect(visitor.buttons).to_have_count(0)

    box, reply = visitor.panel.bounding_box(), visitor.said.last
    assert (box["x"], box["width"]) == ((0, 360) if width == 360 else (width - 408, 388))
    assert 0 <= box["y"] < box["y"] + box["height"] <= 720
    assert visitor.page.locator(".scroller").evaluate("e => e.scrollWidth <= e.clientWidth")
    for part in (visitor.input, reply):
        expect(part).to_be_in_viewport(ratio=1)
    styles = {"font-size": "15px", "font-style": "normal", "letter-spacing": "normal"}
    styles |= {"text-transform": "none", "direction": "ltr", "color": "rgb(27, 31, 35)"}
    for name, value in styles.items():
        expect(reply).to_have_css(name, value)
    visitor.page.emulate_media(color_scheme="dark")
    expect(visitor.panel).to_have_css("background-color", "rgb(27, 30, 33)")


def test_text_stays_text_and_only_web_addresses_are_used(visit, shop):
    visitor = visit(shop)
    visitor.say("show me mugs")
    expect(visitor.said.last).to_contain_text(MARKUP)
    expect(visitor.cards.get_by_role("heading")).to_have_text(MARKUP)
    expect(visitor.cards.locator("img")).to_have_count(0)
    visitor.say(MARKUP)
    visitor.page.reload()
    expect(visitor.said.nth(3)).to_have_text(MARKUP)
    expect(visitor.page.locator("#injected")).to_have_count(0)


def test_no_public_route_tells_a_back_office_column(shop, name):
    for text in ("tell me about the Alder Kettle", "what is its cost per item?", "its SEO title?"):
        for route in ("v1", "widget"):
            told = shop.http.post(f"/{route}/conversations/{name}/messages", json={"text": text})
            assert "Alder Kettle" in told.text or route == "widget"
            assert not any(secret in told.text for secret in (COST, "Cost per", "Buy"))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_keyboard_alone_opens_chats_and_closes(visit, public, width):
    visitor = visit(public, width, opened=False)
    keyboard = visitor.page.keyboard
    expect(visitor.panel).to_be_hidden()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(visitor.input).to_be_focused()
    keyboard.type("find me a restaurant\n")
    expect(visitor.buttons).to_have_count(6)
    keyboard.press("Shift+Tab")
    expect(visitor.buttons.last).to_be_focused()
    food = visitor.buttons.last.inner_text()
    keyboard.press("Enter")
    expect(visitor.said.last).to_contain_text(f"type of food: {food}")
    expect(visitor.said.nth(-2)).to_have_text(food)
    expect(visitor.input).to_be_focused()
    assert visitor.panel.evaluate("panel => panel.matches(':modal')") == (width == 360)
    keyboard.press("Escape")
    expect(visitor.panel).to_be_hidden()
    expect(visitor.launcher).to_be_focused()
    expect(visitor.launcher).to_have_attribute("aria-expanded", "false")
    assert visitor.page.evaluate("keys") == ["Tab"], "the page's shortcuts see nothing typed"


@pytest.mark.parametrize("width", [360, 1280])
def test_typing_goes_on_when_the_chat_comes_to_fill_the_screen(visit, public, width):
    visitor = visit(public, width)
    visitor.say("thai food")
    if width == 360:
        visitor.page.reload()
    visitor.page.set_viewport_size({"width": 360, "height": 720})
    expect(visitor.page.locator("dialog:modal")).to_be_visible()
    visitor.page.keyboard.type("in the north\n")
    expect(visitor.said).to_have_count(5)


def test_a_reload_keeps_the_chat_and_a_lost_answer_books_once(visit, public, booking):
    visitor, before = visit(public), public.bookings
    visitor.say(*booking)
    shown = visitor.said.all_inner_texts()
    visitor.page.reload()
    expect(visitor.said).to_have_text(shown)
    expect(visitor.cards).to_have_count(1)
    expect(visitor.buttons).to_have_text(["Yes", "No"])
    lose_answers(visitor, times=1)
    visitor.press("Yes")
    expect(visitor.said.last).to_contain_text("That's done. Reference")
    assert public.bookings == before + 1
    visitor.press("Start a new chat")
    expect(visitor.said).to_have_text(shown[:1])


def test_a_message_shows_as_sending_and_is_sent_again_after_a_reload(visit, public):
    visitor, held = visit(public), []
    visitor.page.route(MESSAGES, lambda route: held.append(route), times=1)
    visitor.type("thai food")
    expect(visitor.page.get_by_role("status")).to_have_text("Sending…")
    visitor.type("in the north")
    expect(visitor.input).to_have_value("in the north")
    visitor.page.reload()
    expect(visitor.said.last).to_contain_text("Thai")
    expect(visitor.page.get_by_role("status")).to_be_empty()


def test_a_failure_is_shown_and_can_be_tried_again(visit, public):
    visitor = visit(public)
    visitor.page.route(MESSAGES, lambda route: route.abort(), times=3)
    visitor.type("thai food")
    expect(visitor.failure).to_contain_text("We couldn’t get an answer")
    visitor.press("Try again")
    expect(visitor.said).to_contain_text(["Hello", "thai food", "Thai"])
    expect(visitor.failure).to_be_hidden()


def test_a_yes_after_a_failure_never_confirms_an_unseen_read_back(visit, public, booking):
    visitor, before = visit(public), public.bookings
    visitor.say(booking[0])
    lose_answers(visitor, times=3)
    visitor.type(booking[1])
    expect(visitor.failure).to_be_visible()
    visitor.type("yes")
    expect(visitor.said.last).to_contain_text("Shall I book")
    expect(visitor.input).to_have_value("yes")
    assert public.bookings == before


def test_nor_does_a_yes_from_a_copy_of_the_tab(visit, public, booking):
    visitor, before = visit(public), public.bookings
    visitor.say(*booking)
    with visitor.page.expect_popup() as opened:
        visitor.page.evaluate("open(location.href)")
    copy = Visitor(opened.value)
    expect(copy.buttons).to_have_count(2)
    visitor.say("make it 6 people")
    copy.press("Yes")
    expect(copy.failure).to_contain_text("another tab")
    assert public.bookings == before


def test_the_page_is_told_of_a_handoff_once(visit, public):
    visitor = visit(public)
    visitor.say("thai food", "can I talk to a human?")
    (told,) = visitor.page.evaluate("handoffs")
    assert [entry["text"] for entry in told["transcript"]] == visitor.said.all_inner_texts()[1:]
    path, key = f"/v1/conversations/{told['conversation']}", {"Authorization": f"Bearer {'k' * 20}"}
    assert public.http.get(path, headers=key).json()["turns"][-1]["handoff"]
    visitor.page.reload()
    expect(visitor.said).to_have_count(5)
    assert visitor.page.evaluate("handoffs") == []


def test_it_needs_a_public_chat(server, name):
    message = server.http.post(f"/widget/conversations/{name}/messages", json={"text": "hi"})
    for response in (server.http.get("/widget.js"), message):
        assert response.status_code == 404
        assert "--public-chat" in response.json()["error"]["message"]
