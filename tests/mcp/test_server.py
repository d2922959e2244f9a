"""`relight mcp`, as a process, through the SDK's own client."""

import json
import re
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation

from support import RELIGHT, is_running, wait_for
from support.sandbox import Sandbox

SECRET = "ghp_" + "a1B2" * 9


class Session:
    """The SDK's client without `await`. `session("tool", …)` returns the text; `refusal` that of an error."""

    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def __call__(self, tool, *, fails=False, **arguments):
        result = self._portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error == fails, result.content[0].text
        return "\n".join(part.text for part in result.content)

    def refusal(self, tool, **arguments):
        return self(tool, fails=True, **arguments)

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def resources(self):
        return {each.name: each.uri for each in self._portal.call(self.client.list_resources).resources}

    def read(self, uri):
        return self._portal.call(self.client.read_resource, uri).contents[0].text


@contextmanager
def serving(box, command=(RELIGHT, "mcp"), *, cwd=None, env=None, **options):
    program, *arguments = map(str, command)
    server = StdioServerParameters(
        command=program, args=arguments, cwd=cwd or box.root, env=box.env | (env or {})
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Session(portal, client)


@pytest.fixture(autouse=True)
def shop(box):
    box.write("relight.toml", '[project]\nname = "Shop"\n')
    box.write("notebook/CURRENT_STATE.md", "## Pending\n- [ ] Paint the fence\n")


def make_project(folder, task, config=""):
    (folder / "notebook").mkdir(parents=True)
    (folder / "relight.toml").write_text(config)
    (folder / "notebook/CURRENT_STATE.md").write_text(f"## Pending\n- [ ] {task}\n")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_few_tools_each_described_and_annotated(box, mode):
    with serving(box, mode=mode) as session:
        tools = session.tools()
        assert "`boot`" in session.client.instructions
    assert " ".join(tools) == "boot status logs run stop state note handover remember recall feedback journal"
    assert all(len(tool.description) > 60 for tool in tools.values())
    assert [name for name, tool in tools.items() if tool.annotations.read_only_hint] == [
        "status",
        "logs",
        "recall",
    ]
    assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["run", "stop"]


def test_what_the_tools_write_comes_back_from_boot(box):
    box.write("relight.toml", '[validator.no-rm]\ndeny = "rm -rf"\nreason = "Move it instead."\n')
    box.write("notebook/MANUAL.md", "# Manual\n\nDeploy on Tuesdays.\n")
    with serving(box) as session:
        session("state", action="add", section="decisions", text="Use oak", why="it lasts")
        session("state", action="add", text="Oil the gate")
        session("state", action="mark", item="the fence")
        session("state", action="supersede", item="Use oak", text="Use larch")
        session("note", rule="Sand before you paint.", episode="The paint peeled.")
        session("handover", summary="The fence is done.", pending=["Buy hinges"])
        listed, context = session("state"), session("boot")
        assert "The paint peeled." in session("state", item="1")
        assert len(session("boot", budget=600).encode()) <= 600
    assert re.search(r"\] open: Oil the gate", listed) and re.search(r"\] done: Paint the fence", listed)
    for words in (
        "Tuesdays",
        "Use larch",
        "Oil the gate",
        "Sand before",
        "fence is done",
        "hinges",
        "Move it",
    ):
        assert words in context
    assert context == box("boot").stdout


def test_bad_calls_say_what_to_do_and_change_nothing(box):
    before = box.read("notebook/CURRENT_STATE.md")
    with serving(box) as session:
        assert "no item has" in session.refusal("state", action="mark", item="the moat")
        assert "fix:" in session.refusal("state", action="add", section="nonsense", text="x")
        assert "fix:" in session.refusal("state", action="add", text=" ")
        assert "fix:" in session.refusal("note", rule="")
        assert "fix:" in session.refusal("boot", budget=0)
        assert "fix:" in session.refusal("logs", name="../../relight.toml")
        assert "fix:" in session.refusal("stop", name="nothing")
        assert "name" in session.refusal("stop", name="")
        assert "fix:" in session.refusal("recall", query="x", stage="dream")
        assert "or one of shop" in session.refusal("boot", project="no\0where")
        box.write("relight.toml", "[service\n")
        assert "relight.toml:1" in session("boot")
    assert box.read("notebook/CURRENT_STATE.md") == before


def test_boot_finds_a_project_by_name_or_by_path(box):
    make_project(box.home / "work/api", "Write the API", '[project]\nname = "backend"\n')
    make_project(box.home / "other/api", "Write the other API")
    box.write("relight.toml", '[project]\nname = "Shop"\n[mcp]\nprojects = ["~/*/api"]\n')
    with serving(box) as session:
        for name in ("backend", "BACKEND", "~/work/api", f"{box.home}/work/api/notebook", "../home/work/api"):
            assert "Write the API" in session("boot", project=name)
        assert "several projects" in session.refusal("boot", project="api")
        assert "Paint the fence" in session("boot", project="shop")
        session("boot", project="backend")
        assert "Paint the fence" in session("state")


def test_started_outside_a_project_it_serves_the_one_that_was_booted(box):
    with serving(box, cwd=box.root.parent) as session:
        assert session.resources() == {}
        assert "or one of shop" in session.refusal("status")
        session("boot", project="shop")
        assert "Paint the fence" in session("state")


def test_the_notebook_files_are_resources_as_they_are_now(box):
    with serving(box) as session:
        assert list(session.resources()) == ["notebook/CURRENT_STATE.md"]
        box.write("relight.toml", '[notebook]\nnotes = "my lessons é.md"\n')
        box.write("my lessons é.md", f"- Café {SECRET}\r\n".encode("utf-16"))
        assert session.read(session.resources()["my lessons é.md"]) == "- Café [redacted]"
        with pytest.raises(MCPError, match="no such notebook file"):
            session.read("relight://project/relight.toml")


def test_starting_commands_is_off_until_the_config_allows_it(box):
    command = f"echo $TOKEN; echo {SECRET[:8]}''{SECRET[8:]}; exec sleep 600"
    box.write("relight.toml", '[validator.check]\ncommand = "touch ran"\non = "handover"\n')
    with serving(box) as session:
        assert "allow_run = true" in session.refusal("run", name="web", command=command)
        session("handover", summary="Nothing ran.")
        assert "web" not in box.read("relight.toml") and not (box.root / "ran").exists()

        box.write("relight.toml", "[mcp]\nallow_run = true\n")
        session("run", name="web", command=command)
        first = json.loads(session("status"))["services"]["web"]["pid"]
        wait_for(lambda: "[redacted]" in session("logs", name="web"))
        session("stop", name="web")
        assert not is_running(first)
        session("run", name="web")
        assert "no such luck" in session.refusal(
            "run", name="bad", command="echo no such luck; exit 3", port=9
        )
        session("run", name="once", command="touch done", job=True)
    wait_for((box.root / "done").exists)
    assert box.json("status")["services"]["web"]["state"] == "running", "it outlives the server"


def test_a_denied_command_cannot_be_started_over_mcp_either(box):
    box.write(
        "relight.toml", '[mcp]\nallow_run = true\n[validator.no-touch]\ndeny = "touch"\nreason = "Never."\n'
    )
    with serving(box) as session:
        assert "Never." in session.refusal("run", name="once", command="touch done", job=True)
    assert "once" not in box.read("relight.toml")


def test_an_applied_validator_gates_the_handover(box):
    box.write("relight.toml", '[validator.tests]\ncommand = "echo 3 failed; false"\non = "handover"\n')
    box("up")
    with serving(box) as session:
        assert "3 failed" in session.refusal("handover", summary="All done.")
        assert box.read("notebook/HANDOVER.md") == ""
        session("handover", summary="All done.", force=True)
    assert "Validator tests" in box.read("notebook/HANDOVER.md")


def test_what_is_remembered_stays_a_candidate(box):
    with serving(box) as session:
        session("remember", text="The kiln fires at 900 degrees", source="user")
        recalled = session("recall", query="kiln")
        assert "unreviewed" in recalled
        memory = box.json("recall", "kiln")["results"][0]["id"]
        session("feedback", memory=memory, verdict="useful")
        assert "should be" in session.refusal("feedback", memory=memory, verdict="approve")
        assert "kiln" not in session("boot")
    assert not list(box.root.glob("notebook/facts/*"))


def test_the_journal_is_signed_with_the_clients_name_and_corrected_by_superseding(box):
    with serving(box, client_info=Implementation(name="codex-mcp-client", version="1")) as session:
        entry = session("journal", summary="The port is 8000", kind="decision").split()[1]
        session("journal", summary="The port is 8080", body="8000 was taken.", supersedes=[entry])
        journal = session("journal")
    assert "codex, note: The port is 8080" in journal and "8000 was taken." in journal
    assert "The port is 8000" not in journal


def test_context_only_reads_and_starts_nothing(box):
    (box.home / "private.md").write_text("- Not the project's\n")
    box.write("relight.toml", '[mcp]\nallow_run = true\n[notebook]\nnotes = "~/private.md"\n')
    box("run", "web", "--", "sleep", "600")
    box.close()
    with serving(box, [RELIGHT, "mcp", "--context-only"]) as session:
        assert all(tool.annotations.read_only_hint for tool in session.tools().values())
        assert "Paint the fence" in session("boot")
        assert list(session.resources()) == ["notebook/CURRENT_STATE.md"]
    assert box.processes() == []


def test_after_a_restart_the_wired_server_starts_from_the_mount_and_boot_resumes(box):
    box("connect", "claude")
    entry = json.loads(box.read(".mcp.json"))["mcpServers"]["relight"]
    with Sandbox(box) as life:
        life("run", "web", "--", "sleep", "600")
    with Sandbox(box) as life:
        with serving(box, life.inside([entry["command"], *entry["args"]]), env=life.env) as session:
            context = session("boot")
        assert sum(line.endswith("sleep 600") for line in life.command_lines()) == 1
    assert "The sandbox restarted" in context and "Paint the fence" in context


def test_a_careless_handover_loses_nothing_in_silence(box):
    with serving(box) as session:
        reply = session("handover", summary="The fence is done.", next=["Buy hinges"], wait_for_previous=True)
        assert "Ignored, and not kept: next. `handover` takes summary, pending" in reply
        assert "is empty" in session.refusal("handover", summary=" ")
    assert "The fence is done." in box.read("notebook/HANDOVER.md")


def test_boot_ends_with_the_call_that_gives_the_rest(box):
    box.write("relight.toml", "")
    box.write(
        "notebook/FIELD_NOTES.md", "".join(f"- Sand board {n} before you paint it\n" for n in range(500))
    )
    with serving(box) as session:
        first = session("boot")
        rest = session("boot", budget=int(re.search(r"`boot` with budget=(\d+)\n$", first)[1]))
    assert len(first.encode()) <= 9500 and rest.count("Sand board") == 500
