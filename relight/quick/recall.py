"""`relight recall WORDS`, with --json, --limit and --stage, without click."""

from __future__ import annotations

from relight.output import print_json, tell
from relight.progress import Working
from relight.state.config import current_config
from relight.state.encoding import decode_argument
from relight.state.project import Project, find_project
from relight.state.recall.ranking import STAGES
from relight.state.recall.search import recall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.recall.shapes import Answer


def main(folder: str | None, arguments: list[str]) -> int | None:
    words: list[str] = []
    values, as_json = {"--limit": "10", "--stage": ""}, False
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--json":
            as_json = True
        elif argument == "--":
            words += remaining
        elif argument in values:
            values[argument] = next(remaining, "?")
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    limit, stage = values["--limit"], values["--stage"]
    if not words or not limit.isdecimal() or len(limit) > 9 or (stage and stage not in STAGES):
        return None
    project = find_project(folder)
    config = usable_config(project)
    with Working("indexing"):
        answer = recall(project, config, decode_argument(" ".join(words)), limit=int(limit), stage=stage)
    show(answer, as_json)
    return 0


def usable_config(project: Project) -> Config:
    """A broken edit of relight.toml is reported, and does not cut the agent off from its memory."""
    config, problem = current_config(project)
    if problem:
        tell(f"relight: using the last good configuration: {problem}")
    return config


def show(answer: Answer, as_json: bool) -> None:
    warn(answer["notices"])
    if as_json:
        print_json(answer)
    else:
        from relight.state.recall.show import as_text

        print(as_text(answer))


def warn(notices: list[str]) -> None:
    for notice in notices:
        tell(f"relight: {notice}")
