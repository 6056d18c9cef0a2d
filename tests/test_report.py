"""The error report and the scores under it: what is a mistake, whose it is, and how it is shown."""

import json
import shutil
from datetime import datetime
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest
from attrs import evolve
from playwright.sync_api import sync_playwright

import mossfw
from mossfw import Dialog, Metric, Replay, ReplayedTurn
from mossfw.evaluation.faults import Kind, compare_dialog
from mossfw.evaluation.labels import comparable
from mossfw.evaluation.report import render_report
from mossfw.evaluation.scores import Evaluation, Score, evaluate
from mossfw.evaluation.simulated import simulate_users
from mossfw.pipeline.plan import Step
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.runtime.conversation import BLANK_TURN


def inform(value, slot="food", intent="inform"):
    return [{"intent": intent, "slot": slot, "value": value}]


def request(slot):
    return [{"intent": "request", "slot": slot}]


THAI = {"user_act": inform("thai"), "state": {"food": "Thai"}, "requests": [], "mood": "calm"}
THAI |= {"system_act": [{"intent": "reqmore"}]}
MISHEARD = {"user_act": inform("greek"), "state": {"food": "Greek"}}
ASKS = {"requests": ["phone"], "user_act": request("phone")}
BOOKED = {"action": {"name": "book_table", "arguments": {"people": 2}}}
BOOKING = ["book Lucky Carp for 2 tomorrow at 7 pm"]


@pytest.fixture(scope="module")
def demo():
    return mossfw.load()


@pytest.fixture(scope="module")
def bot(demo):
    """The demo's domain with the paper's decoders, as if a plugin's ran first."""
    paper = resolve(PAPER_MODULES, demo.domain, installed())
    steps = (Step("moods", "mossfw-moods", "mood", "label"), *paper.steps)
    plan, knowledge = evolve(paper, steps=steps), demo.knowledge.current()
    return SimpleNamespace(plan=plan, domain=demo.domain, knowledge=knowledge)


@pytest.fixture(scope="module")
def simulated(either):
    bot = mossfw.load(either)
    return bot, simulate_users(bot, 60)


def turn(predicted=None, gold=None, labelled=(), user="thai food"):
    sides = BLANK_TURN | THAI | (predicted or {}), THAI | (gold or {})
    return ReplayedTurn(user, "Certainly.", *sides, frozenset(["state", *labelled]))


def replay(bot, *turns, name="d"):
    fields = frozenset(step.writes for step in bot.plan.steps)
    return Replay(name, comparable(list(turns), bot.knowledge), bot.knowledge, fields)


def render(bot, replays):
    return render_report(Evaluation("published", replays, {}, {}), bot)


def dialog(*turns, name="d"):
    turns = [{"user": turn} if isinstance(turn, str) else turn for turn in turns]
    return Dialog.from_dict({"id": name, "turns": turns})


def mistakes(bot, *dialogs):
    """Those of the first dialog."""
    return compare_dialog(evaluate(bot, dialogs).replays[0], bot.plan).mistakes


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (turn(), []),
        (turn({"state": {"food": "siamese"}}, {"spellings": {"food": ["Siamese"]}}), []),
        (turn(MISHEARD), [("nlu", Kind.WRONG_VALUE)]),
        (turn(MISHEARD, labelled=["user_act", "system_act"]), [("nlu", Kind.WRONG_VALUE)]),
        (turn({"state": {"food": "Greek"}}), [("dst", Kind.WRONG_VALUE)]),
        (turn({"state": {}, "user_act": [{"intent": "greet"}]}), [("dst", Kind.LOST_VALUE)]),
        (turn({"state": {}, "user_act": [{"intent": "restart"}]}), [("nlu", Kind.LOST_VALUE)]),
        (turn({"user_act": []}, {"state": {}}), [("nlu", Kind.KEPT_VALUE)]),
        (turn({"user_act": []}, MISHEARD), [("nlu", Kind.MISSED_CHANGE)]),
        (turn({"requests": ["phone"]}), [("dst", Kind.STRAY_REQUEST)]),
        (turn({}, ASKS), [("nlu", Kind.MISSED_REQUEST)]),
        (
            turn(
                {"state": {"food": "Thai", "pricerange": "west"}},
                {"state": {"food": "Thai", "area": "west"}},
            ),
            [("nlu", Kind.WRONG_SLOT)],
        ),
        (
            turn(
                {"requests": ["delivery"], "user_act": request("delivery")},
                {"state": {"food": "Thai", "delivery": "yes"}},
            ),
            [("nlu", Kind.WISH_AS_QUESTION)],
        ),
        (turn({"user_act": []}), []),
        (turn({"user_act": []}, labelled=["user_act"]), [("nlu", Kind.USER_ACT)]),
        (turn({"user_act": inform("thai", intent="change")}, labelled=["user_act"]), []),
        (turn({"system_act": []}), []),
        (turn({"system_act": []}, labelled=["system_act"]), [("dpl", Kind.SYSTEM_ACT)]),
        (turn(ASKS, ASKS), [("dpl", Kind.UNANSWERED)]),
        (turn(ASKS | {"system_act": inform("", "phone")}, ASKS), [("nlg", Kind.UNANSWERED)]),
        (turn(ASKS | {"entity": {"name": "Lucky Carp"}}, ASKS), [("lookup", Kind.WRONG_ROW)]),
        (
            turn(BOOKED, {"user_act": [{"intent": "affirm"}]}, ["user_act"]),
            [("nlu", Kind.USER_ACT)],
        ),
        (
            turn(BOOKED | (no := {"user_act": [{"intent": "deny"}]}), no, ["user_act"]),
            [("actions", Kind.REFUSED_ACTION)],
        ),
        (turn({"mood": "cross"}, labelled=["mood"]), [("moods", Kind.OTHER)]),
        (turn({}, {"state": {"food": "Thai", "colour": "red"}}), []),
        (evolve(turn(MISHEARD), gold={}, labelled=frozenset()), []),
    ],
)
def test_each_mistake_has_one_module_and_one_kind(bot, case, expected):
    found = compare_dialog(replay(bot, turn(), case), bot.plan).mistakes
    assert [(mistake.module, mistake.kind) for mistake in found] == expected


def test_a_carried_mistake_counts_once_across_unlabelled_turns(bot):
    wrong, unlabelled = turn(MISHEARD), evolve(turn(MISHEARD), gold={}, labelled=frozenset())
    turns = (wrong, unlabelled, wrong, wrong, turn(), unlabelled, wrong)
    assert [m.turn for m in compare_dialog(replay(bot, *turns), bot.plan).mistakes] == [0, 5]


def test_only_what_is_labelled_is_judged(demo):
    first = {"user": "thai food", "state": {"food": "thai"}}
    for asks in ("what is its phone number?", "where is it?", "I lost my phone, any others?"):
        stated = dialog(first, {"user": asks, "state": {"food": "thai"}})
        assert not mistakes(demo, stated)
        assert evaluate(demo, [stated]).scores["dst_accuracy"].value == 1
    for wanted, score in ((["phone"], 1), (["address"], 0)):
        asked = dialog("thai food", {"user": "its phone number?", "requests": wanted})
        scores = evaluate(demo, [asked]).scores
        assert scores["dst_accuracy"].value == scores["grounded_success"].value == score
        assert bool(mistakes(demo, asked)) != score


def test_blame_does_not_depend_on_the_other_dialogs(demo):
    wrong = dialog({"user": "I want Thai food", "state": {"food": "Greek"}})
    acted = dialog({"user": "greek food", "user_act": inform("Greek")}, name="other")
    (alone,) = mistakes(demo, wrong)
    assert alone.module == "linker"
    assert mistakes(demo, wrong, acted) == [alone]


def test_values_are_compared_by_what_they_mean(demo):
    said = "book Lucky Carp for four on 3 March at 7:30 pm"
    right = {"people": "four", "date": "March 3rd", "time": "19:30"}
    assert not mistakes(demo, dialog({"user": said, "state": right}))
    for wrong in ({"people": "five"}, {"date": "4 March"}, {"time": "7:30 am"}):
        (mistake,) = mistakes(demo, dialog({"user": said, "state": right | wrong}))
        assert mistake.slots == tuple(wrong)


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ({"state": {"food": "thai", "aera": "west"}}, "unknown slot 'aera'"),
        ({"requests": ["fone"]}, "unknown slot 'fone'"),
        ({"user_act": inform("thai", "cuisine")}, "unknown slot 'cuisine'"),
        ({"state": {"name": "Lucky Carp"}}, "never holds a row's 'name'"),
    ],
)
def test_a_label_that_no_bot_could_match_is_refused(demo, label, message):
    with pytest.raises(mossfw.DataError, match=f"Dialog d, turn 2: .*{message}"):
        evaluate(demo, [dialog("hello", {"user": "thai food"} | label)])


def test_a_named_row_and_asking_which_are_right_answers(demo):
    def asks(text, slot, state, **labels):
        return {"user": text, "state": state, "requests": [slot]} | labels

    def score(*turns):
        return evaluate(demo, [dialog(*turns)]).scores["grounded_success"].value

    thai = {"food": "Thai"}
    named = asks("phone number of Lucky Carp", "phone", thai)
    assert score("thai food", named, asks("and its address?", "address", thai)) == 1
    unstated = {"user": named["user"], "requests": ["phone"]}
    assert score("thai food", unstated, asks("its address?", "address", {"food": "thai"})) == 1
    assert score(asks("what is the phone number?", "phone", {})) == 1
    assert score(asks("what areas are there?", "area", {})) == 1
    other = named | {"user_act": [*inform("Mesob Circle", "name"), *request("phone")]}
    assert score("thai food", other) == 0
    assert score(asks("what is the phone number?", "phone", thai)) == 0


def test_a_booking_on_a_refusal_is_marked(demo):
    refusal = {"user": "yes", "user_act": [{"intent": "deny"}]}
    assert Kind.REFUSED_ACTION in {m.kind for m in mistakes(demo, dialog(*BOOKING, refusal))}
    assert not mistakes(demo, dialog(*BOOKING, refusal | {"user": "no"}))


def test_a_booking_on_a_refusal_fails_a_simulated_dialog(demo, monkeypatch):
    monkeypatch.setattr("mossfw.dialog.actions.says_yes", lambda frame: True)
    result = simulate_users(demo, 60)
    dialogs = (compare_dialog(r, demo.plan) for r in result.replays if r.id in result.failed_at)
    assert Kind.REFUSED_ACTION in {d.cause(result.failed_at[d.id]).kind for d in dialogs}


def test_simulated_users_are_the_same_at_any_hour(demo, monkeypatch):
    def replies():
        return [t.predicted["text"] for r in simulate_users(demo, 25).replays for t in r.turns]

    usual = replies()
    monkeypatch.setattr("mossfw.dialog.gathering.time_now", lambda: datetime.max)
    assert any(reply.startswith("Shall I book") for reply in usual)
    assert replies() == usual


def test_the_headline_agrees_with_task_success(simulated):
    bot, result = simulated
    page = lxml.html.fromstring(render_report(result, bot))
    failed = round(60 * (1 - result.scores["task_success"].value))
    assert f"{failed} of 60 dialogs failed" in page.get_element_by_id("headline").text_content()
    assert len(page.xpath("//details[@class='dialog'][@data-module!='slipped']")) == failed
    for replay in result.replays:
        if replay.id in result.failed_at:
            assert compare_dialog(replay, bot.plan).cause(result.failed_at[replay.id])
    # Grounding and templates say what the act holds.
    assert not page.xpath("//span[@class='badge'][.='nlg' or .='templates']")


def test_one_mistake_is_one_row_that_leads_to_its_turn(bot):
    wrong = turn(MISHEARD | {"system_act": []}, labelled=["user_act", "system_act"], user="泰国菜")
    carried = turn({"state": {"food": "Greek"}})
    replays = [replay(bot, turn(), name="good"), replay(bot, turn(), wrong, carried, name="bad")]
    page = lxml.html.fromstring(render(bot, replays))
    (kind,), (shown,) = page.find_class("kind"), page.find_class("dialog")
    assert kind.find("summary").text_content() == "1× nlu Read a value wrongly food 1"
    (link,) = kind.xpath(".//a/@href")
    (first,) = page.get_element_by_id(link[1:]).find_class("first")
    cells = [cell.text_content().strip() for cell in first]
    assert cells == ["nlu user_act", "inform(food = greek)", "inform(food = thai)"]
    assert shown.find("summary").text_content() == "nlu bad turn 2 泰国菜"


def test_markup_stays_text_and_nothing_is_loaded(bot):
    markup = "<script>alert(1)</script><img src=x>\"'&amp;{{ 7 * 7 }}"
    predicted = {"text": markup, "state": {"food": markup}, "user_act": inform(markup)}
    case = evolve(turn(predicted, user=markup), response=markup + "\ud83d")
    score = Score(Metric(markup, lambda replay: None), np.ones((1, 2)))
    result = Evaluation("published", [replay(bot, case, name=markup)], {markup: score}, {})
    page = lxml.html.fromstring(render_report(result, bot, {"Data": markup}).encode())
    assert not page.xpath("//script | //img | //link | //*[@src]")
    assert [cell.text for cell in page.xpath("//li//dd")] == [markup, markup, markup + "?"]


def test_the_command_names_what_it_scored_and_loses_no_output(cli, tmp_path):
    record = dialog({"user": "I want Thai food", "state": {"food": "Greek"}}).to_dict()
    (tmp_path / "chats.jsonl").write_text(json.dumps(record))
    command = ("evaluate", "--data", "chats.jsonl", "--split", "all", "--report", "out.html")
    refused = cli(*command, "--predictions", tmp_path / "out.html", cwd=tmp_path, ok=False)
    assert "two outputs" in refused.stderr
    assert not (tmp_path / "out.html").exists()
    cli(*command, cwd=tmp_path)
    sources = lxml.html.parse(tmp_path / "out.html").xpath("//dl[@class='sources']/dd/text()")
    assert sources[:3] == ["the packaged demo", "chats.jsonl", "all"]


def test_intervals_leave_out_draws_with_a_zero_denominator():
    share = Metric("share", lambda replay: None)
    assert Score(share, np.array([[1.0, 2], [0, 0], [0, 0]])).interval() == (0.5, 0.5)
    low, high = Score(share, np.array([[1.0, 1]] * 80 + [[0, 1]] * 20)).interval()
    assert (low, high) == pytest.approx((0.8 - 1.96 * 0.04, 0.8 + 1.96 * 0.04), abs=0.015)


@pytest.fixture(scope="module")
def page(require):
    require(browser_path := shutil.which("chromium"), "install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        yield browser.new_page()
        browser.close()


def test_five_hundred_long_dialogs_can_be_filtered_and_reached(bot, tmp_path, page):
    faults = [turn(MISHEARD)] * 499 + [turn({"state": {}})]
    replays = [replay(bot, *[turn()] * 10, *[f] * 10, name=f"d{n}") for n, f in enumerate(faults)]
    (file := tmp_path / "report.html").write_text(render(bot, replays), encoding="utf-8")
    assert file.stat().st_size < 3_000_000
    page.goto(file.as_uri())
    page.click("label:has-text('dst')")
    assert page.locator(".dialog:visible b").all_inner_texts() == ["d499"]
    # A link opens its dialog, even one that the filter hides.
    page.click(".kind summary:has-text('nlu')")
    page.click("a:text-is('d250, turn 11')")
    top = page.locator("li:target").bounding_box()["y"]
    assert page.locator("li:target .first").is_visible()
    assert -1 <= top < page.viewport_size["height"]


def test_no_width_breaks_a_figure_or_scrolls_sideways(demo, tmp_path, page):
    text = render_report(simulate_users(demo, 20), demo, {"Model": "exports/" + "x" * 90})
    (file := tmp_path / "report.html").write_text(text, encoding="utf-8")
    page.goto(file.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    heights = """[...document.querySelectorAll('td.number')].map(cell => {
        const range = new Range()
        range.selectNodeContents(cell)
        return range.getBoundingClientRect().height
    })"""
    for width in (360, 390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert 0 < max(page.evaluate(heights)) < 25
