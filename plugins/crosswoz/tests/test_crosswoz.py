import re
from collections import Counter

import pytest
from mossfw_crosswoz import corpus

import mossfw


def test_the_splits_and_conditions(corpora):
    dialogs = corpus.load(corpora / "crosswoz").dialogs
    assert Counter(dialog.split for dialog in dialogs) == {"train": 450, "dev": 50, "test": 500}
    values = [v for d in dialogs[:50] for t in d.turns for v in t.labels["state"].values()]
    assert all(map(mossfw.is_value, values))
    assert {"min": 4.5} in values


@pytest.fixture(scope="module")
def bot(corpora, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crosswoz")
    cli(
        "train",
        "--domain",
        "crosswoz",
        "--data",
        corpora / "crosswoz",
        "--set",
        "epochs=5",
        cwd=folder,
    )
    cli("export", "onnx", cwd=folder)
    return mossfw.load(folder / "exports" / "crosswoz")


def test_it_searches_one_table_after_another(bot):
    chat = bot.conversation()
    sight = chat.say("你好，请帮我找一个评分4.5分以上的免费景点。")
    assert sight.entity["评分"] >= 4.5
    assert sight.entity["门票"] == 0
    meal = chat.say("再帮我找一家人均消费50-100元的餐馆吃饭。")
    assert 50 <= meal.entity["人均消费"] <= 100
    answer = chat.say("这家餐馆的地址在哪？")
    assert meal.entity["地址"] in answer.text
    assert not re.search(r"[ ,?]", answer.template + sight.template)


def test_the_metro_action_reads_the_tables(bot):
    first, second = [row for row in bot.stored.rows["景点"] if row["地铁"]][:2]
    outcome = bot.perform("find_metro", {"出发地": first["名称"], "目的地": second["名称"]})
    assert list(outcome["result"].values()) == [first["地铁"], second["地铁"]]
