"""The error report: who is blamed, and what the page shows."""

import shutil
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest
from attrs import evolve
from playwright.sync_api import sync_playwright

import mossfw
from mossfw import Dialog, DialogTurn, Metric, Replay, ReplayedTurn
from mossfw.evaluation.faults import compare_dialog, confusions
from mossfw.evaluation.report import render_report
from mossfw.evaluation.scores import Evaluation, Score, evaluate
from mossfw.pipeline.plan import Step
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.runtime.conversation import BLANK_TURN


def inform(value):
    return [{"intent": "inform", "slot": "food", "value": value}]


THAI = {"user_act": inform("thai"), "state": {"food": "Thai"}, "requests": [], "mood": "calm"}
THAI |= {"system_act": [{"intent": "reqmore"}]}
MISHEARD = {"user_act": inform("greek"), "state": {"food": "Greek"}}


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


def turn(predicted=None, gold=None, labelled=(), user="thai food"):
    sides = BLANK_TURN | THAI | (predicted or {}), THAI | (gold or {})
    return ReplayedTurn(user, "Certainly.", *sides, frozenset(["state", *labelled]))


def replay(bot, *turns, name="d"):
    return Replay(name, list(turns), bot.knowledge, frozenset(s.writes for s in bot.plan.steps))


def render(bot, replays):
    return render_report(Evaluation("published", replays, {}, {}), bot)


@pytest.mark.parametrize(
    ("case", "module"),
    [
        (turn(), None),
        (turn({"state": {"food": "siamese"}}, {"spellings": {"food": ["Siamese"]}}), None),
        (turn(MISHEARD), "nlu"),
        (turn({"state": {"food": "Greek"}}), "dst"),
        (turn({"state": {}, "user_act": [*inform("thai"), {"intent": "greet"}]}), "dst"),
        (turn({"requests": ["phone"]}), "dst"),
        (turn({"user_act": []}), None),
        (turn({"user_act": []}, labelled=["user_act"]), "nlu"),
        (turn({"system_act": []}), None),
        (turn({"system_act": []}, labelled=["system_act"]), "dpl"),
        (turn({"requests": ["phone"], "text": "No idea."}, {"requests": ["phone"]}), "nlg"),
        (turn(MISHEARD | {"mood": "cross"}, labelled=["mood"]), "moods"),
        (evolve(turn(MISHEARD), gold={}, labelled=frozenset()), None),
    ],
)
def test_the_first_module_at_fault(bot, case, module):
    fault = compare_dialog(replay(bot, turn(), case), bot.plan).first_fault
    assert (fault and (fault[0], fault[1].module)) == (module and (1, module))


def test_a_carried_mistake_is_one_confusion(bot):
    dialog = compare_dialog(
        replay(bot, turn(MISHEARD), turn(MISHEARD), turn(), turn(MISHEARD)), bot.plan
    )
    assert confusions([dialog], "dst") == {("food = Thai", "food = Greek"): 2}


def test_only_failed_dialogs_are_shown_with_fields_side_by_side(bot):
    failed = replay(bot, turn(), turn(MISHEARD, user="我想吃泰国菜"), turn(MISHEARD), name="bad")
    page = lxml.html.fromstring(render(bot, [replay(bot, turn(), name="good"), failed]))
    (dialog,) = page.xpath("//details")
    assert dialog.find("summary").text_content().split() == [
        "nlu",
        "bad",
        "turn",
        "1",
        "我想吃泰国菜",
    ]
    (first,) = dialog.find_class("first")
    cells = [cell.text_content().strip() for cell in first]
    assert cells == ["nlu user_act first fault", "inform(food = greek)", "inform(food = thai)"]
    assert "moods mood" in dialog.text_content()


def test_markup_stays_text_and_nothing_is_loaded(bot):
    markup = "<script>alert(1)</script><img src=x>\"'&amp;{{ 7 * 7 }}"
    predicted = {"text": markup, "state": {"food": markup}, "user_act": inform(markup)}
    case = evolve(turn(predicted, user=markup), response=markup + "\ud83d")
    text = render(bot, [replay(bot, case, name=markup)])
    page = lxml.html.fromstring(text.encode())
    assert not page.xpath("//script | //img | //link | //*[@src]")
    assert [cell.text for cell in page.xpath("//dd")] == [markup, markup, markup + "?"]


def test_evaluation_records_which_labels_the_corpus_gave(demo):
    said = DialogTurn("I want Thai food", "Which area?", {"state": {"food": "Greek"}})
    result = evaluate(demo, [Dialog("d", (said,))])
    (replayed,) = result.replays[0].turns
    assert replayed.labelled == {"state"}
    assert "system_act" in replayed.gold
    assert "food = Greek" in render_report(result, demo)
    assert compare_dialog(result.replays[0], demo.plan).first_fault[1].module == "linker"


def test_the_command_reports_on_simulated_users(cli, tmp_path):
    printed = cli("evaluate", "--simulate", "20", "--report", "out.html", cwd=tmp_path).stdout
    page = lxml.html.parse(tmp_path / "out.html")
    (row,) = page.xpath("//tr[th='task_success']")
    value, interval = row[1].text_content(), row[2].text_content()
    low, high = map(float, interval.split("–"))
    assert value in printed
    assert low <= float(value) <= high


def test_intervals_leave_out_draws_with_a_zero_denominator():
    share = Metric("share", lambda replay: None)
    assert Score(share, np.array([[1.0, 2], [0, 0], [0, 0]])).interval() == (0.5, 0.5)
    low, high = Score(share, np.array([[1.0, 1]] * 80 + [[0, 1]] * 20)).interval()
    assert (low, high) == pytest.approx((0.8 - 1.96 * 0.04, 0.8 + 1.96 * 0.04), abs=0.015)


def test_five_hundred_long_dialogs_can_be_filtered_and_opened(bot, tmp_path, require):
    require(browser_path := shutil.which("chromium"), "install chromium")
    faults = [turn(MISHEARD)] * 499 + [turn({"state": {}})]
    replays = [replay(bot, *[turn()] * 10, *[f] * 10, name=f"d{n}") for n, f in enumerate(faults)]
    (file := tmp_path / "report.html").write_text(render(bot, replays), encoding="utf-8")
    assert file.stat().st_size < 8_000_000
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page()
        page.goto(file.as_uri())
        page.click("#by-dst")
        page.click("summary:has-text('d499')")
        shown = "[...document.querySelectorAll('.first')].filter(row => row.checkVisibility())"
        (row,) = page.evaluate(f"{shown}.map(row => row.textContent)")
        assert row.startswith("dst state first fault")
        browser.close()
