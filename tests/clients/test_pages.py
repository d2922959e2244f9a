"""A long context comes in up to three pages, from hooks that run at once or in any order."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients.agent import Agent
from clients.model import SUMMARY, Run
from clients.real import ClaudeCode, Codex

from relight.boot.clients.hooks.lessons import about_command
from relight.boot.clients.hooks.records import last_delivery
from relight.boot.doctor.clients import late_pages

pytestmark = pytest.mark.usefixtures("project")

BLOCKER = "The gate waits for its hinge"
LESSONS = [f"Lesson {n}: Prüfe 日本語 before the paint on board {n} has dried, not after" for n in range(300)]


def long_notebook(box, lessons=LESSONS):
    box.write("notebook/FIELD_NOTES.md", "## Painting\n" + "".join(f"- {text}\n" for text in lessons))
    diary = "".join(f"- Walked round bed {n}\n" for n in range(5))
    box.write("notebook/CURRENT_STATE.md", f"## Diary\n{diary}## Blocked\n- {BLOCKER}\n")


def hook_for(box, page, client="claude", system=False, **fields):
    return Agent(box, client, flags=[*["--system"] * system, *["--page", str(page)] * (page > 1)], **fields)


def start(box, order=(1, 2, 3), source="startup", **options):
    texts = {page: hook_for(box, page, **options).start(source) for page in order}
    return [texts[page] for page in sorted(texts)]


def assert_whole(texts):
    assert all(len(text.encode()) < 10_000 for text in texts)
    everything = "\n".join(texts)
    assert [everything.count(text) for text in (BLOCKER, *LESSONS)] == [1] * (len(LESSONS) + 1)


def test_in_any_order_each_hook_gives_its_page_and_the_first_has_what_presses(box):
    long_notebook(box)
    for order in ((1, 2, 3), (2, 3, 1), (3, 1, 2)):
        pages = start(box, order, "compact")
        assert_whole(pages)
        assert BLOCKER in pages[0]
        for number, page in enumerate(pages, 1):
            assert page.partition("\n")[0].endswith(f", page {number} of 3: your context, from relight")
            assert "### notebook/FIELD_NOTES.md\n#### Painting\n- Lesson" in page
    assert Agent(box).prompt() == Agent(box).run() == ""


def test_the_hooks_of_the_project_and_the_machine_at_once_compile_one_context(box, project):
    long_notebook(box)
    hooks = [hook_for(box, page, system=system) for page in (3, 2, 1) for system in (False, True)]
    with ThreadPoolExecutor(len(hooks)) as pool:
        texts = list(pool.map(lambda hook: hook.start("compact"), hooks))
    assert_whole(texts)
    assert box.read(".relight/events.jsonl").count('"compaction"') == 1
    assert_whole(last_delivery(project)["context"].split("\n\n# "))


def test_an_edit_between_two_hooks_of_a_start_does_not_shift_the_pages(box):
    long_notebook(box)
    first = hook_for(box, 1).start()
    long_notebook(box, LESSONS[100:])
    assert_whole([first, *start(box, (2, 3))])


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1)])
def test_a_small_notebook_costs_one_page(box, order):
    [only] = filter(None, start(box, order))
    assert "Paint the fence" in only and "page" not in only


def test_with_one_hook_at_the_start_the_rest_comes_with_the_next_hooks(box):
    long_notebook(box)
    agent = Agent(box)
    assert_whole([agent.start(), agent.prompt(), agent.run()])
    assert agent.run() == ""
    agent.start("compact")
    assert_whole([agent.start("compact"), agent.prompt(), agent.run()])


@pytest.mark.parametrize("client", ["gemini", "opencode"])
def test_a_client_without_a_cap_gets_it_all_in_one_text(box, client):
    long_notebook(box)
    context = Agent(box, client).begin()
    assert all(text in context for text in LESSONS) and "page 1" not in context


@pytest.mark.parametrize(("budget", "count"), [(3000, 1), (9500, 1), (10_100, 1), (15_000, 2), (90_000, 3)])
def test_a_budget_that_was_set_holds_for_all_the_pages_together(box, budget, count):
    long_notebook(box, LESSONS + [text.replace("paint", "oil") for text in LESSONS])
    box.write("relight.toml", f"[notebook]\nbudget = {budget}\n")
    pages = [text.partition("\n[relight]")[0].encode() for text in start(box) if text]
    assert len(pages) == count
    assert min(budget, 28_500) * 0.9 < len(b"".join(pages)) <= min(budget, 28_500)


def test_that_the_notebook_has_outgrown_the_context_is_told_once_until_it_fits_again(box):
    def told(session):
        return "".join(start(box, session=session)).count("state archive`")

    long_notebook(box)
    assert told("fits") == 0
    for _ in range(2):
        long_notebook(box, LESSONS + [text.replace("paint", "oil") for text in LESSONS])
        assert [told("first"), told("first"), told("second")] == [1, 0, 0]
        long_notebook(box)
        assert told("fits") == 0


def test_a_lesson_that_had_no_room_comes_once_before_the_call_that_it_is_about(box):
    edit, command = "`db/orders.py` is generated from the schema", "Stop the worker before alembic upgrade"
    shown = "Never edit `setup.py` (pinned)"
    long_notebook(box, [*LESSONS, edit, command, shown, *(text.replace("paint", "oil") for text in LESSONS)])
    context, agent = "".join(start(box)), Agent(box)
    assert "setup.py" in context and edit not in context and command not in context

    def before(tool, path):
        return agent.send("PreToolUse", tool_name=tool, tool_input={"file_path": str(box.root / path)})

    assert before("Edit", "setup.py") == before("Edit", "web/orders.py") == agent.run("alembic history") == ""
    assert edit in before("Edit", "db/orders.py")
    assert command in agent.send("PreToolUse", **agent.shell("cd db && uv run alembic upgrade head"))
    assert before("Edit", "db/orders.py") == agent.run("alembic upgrade head") == ""
    start(box, source="compact")
    assert edit in before("Read", "db/orders.py")


@pytest.mark.parametrize(
    ("lesson", "command", "is_about"),
    [
        ("Run `npm ci`, not install", "cd web && CI=1 npm ci --silent", True),
        ("Run `npm ci`, not install", "npm run circle", False),
        ("`npm run build` needs 4 GB", "npm run build", True),
        ("`tools/seed.py` wipes the table", "python3 tools/seed.py --all", True),
        ("`tools/seed.py` wipes the table", "cat tools/seed.py", False),
        ("Never git push on a Friday", "git push origin main", True),
        ("Never git push on a Friday", "echo git push; git status", False),
        ("Never git push on a Friday", "git commit -m 'Wait; git push later'", False),
        ("Never git push on a Friday", "cat > f <<EOF\nit's here\nEOF\ngit push", True),
        ("Never git push on a Friday", "bash -c 'cd app && git push'", True),
        ("Never git push on a Friday", "", False),
    ],
)
def test_which_commands_a_lesson_is_about(lesson, command, is_about):
    assert bool(about_command([["id", "place", lesson]], command)) == is_about


def test_boot_prints_one_page_and_its_last_line_gives_the_rest(box):
    long_notebook(box)
    first = box("boot").stdout
    assert len(first.encode()) <= 9500
    rest = box(*re.search(r"`relight (.*)`\n$", first)[1].split()).stdout
    assert all(text in rest for text in LESSONS) and "Left out" not in rest


def with_one_hook_at_the_start(box, path):
    """The wiring of the release that had no pages, and a hook of the user's after it."""
    document = json.loads(box.read(path))
    document["hooks"]["SessionStart"][1:] = [{"hooks": [{"type": "command", "command": "true"}]}]
    box.write(path, json.dumps(document))
    return document["hooks"]


@pytest.mark.parametrize(
    ("client", "path"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_doctor_names_the_connect_that_adds_the_pages_and_moves_no_entry(box, project, client, path):
    long_notebook(box)
    box("connect", client)
    before = with_one_hook_at_the_start(box, path)
    assert f"relight connect {client}`" in box("doctor", code=None).stdout
    box("connect", client)
    after = json.loads(box.read(path))["hooks"]
    added = [after["SessionStart"].pop()["hooks"][0]["command"] for _ in range(2)]
    assert after == before and "--page 3" in added[0] and "--page 2" in added[1]
    assert late_pages(project, client) == []
    start(box, (1,), client=client)
    assert "did not run" in late_pages(project, client)[0][1]
    start(box, client=client)
    assert late_pages(project, client) == []
    box("connect", client, "--remove")
    assert "relight" not in box.read(path)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("client", [ClaudeCode, Codex])
def test_a_real_client_has_three_whole_pages_in_its_first_request_and_after_a_compaction(box, client):
    long_notebook(box)
    box("connect", client.name)
    with client(box) as life:
        turns = life.converse("Go.", Run("true"), *life.filling_the_window(), Run("true"))
        after = life.model.compacted_before[0]
    assert SUMMARY in turns[after] and SUMMARY not in turns[0]
    for turn in (turns[0], turns[after], turns[-1]):
        assert [turn.count(text) for text in (BLOCKER, *LESSONS)] == [1] * (len(LESSONS) + 1)
        assert sorted(re.findall(r"page (\d) of 3", turn)) == ["1", "2", "3"]


@pytest.mark.timeout(900)
def test_codex_keeps_its_trust_when_connect_adds_the_pages(box):
    long_notebook(box)
    box("connect", "codex")
    with_one_hook_at_the_start(box, ".codex/hooks.json")
    with Codex(box) as life:
        life.arguments("", resume=False)  # approves the hooks
        life.sandbox("connect", "codex")
        untrusted = [hook["command"] for hook in life.hooks() if hook["trustStatus"] != "trusted"]
        life.approves_hooks = False
        turns = life.converse("Go.", Run("true"))
    assert len(untrusted) == 2 and all("--page" in command for command in untrusted)
    assert "page 1 of 3" in turns[0] and "page 3 of 3" not in turns[0]
    assert all(text in turns[1] for text in LESSONS)
