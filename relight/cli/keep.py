"""`relight keep`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from relight.boot.agent import conversations
from relight.cli.common import current_project, json_option
from relight.cli.services import conclude
from relight.output import print_json, runnable
from relight.progress import Working
from relight.supervisor.control import keeping
from relight.supervisor.keep import account
from relight.supervisor.keep.report import report

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import KeepReport, KeptItem


@click.command("keep")
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--list", "as_list", is_flag=True, help="Show what is kept, and what a restart would take.")
@click.option("--remove", metavar="WHAT", help="Stop keeping a name from --list, installs, servers or all.")
@json_option
def keep_command(paths: tuple[str, ...], as_list: bool, remove: str | None, as_json: bool) -> None:
    """Bring back installs, files and servers, undeclared.

    From now on, what is installed or written outside the mount is saved on it, and comes back after a
    restart, with no network. Returns once all is saved. With PATHS, also moves those files or data
    folders onto the mount. A credential is kept only if it is named so.

    \b
    Example:
      relight keep
      relight keep /var/lib/postgresql ~/.config/shop
      relight keep --list
    """
    if bool(paths) + as_list + (remove is not None) > 1 or (as_json and not as_list):
        raise click.UsageError(
            "give PATHS, --list or --remove, and only one of them; --json goes with --list"
        )
    if "" in (*paths, remove):
        raise click.UsageError("a name is empty")
    project = current_project()
    if as_list:
        (print_json if as_json else _print)(report(project, afresh=True))
        return
    with Working("keeping"):
        outcome = keeping.keep(project, paths) if remove is None else keeping.remove(project, remove)
        if remove in ("all", "conversations"):
            conversations.forget(project)
        if trouble := conversations.save(project, afresh=True):
            outcome = outcome._replace(
                ok=False, lines=[*outcome.lines, f"A conversation is not kept: {trouble[0]}"]
            )
    conclude(outcome._replace(lines=[runnable(line) for line in outcome.lines]))


def _print(found: KeepReport) -> None:
    stored = f"; the store holds {_size(found['stored_bytes'])} of {_size(found['limit'])}"
    print(f"Keeping is {found['state']}{stored if found['state'] != 'off' else ''}.")
    if not found["wiped"]:
        print("The system lies on the project's own disk, and survives if that does.")
    for trouble in found["trouble"]:
        print(runnable(f"Trouble: {trouble}"))
    _print_group("Kept", found["kept"])
    for risk, group in account.by_reason(found["at_risk"] + found["passing"]).items():
        remedy = account.remedy(risk, group, " (`{}`)")
        _print_group(runnable(f"A restart would take these, because {account.REASONS[risk]}{remedy}"), group)
    for server in found["servers"]:
        print(runnable(server["text"] + (f" `{server['fix']}`" if server["fix"] else "")))
    for restart in found["restarts"][:1]:
        _print_group(f"Lost in the restart before life {restart['life']}", restart["lost"])


def _print_group(heading: str, items: list[KeptItem]) -> None:
    shown = [item for item in items if not (item["minor"] and item["kind"] == "file")]
    if shown:
        print(f"{heading}:")
    for item in sorted(shown, key=lambda item: (item["kind"], item["minor"], item["name"])):
        size, place = (
            _size(item["bytes"]) if item["bytes"] else "",
            f"  in {item['place']}" * (item["kind"] in ("pip", "npm")),
        )
        print(f"  {item['kind']:5} {size:>9}  {account.label(item)}{place}")


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 3)
    return f"{count / 1024**power:.{min(power, 1)}f} {('B', 'KB', 'MB', 'GB')[power]}"
