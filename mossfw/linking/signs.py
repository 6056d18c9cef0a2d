"""Gives a number its minus sign: "-15", "minus 15" and "15 below zero", but not "10-20"."""

from mossfw.linking.amounts import Amount
from mossfw.linking.message import Message
from mossfw.linking.tagger import BOUNDS

_DASHES = ("-", "−", "–")


def settle_signs(message: Message) -> None:
    for index, amount in enumerate(message.amounts):
        if amount.kind != "number" or amount.is_money or amount.years:
            continue
        stop = amount.stop
        while message.says("degrees", stop, stop + 1):
            stop += 1
        if _is_signed(message, amount, message.amounts[:index]):
            signed = amount._replace(begin=amount.begin - 1, stop=stop)
        elif message.precedes("below_zero", stop - 1):
            signed = amount._replace(stop=stop + 2)
            message.used.add(stop + 1)
        else:
            continue
        message.amounts[index] = signed._replace(number=-amount.number)
        operator = message.role_of(range(amount.start, amount.end), BOUNDS)[0]
        message.recast(range(signed.begin, signed.stop), "other")
        message.recast(range(amount.start, amount.end), operator)


def _is_signed(message: Message, amount: Amount, earlier: list[Amount]) -> bool:
    sign = amount.begin - 1
    if sign < 0 or any(other.stop == sign and other.number >= 0 for other in earlier):
        return False
    if message.words[sign] not in _DASHES:
        return message.listed(sign, "minus")
    in_a_word = sign > 0 and message.words[sign - 1].isalnum() and message.touches_next(sign - 1)
    return message.touches_next(sign) and not in_a_word
