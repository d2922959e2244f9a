"""A checkpoint in words, for the agent that goes on."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Checkpoint, Failure, Message, Record
    from relight.state.project import Project

_SHORT, _LONGEST = 300, 6000
_FAILING, _IN_DOUBT = 4, 2
_LABELS = {
    "answer": "The user answered",
    "objection": "The user refused a tool call, and said",
    "plan": "The user approved this plan",
}


class Line(str):
    """One entry, whose further lines are indented. `short` stands in for it where room is lacking."""

    _short = ""

    @property
    def short(self) -> str:
        return self._short or self

    def or_else(self, short: str) -> Line:
        self._short = short if len(short) < len(self) else ""
        return self


class Binding(Line):
    """It still binds the agent: a standing instruction, or an open to-do."""


class Task(Binding):
    """The user's words. It must not be given without those after it, which may take it back."""


class Writer:
    """Words the checkpoints of one context, and gives no rule twice."""

    def __init__(self, project: Project, checkpoints: list[Checkpoint]) -> None:
        self._project, self._checkpoints = project, checkpoints
        self._told: set[str] = set()
        self._command = ""

    def task(self, key: str, checkpoint: Checkpoint, room: int) -> list[Line]:
        """The user's messages, oldest first."""
        from relight.boot.checkpoint.task import fitted

        messages = fitted(checkpoint["messages"], room)
        latest = max((each["number"] for each in messages if each["kind"] == "prompt"), default=0)
        lines: list[Line] = []
        if missing := checkpoint["count"] - len(messages):
            count = f"{missing} of the user's {checkpoint['count']} messages are left out"
            lines.append(Task(f"{count}, and may change what follows: {self._show(key)}"))
        for message in messages:
            lines += self._message(message, message["number"] == latest)
        return lines

    def aside(self, key: str, checkpoint: Checkpoint, room: int) -> list[Line]:
        """The task of a conversation that the reader does not go on with: all of it, or none."""
        lines = self.task(key, checkpoint, room)
        short = f"What the user asked there: {self._show(key)}"
        return [Line("\n  ".join(lines)).or_else(short)] if lines else []

    def rules(self, checkpoint: Checkpoint) -> list[Line]:
        """Each on one line with what may have taken it back, so that it never comes alone."""
        lines: list[Line] = []
        for rule in reversed(checkpoint["rules"]):
            if rule["text"] in self._told:
                continue
            from relight.boot.checkpoint.task import said_since

            self._told.add(rule["text"])
            others = (other for other in self._checkpoints if other is not checkpoint)
            remarks = [remark for other in others for remark in said_since(rule, other)]
            elsewhere = [remark["text"] for remark in sorted(remarks, key=lambda remark: remark["time"])]
            if later := list(dict.fromkeys(rule["later"] + elsewhere[:1] + elsewhere[-2:])):
                since = " and ".join(f'"{sentence}"' for sentence in later)
                lines.append(Binding(f'The user once said "{rule["text"]}", and later {since}'))
            else:
                lines.append(Binding(f'Standing instruction: "{rule["text"]}"'))
        return lines

    def state(self, checkpoint: Checkpoint, room: int) -> list[Line]:
        """Where the work stood; `room` is for the agent's last words."""
        from relight.boot.checkpoint.task import shortened

        lines = []
        if reply := checkpoint["reply"]:
            said, short = (_quoted(shortened(reply, max(limit, _SHORT))) for limit in (room, 0))
            lines.append(Line(f"The agent last said: {said}").or_else(f"The agent last said: {short}"))
        lines += [Line(f"Started, and not seen to end: `{command}`") for command in checkpoint["running"]]
        for _, text, status in checkpoint["todos"]:
            lines.append(Binding(f"To do{' (in progress)' if status == 'in_progress' else ''}: {text}"))
        latest_first = checkpoint["failures"][::-1]
        failing = [failure for failure in latest_first if not failure["doubt"]][:_FAILING]
        in_doubt = [failure for failure in latest_first if failure["doubt"]][:_IN_DOUBT]
        return lines + [Line(_failure(failure)) for failure in failing + in_doubt]

    def summary(self, record: Record, room: int) -> Line:
        from relight.boot.checkpoint.task import GAP, size

        checkpoint, summary = record["checkpoint"], record["checkpoint"]["summary"]
        assert summary
        newer = checkpoint["count"] - summary["after"]
        age = f"older than the user's last {f'{newer} messages' if newer > 1 else 'message'}"
        writer = "the agent" if record["client"] == "framework" else record["client"]
        label = (
            f"Summary that {writer}'s model wrote at a compaction (not the user's words, and"
            f" {age if newer > 0 else 'work may have gone on'}; in full: {self._show(summary['id'])})"
        )
        text = summary["text"]
        limit = min(room, _LONGEST - 500) * len(text) // (size(text) + 2 * text.count("\n"))
        if limit < _SHORT:
            return Line(label)
        if len(text) > limit:
            head, tail = text[: limit // 3], text[-limit * 2 // 3 :]
            text = (head.rpartition("\n")[0] or head) + GAP + (tail.partition("\n")[2] or tail)
        return Line(f"{label}: {_quoted(text)}").or_else(label)

    def _message(self, message: Message, is_latest: bool) -> list[Line]:
        from relight.boot.checkpoint.task import shortened, size

        label = _LABELS.get(message["kind"]) or f"{'Latest' if is_latest else 'Earlier'} request"
        text = message["text"]
        asked = f", in reply to the agent's {_quoted(message['asked'])}" if message["asked"] else ""
        outcome = (
            f"; the agent's last words on it began {_quoted(said)}"
            if (said := message.get("outcome"))
            else ""
        )
        if len(text) <= _SHORT and not message["cut"]:
            whole = f"{label}: {_quoted(text)}"
            return [Task(whole + asked + outcome).or_else(whole)]
        rest = f" (cut; in full: {self._show(message['id'])})"
        step = _LONGEST * len(text) // (size(text) + 2 * text.count("\n"))
        lines: list[Line] = []
        while text:
            part = text if len(text) <= step else text[:step].rpartition("\n")[0] or text[:step]
            text = text[len(part) :].lstrip("\n")
            name = f"{label}, continued" if lines else label
            line = Task(f"{name}: {_quoted(part)}{'' if text else rest * message['cut'] + outcome}")
            lines.append(line.or_else(f"{name}: {_quoted(shortened(part, _SHORT - 40))}{rest}"))
        return lines

    def _show(self, name: str) -> str:
        self._command = self._command or self._project.command()
        return f"`{self._command} show {name}`"


def _quoted(text: str) -> str:
    """Indented, so that no line of it can pass for one of the context's own."""
    return '"' + "\n  ".join(line.rstrip() for line in text.splitlines() if line.strip()) + '"'


def _failure(failure: Failure) -> str:
    if failure["doubt"]:
        return f"Outcome unknown (it failed, and {failure['doubt']}): `{failure['command']}`"
    failed = f"Failed {failure['count']} times" if failure["count"] > 1 else "Failed"
    since = "and not run again since later edits" if failure.get("edited") else "not passed since"
    return f"{failed}, {since}: `{failure['command']}`"
