"""Which commands are failing still. One that has passed since is forgotten; one in doubt is unknown."""

from __future__ import annotations

from itertools import pairwise

from relight.state.shell import scripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.boot.checkpoint.shapes import Failure

_KEPT = 12
# How many commands and prompts a failure stays of interest for, unless it is a check that fails still.
_COMMANDS_OF_INTEREST, _PROMPT_WEIGHT = 15, 5
# These mostly fail to say "not there" or "not the same", which is an answer and no unfinished work.
_LOOKUPS = frozenset(
    """grep egrep rg ls cat find stat test [ [[ which type diff cmp pgrep lsof head tail wc jq sed awk echo
    printf sort uniq cut tr tee file pwd ps sleep true false set export xxd -v""".split()  # noqa: SIM905
)
_GIT_LOOKUPS = ("diff", "grep", "log", "show", "status", "ls-files", "ls-tree", "rev-parse", "cat-file")
_CHECKS = {
    "test": ("test", "pytest", "jest", "vitest", "rspec", "tox", "nox", "ctest", "unittest", "phpunit"),
    "lint": ("lint", "eslint", "golangci-lint", "ruff", "mypy", "pyright", "clippy", "vet", "check"),
    "build": ("build", "compile", "tsc", "typecheck"),
}
_NO_CHECKS = ("git", "gh", "mkdir", "rm", "cp", "mv", "touch", "chmod", "curl")
_KEEP_THE_END = ("tail", "tee", "cat", "echo")
_MERGES = ("merge", "rebase", "cherry-pick", "pull")
_SELECTORS = ("-k", "-run", "-t")
_REPORTING = ("-v", "-vv", "-q", "-x", "-s", "--verbose", "--quiet", "--silent", "-count=1")
_WRAPPERS = ("time", "timeout", "env", "sudo", "command", "exec", "nice", "then", "do", "else", "{", "}")
_RUNNERS = (
    ("python", "-m"),
    ("uv", "run"),
    ("poetry", "run"),
    ("pipenv", "run"),
    ("bundle", "exec"),
    ("pnpm", "exec"),
    ("npx",),
    ("bunx",),
)
_INSTALLED_IN = ("venv/bin", "node_modules/.bin")


class _Step:
    """One program with its arguments, less wrappers and redirections, and the folder that `cd` gave it."""

    def __init__(self, folder: str, words: list[str]) -> None:
        self.folder, self.words = folder, words
        #: Whether a failure of this step is the line's failure: no pipe, `;`, `||` or `&` hides it.
        self.counts = True


def note(failures: list[Failure], shown: str, line: str, ok: bool | None, output: str) -> None:
    """Note how a command line ended. `ok` is None where it was cut short, or went on in the background."""
    _age(failures, 1)
    found = _steps(line)
    ran = [step for step in found if not _is_lookup(step)]
    # Behind a pipe, only its output tells how a check went.
    hidden = [step for step in ran if not step.counts]
    checks = [step for step in hidden if _family(step.words)]
    printed = _printed_verdict(output) if ok is not None and len(checks) == 1 else None
    if printed and any(step.words[0] not in _KEEP_THE_END for step in found[found.index(checks[0]) + 1 :]):
        printed = None
    suspects = checks if printed is False else []
    if ok is False and not suspects:
        suspects = [step for step in ran if step.counts]
    for step in ran:
        if step not in suspects:
            passed = bool(ok) if step.counts else printed is True and step in checks
            _ran_again(failures, step, passed)
    if suspects:
        keys = [_key(step) for step in suspects]
        earlier = [failure for failure in failures if any(key in keys for key in failure["steps"])]
        count = 1 + max((failure["count"] for failure in earlier if failure["steps"] == keys), default=0)
        failures[:] = [failure for failure in failures if failure not in earlier]
        failures.append({"command": shown, "count": count, "steps": keys, "doubt": "", "age": 0})
        if len(failures) > _KEPT:
            failures.remove(next((each for each in failures if not is_check(each)), failures[0]))


def note_prompt(failures: list[Failure]) -> None:
    _age(failures, _PROMPT_WEIGHT)


def _age(failures: list[Failure], by: int) -> None:
    for failure in failures:
        failure["age"] += by
    failures[:] = [
        failure
        for failure in failures
        if failure["age"] < _COMMANDS_OF_INTEREST or (is_check(failure) and not failure["doubt"])
    ]


def is_check(failure: Failure) -> bool:
    return any(_family(key[1:]) for key in failure["steps"])


def _ran_again(failures: list[Failure], step: _Step, passed: bool) -> None:
    ran, family = _key(step), _family(step.words)
    for failure in list(failures):
        same = [key for key in failure["steps"] if key == ran or (family and _is_part(key, ran))]
        akin = [key for key in failure["steps"] if _is_akin(key, ran)]
        if passed and family and not _is_narrow(ran):
            same += [key for key in akin if key not in same and key[0] == ran[0] and _is_narrow(key)]
        if passed and (same or (akin and not is_check(failure))):
            failure["steps"] = [key for key in failure["steps"] if key not in (same or akin)]
            if not failure["steps"]:
                failures.remove(failure)
            elif same:  # It may have been the step that failed.
                _doubt(failure, "a part of it has passed since")
        elif same:
            _doubt(failure, "its last run gave no result")
        elif akin and (failure.get("edited") or not family):
            _doubt(failure, "only a similar command has run since")


def _doubt(failure: Failure, reason: str) -> None:
    if not failure["doubt"]:
        failure["age"] = 0
    failure["doubt"] = reason


def _key(step: _Step) -> list[str]:
    return [step.folder, *(word[:80] for word in step.words[:12] if word not in _REPORTING)]


def _is_part(key: list[str], whole: list[str]) -> bool:
    """As `pytest tests/a.py` is of `pytest`. Options may add work, so `cargo test --all` is no part."""
    extra = key[len(whole) :]
    adds = any(word.startswith("-") and word not in ("--", *_SELECTORS) for word in extra)
    return key[: len(whole)] == whole and not adds and _family(key[1:]) == _family(whole[1:])


def _is_narrow(key: list[str]) -> bool:
    """Whether it names files or tests, and so runs a part of what the project's own check does."""
    return any(word in _SELECTORS or ("/" in word and word != "./...") for word in key[2:]) and not any(
        word.endswith(".sh") for word in key
    )


def _is_akin(key: list[str], other: list[str]) -> bool:
    """Two checks of one kind, or two tries at one thing."""
    if family := _family(key[1:]):
        return _family(other[1:]) in (family, "test" if family == "build" else family)
    if key[1] == other[1] == "git" and any(word in _MERGES for word in key[2:3]):
        return other[2:3] in (["commit"], key[2:3]) or "--continue" in other
    return key[1:3] == other[1:3]


def _family(words: list[str]) -> str:
    """What kind of check this is, by the names at its start; "" if it is none."""
    if not words or words[0] in _NO_CHECKS:
        return ""
    for word in words[:4]:
        name = word.rpartition("/")[2]
        parts = name.replace(":", " ").replace("_", " ").replace("-", " ").replace(".", " ").split()
        for family, names in _CHECKS.items():
            if " " not in word and any(part in names or part[:-1] == family for part in parts):
                return family
    return "build" if words[0] in ("make", "ninja", "mvn", "gradle") and len(words) == 1 else ""


def _is_lookup(step: _Step) -> bool:
    program = step.words[0].rpartition("/")[2] if step.words[0].startswith("/") else step.words[0]
    return program in _LOOKUPS or (program == "git" and any(word in _GIT_LOOKUPS for word in step.words[1:4]))


def _printed_verdict(output: str) -> bool | None:
    """What the last lines of a test runner or a linter say."""
    verdict = None
    for line in output[-3000:].splitlines():
        words = line.replace(",", " ").replace(";", " ").replace("=", " ").split()
        counted = {word for count, word in pairwise(words) if _is_some(count)}
        if (
            words[:1] in (["FAIL"], ["FAILED"])
            or words[:2] == ["---", "FAIL:"]
            or ("***" in words[:2] and "Error" in words)
            or counted & {"failed", "failing"}
            or counted & {"error", "errors", "errors.", "error.", "issues:"}
            or ("ERROR" in words[:2] and words[-1] == "failed")
        ):
            return False
        if counted & {"passed", "passing"} or line.startswith(("ok  \t", "0 issues.")):
            verdict = True
    return verdict


def _is_some(word: str) -> bool:
    return word.isdigit() and word != "0"


def _steps(line: str) -> list[_Step]:
    """The programs of a line, and which of them its exit code speaks for."""
    found: list[_Step] = []
    folder, before = "", ""
    strict, piped_too = "set -e" in line, "pipefail" in line
    for words, joint in _parts(line):
        if words and before in (";", "\n", "||") and not (strict and before != "||"):
            for step in found:
                step.counts = False
        if words[:1] == ["cd"]:
            folder = "".join(words[1:2]).removeprefix("./").strip("/").removesuffix(".")
        elif words:
            step = _Step(folder, words)
            step.counts = joint != "&" and (piped_too or joint not in ("|", "|&"))
            found.append(step)
        before = joint if words or joint != "\n" else before
    return found


def _parts(line: str) -> list[tuple[list[str], str]]:
    """The words of each simple command, and the operator after it. Parentheses count as blanks."""
    parts: list[tuple[list[str], str]] = []
    words: list[str] = []
    for command in scripts(line)[0].commands:
        words += command.words
        if command.operator not in ("(", ")"):
            parts.append((_bare(words), command.operator))
            words = []
    return parts


def _bare(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if not (word in _WRAPPERS or "=" in word or word.rstrip("smh").isdigit()):
            return _without_runner(words[index:])
    # `out=$(pytest)` ends as its substitution does.
    return _parts(words[-1].partition("=$(")[2])[0][0] if words else []


def _without_runner(words: list[str]) -> list[str]:
    """`uv run pytest`, `python3 -m pytest` and `.venv/bin/pytest` are all `pytest`."""
    folder, _, program = "".join(words[:1]).rpartition("/")
    if folder.endswith(_INSTALLED_IN):
        words = [program, *words[1:]]
    name = program.rstrip("0123456789.")
    for runner in _RUNNERS:
        rest = words[len(runner) :]
        if (name, *words[1 : len(runner)]) == runner and rest and not rest[0].startswith("-"):
            return _without_runner(rest)
    return words
