"""What to say of a process that was started by hand, with a command that works as printed."""

from __future__ import annotations

import os

from relight.state import environment
from relight.state.project import quote, shell_line
from relight.supervisor.life.by_hand import data, recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Return, Sighting

_FEW_VARIABLES = 8


def label(one: Sighting) -> str:
    line = shell_line(one["command"])
    where = f" ({place(one['listens'])})" if one.get("listens") else ""
    return f"`{line if len(line) <= 120 else line[:117] + '...'}`{where}"


def place(addresses: Sequence[str]) -> str:
    ports = [address for address in addresses if address.isdecimal()][:3]
    return f"port {', '.join(ports)}" if ports else addresses[0]


def lost_data(project: Project, one: Sighting) -> list[str]:
    """A folder that was not kept counts as lost even if it is there: an install makes an empty database."""
    filled = [path for path, has_content in one.get("data", {}).items() if has_content]
    return [
        path
        for path in (*filled, *one.get("kept_data", ()))
        if not (os.path.isfile(path) or (os.path.isdir(path) and not data.is_wiped(project, path)))
    ]


def on_data(one: Sighting) -> str:
    paths, keep = ", ".join(one["data"]), shell_line(["relight", "keep", *one["data"]])
    return f"{label(one)} keeps data in {paths}, which a restart would wipe. `{keep}` saves it."


def on_return(project: Project, item: Return, taken: Collection[str] = ()) -> str:
    """For one that did not come back."""
    one = item["server"]
    if item["outcome"] == "present":
        return f"{label(one)} was not started again: something already listens on {item['detail']}."
    if item["outcome"] == "held":
        cause = f"was not started again, because its data in {item['detail']} was lost."
        return f"{label(one)} {cause} To start it without that data: {offer(project, one, taken)}"
    log = f" Its output is in {item['log']}." if item["log"] else ""
    return (
        f"{label(one)} did not come back: {item['detail']}.{log} To try again: {offer(project, one, taken)}"
    )


def offer(project: Project, one: Sighting, taken: Collection[str]) -> str:
    """A `relight run` command. What did not listen becomes a job, which is never repeated unasked."""
    name, made = one["name"], one.get("recipe")
    while name in taken:
        name += "-2"
    words = ["run", name, "--cwd", project.path(one["cwd"])]
    if made is None:
        words += [word for pair in one["env"].items() for word in ("-e", "=".join(pair))]
        return f"`{project.command()} {shell_line([*words, '--', *one['command']])}`"
    if not made["is_whole"]:
        return f"`{project.command()} {shell_line(words)} -- COMMAND` (its full command is not known)"
    variables = environment.restore(made["environment"], project.root)
    present = os.environ.get("PATH", "").split(":")
    folders = [folder for folder in variables.pop("PATH", "").split(":") if folder not in present]
    prefix = f'PATH={quote(":".join(folders))}:"$PATH" ' if any(folders) else ""
    if os.path.isabs(one["cwd"]) and not os.path.isdir(one["cwd"]):
        prefix = f"mkdir -p {quote(one['cwd'])} && {prefix}"
    differing = {key: value for key, value in variables.items() if os.environ.get(key) != value}
    for pair in (differing if len(differing) <= _FEW_VARIABLES else one["env"]).items():
        words += ["-e", "=".join(pair)]
    words += [word for path in made["env_files"] for word in ("--env-file", project.path(path))]
    words += ["--user", made["user"]] if made["user"] else []
    words += ["--daemon"] if made["daemon"] else [] if one["is_server"] else ["--job"]
    return f"`{prefix}{project.command()} {shell_line([*words, '--', *recipe.command_of(project, made)])}`"
