"""The chat that one script tag puts on a page, and the route that it talks to."""

import json
import re
from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from mossfw.runtime.bot import Bot
from mossfw.serving.buttons import Button, buttons_of
from mossfw.serving.cards import Card, cards_of
from mossfw.serving.routes import KEYED, UserMessage, say, served
from mossfw.serving.wire import Refused, answer, parse, takes

_STATIC = Path(__file__).parent / "static"
_HEADERS = {"Cache-Control": "max-age=300", "Cross-Origin-Resource-Policy": "cross-origin"}

router = APIRouter()


class Reply(BaseModel):
    """Only what a visitor is shown."""

    text: str
    cards: list[Card]
    buttons: list[Button]
    handoff: bool


def script_of(bot: Bot) -> bytes:
    """widget.js with the style sheet and the bot's greeting in it, so that one request will do."""
    script, style = ((_STATIC / f"widget.{end}").read_text("utf-8") for end in ("js", "css"))
    given = {"style": style, "greeting": _greeting(bot)}
    return script.replace("GIVEN_BY_THE_SERVER", json.dumps(given)).encode()


def _greeting(bot: Bot) -> str:
    """The bot's reply to a hello, or nothing if it has none that could open a chat."""
    for message in ("/greet", "hello"):  # A bot that has no table to search answers only words.
        turn = bot.conversation().preview(message)
        if not any(item["intent"].startswith(("reqmore", "clarify")) for item in turn.system_act):
            return turn.text
    return ""


def _check_public(request: Request) -> None:
    if not served(request).settings.public_chat:
        raise Refused(404, "The widget needs --public-chat, since a page cannot keep a key secret.")


@router.get("/widget.js", response_class=Response)
async def widget_script(request: Request) -> Response:
    """Puts a chat on the page that loads it. Needs `--public-chat`."""
    _check_public(request)
    return Response(request.app.state.script, 200, _HEADERS, "text/javascript")


@router.post(
    "/widget/conversations/{id}/messages",
    response_model=Reply,
    openapi_extra=takes(UserMessage) | KEYED,
)
async def widget_message(id: str, request: Request) -> Response:
    """Answer a message with cards and buttons. Needs `--public-chat`."""
    _check_public(request)
    body = parse(UserMessage, request.state.body)
    turn = await say(request, id, body.text, body.user)
    knowledge = served(request).bot.knowledge.latest
    cards, buttons = cards_of(turn, knowledge), buttons_of(turn, knowledge)
    text = _in_lines(turn["text"], cards)
    return answer(Reply(text=text, cards=cards, buttons=buttons, handoff=turn["handoff"]))


def _in_lines(text: str, cards: list[Card]) -> str:
    """The text with each numbered row of a list on a line of its own."""
    names = "|".join(re.escape(card.name) for card in cards if card.name)
    return re.sub(rf" (?=\d+\. (?:{names}))", "\n", text) if names else text
