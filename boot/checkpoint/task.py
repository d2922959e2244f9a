"""The user's messages, in their order. Where they outgrow their room, no order outlives its retraction."""

from __future__ import annotations

import time

from relight.state import lasting, prompts
from relight.state.text import clip
from relight.state.words import stems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Checkpoint, Message, Remark, Rule

#: Bytes of messages that a checkpoint holds, and so the most that a context gives.
ROOM = 16_000
GAP = " […] "
_STUB, _SHORTEST_ANCHOR, _LABEL = 280, 600, 40
_QUESTION, _OLD_QUESTION, _SHORT_ANSWER, _OUTCOME = 1500, 200, 160, 120
# What opens a conversation sets its terms, so the first rules are kept as well as the last.
_FIRST_RULES, _LAST_RULES, _REVERSALS, _LATER = 10, 16, 30, 3
_ASSENT = frozenset(
    ("ok", "okay", "yes", "y", "yep", "yeah", "sure", "good", "great", "thanks", "please", "continue")
) | {"proceed", "go", "going", "ahead", "on", "carry", "keep", "do", "it"}
# Words of rules and reversals that say nothing of their subject.
_EMPTY = frozenset(stems("never always ever use make sure let fine ok okay instead actually no longer want"))
_EMPTY |= frozenset(stems("forget scrap scratch ignore mind rule say last instruction earlier wait sorry"))


def note(checkpoint: Checkpoint, kind: str, text: str) -> None:
    """Add a message, which is redacted and whole."""
    messages, reply = checkpoint["messages"], checkpoint["reply"]
    # "Go on" says something only as the latest message, or as the answer to a question.
    if messages and only_assents(messages[-1]["text"]) and not messages[-1]["asked"]:
        checkpoint["count"] = messages.pop()["number"] - 1
    checkpoint["count"] += 1
    message = new_message(checkpoint["count"], kind, text)
    may_answer = len(text) <= _SHORT_ANSWER and not (text.endswith("?") and len(text) > 30)
    if kind == "prompt" and may_answer and _invites_an_answer(reply):
        message["asked"] = _tail(reply, _QUESTION)
    elif kind == "prompt" and messages and reply:
        messages[-1]["outcome"] = clip(" ".join(reply[: 2 * _OUTCOME].split()), _OUTCOME)
    if kind != "plan":  # The agent wrote that.
        said = lasting.sentences(text[:40_000])
        _note_rules(checkpoint, said)
        message["steers"] = any(map(_steers, said)) or any(
            _shared(anchor["text"], text[:2000]) > 1 for anchor in messages[:1] if size(anchor["text"]) < 600
        )
    for older in messages[:-1]:
        older["asked"] = _tail(older["asked"], _OLD_QUESTION)
    checkpoint["messages"] = fitted([*messages, message], ROOM)
    if kind == "prompt":
        checkpoint["reply"] = ""


def new_message(number: int, kind: str, text: str) -> Message:
    return {
        "number": number,
        "kind": kind,
        "id": prompts.id_of(text),
        "text": text,
        "cut": False,
        "asked": "",
        "steers": False,
    }


def only_assents(text: str) -> bool:
    return len(text) < 80 and all(word.strip(".,!") in _ASSENT for word in text.lower().split())


def fitted(messages: list[Message], room: int) -> list[Message]:
    """Copies that fit `room` bytes. The anchors, which set the work, are the last to be cut.

    A message that may take something back goes only after all that came before it.
    """
    kept = [message.copy() for message in messages]
    plans = [message for message in kept if message["kind"] == "plan"]
    long = [message for message in kept if message["kind"] == "prompt" and len(message["text"]) > _STUB]
    anchors = {message["number"] for message in (*kept[:1], *plans[-1:], *long[-1:], *kept[-3:])}
    others = [message for message in kept if message["number"] not in anchors]
    over = sum(map(_cost, kept)) - room
    for message in kept:  # The agent's words never take the room of the user's.
        if over > 0 and (outcome := message.pop("outcome", "")):
            over -= size(outcome) + _LABEL
    for message in kept:
        if _cost(message) > room:  # It cannot be whole anyway, and must not push out all the others.
            over -= _cut(message, over, room // 2)
    for message in others:
        over -= _cut(message, over, _STUB)
    for message in others:
        if over > 0 and not message["steers"]:
            over -= _cost(message)
            kept.remove(message)
    # The longest first, so that a pasted log gives way before the request that it came with.
    by_size = sorted(kept, key=lambda message: -_cost(message))
    for least in (room // 3, min(_SHORTEST_ANCHOR, room // 4)):
        for message in by_size:
            over -= _cut(message, over, max(least, _STUB))
    while over > 0 and len(kept) > 1:
        over -= _cost(kept.pop(0))
    return kept


def shortened(text: str, limit: int) -> str:
    """About `limit` bytes: both ends, and from between them the sentences that steer."""
    if size(text) <= limit:
        return text
    limit = limit * len(text) // size(text)
    middle, room = [], limit // 3
    said = lasting.sentences(text[limit // 3 : -limit // 4][-40_000:])[1:-1]
    for sentence in [*filter(lasting.takes_back, said[::-1]), *filter(lasting.sets_a_limit, said[::-1])]:
        if len(sentence) + len(GAP) <= room and sentence not in middle:
            middle.append(sentence)
            room -= len(sentence) + len(GAP)
    head, tail = text[: limit * 2 // 3 - limit // 4 + room], text[-limit // 4 :]
    head, tail = head.rpartition(" ")[0] or head, tail.partition(" ")[2] or tail
    middle = [sentence for sentence in middle if sentence not in head and sentence not in tail]
    return GAP.join([head, *sorted(middle, key=said.index), tail])


def said_since(rule: Rule, other: Checkpoint) -> list[Remark]:
    """What the user said later, in another conversation, that may mean this rule."""
    subject = _subject(rule["text"])
    marked = (*other["reversals"], *other["rules"])
    found = [each for each in marked if each["time"] > rule["time"] and subject & _subject(each["text"])]
    # A retraction need not sound like one: it is enough that it names the rule's subject.
    needed = min(2, len(subject)) or 1
    for message in other["messages"] if other["started"] > rule["time"] else ():
        if message["kind"] != "plan" and _holds(message["text"], subject) >= needed:
            for sentence in lasting.sentences(message["text"]):
                if _holds(sentence, subject) >= needed and len(subject & _subject(sentence)) >= needed:
                    found.append({"text": clip(sentence, 300), "time": other["started"]})
    return [remark for remark in found if remark["text"] != rule["text"]]


def size(text: str) -> int:
    return len(text.encode())


def _note_rules(checkpoint: Checkpoint, said: list[str]) -> None:
    rules, now = checkpoint["rules"], time.time()
    for sentence in said:
        text = sentence if len(sentence) <= 300 else sentence[:200] + GAP + sentence[-100:]
        reverses, subject = lasting.takes_back(sentence), _subject(text)
        for rule in rules:
            age = checkpoint["count"] - rule["number"]
            shared = len(subject & _subject(rule["text"]))
            # "Scratch that" names nothing, and means what was said just before.
            may_be_meant = rule["number"] == rules[-1]["number"] or "last rule" not in text.lower()
            is_blind = reverses and len(subject) < 2 and (age <= 1 or "rule" in text.lower()) and may_be_meant
            is_about = age and (shared > 1 or 0 < shared == len(_subject(rule["text"])))
            if text != rule["text"] and (is_blind or is_about or (reverses and shared)):
                _amend(rule, text)
        if lasting.is_standing(sentence):
            rules[:] = [rule for rule in rules if rule["text"] != text]
            rules.append({"text": text, "time": now, "number": checkpoint["count"], "later": []})
        if reverses:
            checkpoint["reversals"].append({"text": text, "time": now})
    del rules[_FIRST_RULES:-_LAST_RULES]
    del checkpoint["reversals"][:-_REVERSALS]


def _amend(rule: Rule, text: str) -> None:
    later = rule["later"]
    later[:] = [*(each for each in later if each != text), text]
    if len(later) > _LATER:
        # The first may be the retraction, whatever its words.
        later.remove(next((each for each in later[1:] if not lasting.takes_back(each)), later[1]))


def _steers(sentence: str) -> bool:
    return lasting.takes_back(sentence) or (lasting.sets_a_limit(sentence) and not sentence.endswith("?"))


def _subject(text: str) -> set[str]:
    return set(stems(text)) - _EMPTY


def _holds(text: str, subject: set[str]) -> int:
    """A quick upper bound of the words that they share."""
    lowered = text.lower()
    return sum(word.rstrip("y") in lowered for word in subject)


def _shared(one: str, other: str) -> int:
    return len(_subject(one) & _subject(other))


def _invites_an_answer(reply: str) -> bool:
    end = reply[-400:].lower()
    return any(sign in end for sign in ("?", "？", "let me know", "if you want", "if you'd like"))


def _tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    tail = text[-limit + 2 :]
    return "… " + (tail.partition(" ")[2] or tail)


def _cost(message: Message) -> int:
    texts = (message["text"], message["asked"], message.get("outcome", ""))
    return sum(size(text) + 2 * text.count("\n") + _LABEL for text in texts if text) + _LABEL * message["cut"]


def _cut(message: Message, excess: int, least: int) -> int:
    """Take up to `excess` bytes from the message, leave it `least`, and return how many it lost."""
    if excess <= 0:
        return 0
    before = _cost(message)
    message["asked"] = _tail(message["asked"], max(_OLD_QUESTION, len(message["asked"]) - excess))
    excess -= before - _cost(message)
    if excess > 0 and size(message["text"]) > least + 2 * _LABEL:
        limit = max(least, size(message["text"]) - excess - 2 * _LABEL)
        message["text"], message["cut"] = shortened(message["text"], limit), True
    return before - _cost(message)
