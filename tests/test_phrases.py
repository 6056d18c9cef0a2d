"""Phrases are written out from known values, and must read back as those values."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mossfw.text.language import load_language
from mossfw.text.phrases import PhraseReader, part_of_day
from mossfw.text.tokens import tokenize

READER = PhraseReader({"calendar": {"language": "en"}})
SATURDAY = dt.date(2027, 1, 2)
WEEK = [dt.date(2026, 12, 28) + dt.timedelta(n) for n in range(7)]
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
TENS = {2: "twenty", 3: "thirty", 4: "forty", 5: "fifty", 6: "sixty"}
IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
IRREGULAR |= {"nine": "ninth", "twelve": "twelfth", "twenty": "twentieth", "thirty": "thirtieth"}


def spelled(n):
    return SMALL.split()[n] if n < 20 else TENS[n // 10] + (f" {spelled(n % 10)}" * bool(n % 10))


def nth(n):
    *head, last = spelled(n).split()
    return " ".join([*head, IRREGULAR.get(last, last + "th")])


def read(kind, text, today=SATURDAY, order="day-month"):
    """The values of the message's phrases of one kind."""
    words = tokenize(text)
    readers = {
        "date": lambda said: READER.date(said, today, order),
        "time": lambda said: READER.time(said, part_of_day(words)),
        "count": READER.count,
    }
    return [readers[kind](words[p.start : p.end]) for p in READER.find(words) if p.kind == kind]


def ways_to_say(day, today):
    ahead, name, month = (day - today).days, f"{day:%A}", f"{day:%B}"
    weeks = (ahead + today.weekday()) // 7
    months = 12 * (day.year - today.year) + day.month - today.month
    yield from (f"{day.day} {month} {day.year}", f"{month} {nth(day.day)}, {day.year}", str(day))
    yield from (f"{day:%d/%m/%Y}", f"{day.day}.{day.month}.{day:%y}", f"in {ahead} days")
    yield f"the {nth((day.day + 6) // 7)} {name} of {month} {day.year}"
    if ahead < 365:
        yield from (f"the {nth(day.day)} of {month}", f"{day:%b} {day.day}", f"{day:%d/%m}")
        yield f"{name} {day.day} {month}"
    if months == 1:
        yield f"the {nth((day.day + 6) // 7)} {name} of next month"
        yield f"the {nth(day.day)} of next month"
    if ahead < 7:
        yield from (f"this {name}", f"{spelled(ahead)} days from now")
    if 0 < ahead <= 7:
        yield from (name, f"next {name}", f"this coming {name}")
    if 7 < ahead <= 14:
        yield from (f"the {name} after next", f"a week on {name}", f"{name} week")
    if weeks < 3:
        week = ("this week", "next week", "the week after next")[weeks]
        yield from (f"{name} {week}", f"{week} on {name}")
    if ahead and ahead % 7 < 2 and 1 < ahead < 70:
        yield f"{spelled(ahead // 7)} weeks {('today', 'from tomorrow')[ahead % 7]}"
    yield f"the day after {day - dt.timedelta(1):%d %B %Y}"


@pytest.mark.parametrize("today", WEEK)
def test_every_way_to_say_a_day_reads_as_that_day(today):
    for ahead in (*range(22), 33, 34, 45, 60, 200, 364, 430):
        day = today + dt.timedelta(ahead)
        for said in ways_to_say(day, today):
            message = f"book it for 2 {said} at 7"
            assert read("date", message, today) == [day], message
            assert (read("count", message), read("time", message)) == ([2], [dt.time(19)]), message


@pytest.mark.parametrize("hour", range(24))
def test_every_way_to_say_a_time_reads_as_that_time(hour):
    part = ("at night", "in the morning", "in the afternoon", "in the evening", "at night")[
        sum(hour >= start for start in (3, 12, 17, 22))
    ]
    for minute in range(0, 60, 5):
        own, coming = hour % 12 or 12, (hour + 1) % 12 or 12
        faces = [f"{own}:{minute:02}", f"{own}.{minute:02}"]
        if minute == 0:
            faces += [str(own), f"{spelled(own)} o'clock"]
        elif minute == 30:
            faces += [f"half {spelled(own)}", f"half past {own}"]
        elif minute in (15, 45):
            faces += [f"a quarter past {own}" if minute == 15 else f"quarter to {spelled(coming)}"]
        elif minute < 30:
            faces += [f"{spelled(minute)} past {spelled(own)}"]
        else:
            faces += [f"{spelled(60 - minute)} to {spelled(coming)}"]
        faces += [f"{spelled(own)} {'oh ' * (minute < 10)}{spelled(minute)}"] * bool(minute)
        ways = [f"{face} {end}" for face in faces for end in (part, ("am", "p.m.")[hour >= 12])]
        ways += [f"{hour:02}:{minute:02}", *(faces if 9 <= hour < 21 else ())]
        for said in ways:
            assert read("time", f"for 4 at {said} please") == [dt.time(hour, minute)], said


def test_every_way_to_say_a_count_reads_as_that_count():
    for n in range(2, 70):
        for said in (
            f"{spelled(n)} people",
            f"{spelled(n).replace(' ', '-')} of us",
            f"a party of {spelled(n)}",
            f"{spelled(n // 2)} adults and {n - n // 2} children",
            f"me and {n - 1} friends",
            f"myself, my wife and {spelled(n - 2)} kids",
        ):
            assert read("count", f"a table for {said} tomorrow at 7") == [n], said


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("time", "tonight at 9:30", dt.time(21, 30)),
        ("time", "tomorrow morning at 8", dt.time(8)),
        ("time", "at 8 for breakfast", dt.time(8)),
        ("time", "good morning, at 8", dt.time(20)),
        ("time", "for 2 in the evening at 9", dt.time(21)),
        ("date", "for 5 March 2028", dt.date(2028, 3, 5)),
        ("date", "30 December 2026", dt.date(2026, 12, 30)),
        ("date", "1 january", dt.date(2028, 1, 1)),
        ("date", "a week tomorrow", dt.date(2027, 1, 10)),
        ("date", "the last friday in january", dt.date(2027, 1, 29)),
        ("date", "next Friday but one", dt.date(2027, 1, 15)),
        ("date", "my daughter's 18th, on the 9th", dt.date(2027, 1, 9)),
        ("date", "the 3rd floor on Friday", dt.date(2027, 1, 8)),
        ("count", "2 adults and a 5 year old", 3),
        ("count", "2 adults and two 7-year-olds", 4),
        ("count", "2 adults and twins", 4),
        ("count", "my wife and me plus another couple", 4),
        ("count", "10 people minus 2", 8),
        ("count", "6 people plus one", 7),
        ("count", "for half a dozen", 6),
        ("count", "my wife and i want a table", 2),
        ("count", "2 people and i want it soon", 2),
        ("count", "4 people including 2 children", 4),
        *(
            ("date", text, None)
            for text in (
                "next week",
                "friday or saturday",
                "the friday before easter",
                "the day after my birthday",
                "friday 9 january",
                "31 february",
                "2/13",
                "the fifth friday of next month",
                "5 to 8 march",
                "a month today",
                "a year from tomorrow",
                "a week and a day from today",
                "the penultimate friday of march",
                "the eve of 5 march",
            )
        ),
        *(("time", t, None) for t in ("7 or 8 pm", "after 7 pm", "in 2 hours", "25:00", "19 am")),
        *(
            ("count", t, None)
            for t in (
                "3 or 4 people",
                "me and my wife and the kids",
                "2.5 people",
                "for -3 people",
                "a family of five plus grandma",
                "for 4 plus Tom",
                "4 people and Priya",
                "my wife, Tom and Priya",
                "me and 2 colleagues and their partners",
                "3 people and a lodger",
                "2 vegans and 3 others",
                "2 tables of 4",
                "for a dozen and a half",
            )
        ),
    ],
)
def test_a_phrase_is_read_whole_or_not_at_all(kind, text, value):
    assert read(kind, text) == [value]


def test_digits_are_read_in_one_order():
    assert read("date", "3/2, 13/2") == [dt.date(2027, 2, 3), dt.date(2027, 2, 13)]
    assert read("date", "3/2, 13/2", order="month-day") == [dt.date(2027, 3, 2), None]


def test_a_correction_counts_from_what_it_corrects():
    friday, seven = dt.date(2027, 1, 8), dt.time(19)
    assert READER.date(tokenize("the day after"), SATURDAY, earlier=friday) == dt.date(2027, 1, 9)
    assert READER.date(tokenize("the day after"), SATURDAY) is None
    assert READER.time(tokenize("half an hour earlier"), earlier=seven) == dt.time(18, 30)
    assert READER.time(["9"], earlier=seven) == dt.time(21)
    assert READER.time(tokenize("push it back 15 minutes"), earlier=seven) == dt.time(19, 15)
    assert READER.time(tokenize("bring it forward an hour"), earlier=seven) == dt.time(18)
    assert READER.time(tokenize("forward an hour"), earlier=seven) is None
    assert READER.date(tokenize("put it off by 2 days"), SATURDAY, earlier=friday).day == 10
    assert READER.count(tokenize("two more"), earlier=3) == 5


def test_other_languages_are_read_by_dateparser_and_text2num():
    chinese, german = (
        PhraseReader(load_language("zh")),
        PhraseReader({"calendar": {"language": "de"}}),
    )
    assert chinese.date(tokenize("明天"), SATURDAY) == dt.date(2027, 1, 3)
    assert german.date(tokenize("5. März 2028"), SATURDAY) == dt.date(2028, 3, 5)
    assert german.date(tokenize("3.2.2027"), SATURDAY) == dt.date(2027, 2, 3)
    assert german.time(tokenize("7:30")) == dt.time(7, 30)
    assert german.count(tokenize("fünfundzwanzig Personen")) == 25


WORDS = (
    "the a of at for to past after next last week weeks day month friday may march 0 2 07 12 31 "
    "2028 99999999999999999999 7:30 4.5 1.2.3 twenty first hundred half dozen pm night noon people "
    "me and my wife more later in ago / - , $ ' th ²"
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=9))
def test_any_words_give_separate_phrases_and_no_error(parts):
    words, last = tokenize(" ".join(parts)), 0
    for start, end, _, _ in READER.find(words):
        assert last <= start < end <= len(words)
        last = end
    for said in (words, *(words[p.start : p.end] for p in READER.find(words))):
        assert isinstance(READER.date(said, SATURDAY, earlier=SATURDAY), dt.date | None)
        assert isinstance(READER.time(said, "night", dt.time(23)), dt.time | None)
        assert isinstance(READER.count(said, 2), int | None)
