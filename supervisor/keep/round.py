"""One round of keeping: restore if this life has not, then look, and save what has changed."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVarTuple

from relight.state import events, stored
from relight.state.errors import Damaged, RelightError, explain
from relight.state.project import Project
from relight.supervisor.keep import account, debian, items, paths, shelter, store
from relight.supervisor.keep.disk import Disk, is_wiped_by_restart
from relight.supervisor.keep.restore import Restore
from relight.supervisor.keep.save import DEFAULT_LIMIT, Save
from relight.supervisor.keep.walk import MOST_FILES, Walk, lstat
from relight.supervisor.life import keep_state, lives
from relight.supervisor.life.by_hand import revive

if TYPE_CHECKING:
    from relight.state.shapes import KeepSettings
    from relight.supervisor.keep.shapes import KeptItem, LifeAccount, Mark, Risk, StoreIndex
    from relight.supervisor.shapes import Life

Arguments = TypeVarTuple("Arguments")

_MOST_ITEMS, _MOST_LOOKS = 3000, 3
#: A file's ctime comes from a coarser clock than `time.time()`.
_CLOCK_GRAIN = 0.02
_HOSTS = "/etc/hosts"


def survey(
    project: Project, disk: Disk, settings: KeepSettings | None, watch: Callable[[str], None] | None = None
) -> items.AtRisk:
    """What has changed outside the mount. Whatever `settings` would not keep has its risk set."""
    named = [paths.resolve(path) for path in settings.get("paths", [])] if settings else []
    if watch:
        for folder in ["/var/lib/dpkg", _HOSTS, *map(os.path.dirname, named)]:
            watch(folder)
    found = items.AtRisk(Walk(project, disk, named, watch))
    # A platform may write it after PID 1 has started, but does so before it lets the agent in.
    life, hosts = lives.current(project), lstat(_HOSTS)
    if life and hosts and hosts.st_mtime > life["started"] and found.walk.has_system:
        found.add(items.new_item("file", _HOSTS, {_HOSTS: hosts}, risk="platform"), {})
    skipped = {
        paths.resolve(word) if word[0] in "/~" else word
        for word in (settings.get("skip", []) if settings else [])
    }
    for item in found.items.values():
        if settings is None or not settings["installs"]:
            item["risk"] = item["risk"] or "off"
        elif any(item["name"] == word or item["name"].startswith(word + "/") for word in skipped):
            item["risk"] = "skipped"
    for path in named:
        if paths.is_in_place(project, path):
            found.add(items.new_item("path", path, {}), {})
        elif info := lstat(path):
            found.add(items.new_item("path", path, {path: info}, risk="open"), {})
    return found


class Round:
    """Use it inside `worker.turn`."""

    def __init__(self, project: Project, life: Life, settings: KeepSettings | None) -> None:
        self._project, self._life, self._settings = project, life, settings
        self.is_needed = is_wiped_by_restart(project)
        self.disk = Disk(project)
        self.paths = [paths.resolve(path) for path in settings.get("paths", [])] if settings else []
        self.progress = keep_state.read(project, life["id"]) or keep_state.blank(life["id"])
        self._stored = account.load(project, life["number"])
        self.summary: LifeAccount = {"items": [], "back": [], "lost": [], "seconds": 0.0, "trouble": []}
        self.summary.update(self._stored or {})

    def bring_back(self) -> None:
        """Once in a life."""
        project, life, settings = self._project, self._life, self._settings
        if keep_state.read(project, life["id"]):
            return
        if self.is_needed:
            began = time.monotonic()
            index = self._index_to_restore() if settings else None
            known, has_survived = self._known(index), self.disk.has_survived(life["restart"])
            missing: list[KeptItem] = []
            present: list[KeptItem] = []
            for item in known:
                (present if has_survived or account.is_there(item) else missing).append(item)
            failures = self._restore(index) if settings else None
            if known or settings:  # Otherwise the look that follows writes all there is to tell.
                self._settle_account(missing, present, failures, time.monotonic() - began)
        self.progress["reviving"] = bool(settings and settings["servers"] and self.is_needed)
        keep_state.write(project, self.progress)  # The supervisor starts its units from here on.
        if self.progress["reviving"]:
            revive.bring_back(project, life)
        self.progress["reviving"] = False
        keep_state.write(project, self.progress)

    def look(self, watch: Callable[[str], None] | None = None, *, take_over: bool = False) -> bool:
        """Returns whether all had settled, so that no second look is due."""
        keep_state.take_due(self._project)
        if not self.is_needed:
            return True
        busy_since = debian.busy_since()
        trouble: list[str] = []
        if not any(self.disk.marks.values()):
            self.disk.write_mark()
        for path in self.paths if busy_since is None else ():
            _collect(trouble, paths.tend, self._project, self.disk, path)
        looked_at = time.time() - _CLOCK_GRAIN
        found = survey(self._project, self.disk, self._settings, watch)
        is_settled = busy_since is None
        if busy_since is not None:  # A long install must not hold up the changes that came before it.
            found.cut_off(looked_at := busy_since)
        try:
            is_settled &= self._save(found, looked_at, take_over=take_over)
        except (OSError, RelightError, store.DamagedBlob) as error:
            trouble.append(f"the latest changes are not kept: {explain(error)}")
            _mark_unsaved(found, self.summary["items"])
        earlier = self.summary["items"] if busy_since is not None else []
        seen = list(({items.key(item): item for item in earlier} | found.items).values())
        for risk, group in account.by_reason(seen).items():
            if risk in ("limit", "full"):
                trouble.append(f"not kept, because {account.REASONS[risk]}: {account.in_words(group)}")
        for news in set(trouble).difference(self.progress["save_trouble"]):
            events.record(self._project, events.event("keep", f"Keeping: {news}"))
        self.progress["save_trouble"] = trouble
        keep_state.write(self._project, self.progress)
        self.summary["items"] = seen[:_MOST_ITEMS]
        self._write_summary()
        if not is_settled:
            keep_state.mark_due(self._project)
        return is_settled

    def settle(self) -> list[str]:
        """For `keep`: look until all is saved. Returns the restore's trouble, which is over once told."""
        index = self._index() if self.is_needed else None
        if index and self.disk.mark["store"] != index["id"]:
            self.disk.mark["restored_from"] = 0.0  # The restore never finished, and work has gone on since.
            self._restore(index)
        told, self.progress["restore_trouble"] = self.progress["restore_trouble"], []
        for _ in range(_MOST_LOOKS):
            debian.await_turn()
            if self.look(take_over=True):
                break
        return told

    def _known(self, index: StoreIndex | None) -> list[KeptItem]:
        """The last account, and all that is kept: a kill or a `git clean` can leave the account behind."""
        project, settings = self._project, self._settings
        earlier = account.before(project, self._life["number"], is_keeping=bool(settings))
        moved = [path for path in self.paths if os.path.lexists(paths.copy_of(project, path))]
        known = [items.new_item("path", path, {}) for path in moved]
        known += index["contents"]["items"].values() if index and settings and settings["installs"] else ()
        known += earlier["items"] if earlier else ()
        return list({items.key(item): item for item in known}.values())

    def _index_to_restore(self) -> StoreIndex | None:
        try:
            return self._index()
        except (OSError, RelightError) as error:
            self.progress["restore_trouble"].append(explain(error))
            return None

    def _restore(self, index: StoreIndex | None) -> dict[str, Risk] | None:
        """Why items are not back, by key; None if nothing was to be restored."""
        project, disk, trouble, failures = self._project, self.disk, self.progress["restore_trouble"], None
        wiped = {number for number in disk.devices if not _is_up_to_date(disk.marks.get(number), index)}
        if not disk.mark["restored_from"]:
            disk.mark["restored_from"] = time.time() - _CLOCK_GRAIN
            disk.write_mark()
        if index and not _is_up_to_date(disk.mark, index) and self._settings and self._settings["installs"]:
            restore = Restore(project, disk, index, wiped)
            restore.run()
            failures = restore.lost
            if restore.other_image and failures:
                trouble.append(f"this is another image: {restore.other_image}")
            trouble += restore.trouble[:5]
            self._own(index, [key for key, risk in failures.items() if risk in ("failed", "root", "image")])
        for path in self.paths:
            if path not in disk.mark["linked"] and os.path.lexists(paths.copy_of(project, path)):
                _collect(trouble, paths.put_back, project, disk, path)
        return failures

    def _own(self, index: StoreIndex, owed: list[str]) -> None:
        """From here on this disk is the one that the store follows."""
        mark = self.disk.mark
        index["contents"]["owed"], index["generation"] = owed, index["generation"] + 1
        mark["store"], mark["generation"], mark["matched"] = index["id"], index["generation"], time.time()
        self.disk.write_mark()
        _collect([], store.commit, self._project, index)  # The save that follows names a full mount.

    def _save(self, found: items.AtRisk, looked_at: float, *, take_over: bool) -> bool:
        if self._settings is None:
            return True
        if found.walk.is_cut_short:
            raise RelightError(f"more than {MOST_FILES:,} files have changed outside the mount")
        index = self._index()
        if (
            index
            and self._settings["installs"]
            and not _is_up_to_date(self.disk.mark, index)
            and not take_over
        ):
            problem = "the store holds what another sandbox saved, or what was never restored here"
            raise RelightError(f"{problem}; `relight keep` replaces it")
        if index is None and not self._settings["installs"]:
            return True
        shelter.make(self._project)
        save = Save(self._project, self.disk, found, index, self._settings.get("limit", DEFAULT_LIMIT))
        save.run(looked_at)
        return not save.is_unsettled

    def _index(self) -> StoreIndex | None:
        try:
            return store.load_index(self._project)
        except Damaged as error:
            os.replace(error.file, f"{error.file}.damaged")
            raise RelightError(f"{error.file} and its spare are damaged, so the store starts anew") from None

    def _settle_account(
        self,
        missing: list[KeptItem],
        present: list[KeptItem],
        failures: dict[str, Risk] | None,
        seconds: float,
    ) -> None:
        self.summary["back"], self.summary["lost"], self.summary["seconds"] = [], [], round(seconds, 2)
        for item in missing:
            risk = item["risk"] or (failures or {}).get(items.key(item), "")
            if not risk and (failures is None or item["kind"] == "path") and not account.is_there(item):
                risk = "failed" if self._settings else "off"
            self.summary["lost" if risk else "back"].append(item | {"risk": risk})
        self.summary["items"] = self.summary["back"] + present  # The life may end before its first look.
        self._write_summary()
        back = account.in_words(self.summary["back"])
        said = [f"Restored in {seconds:.1f} s: {back}"] if back else []
        failed = account.by_reason(
            item for item in self.summary["lost"] if items.key(item) in (failures or ())
        )
        said += [
            f"Lost, because {account.REASONS[risk]}: {account.in_words(lost)}"
            for risk, lost in failed.items()
        ]
        if said or self.summary["trouble"]:
            events.record(self._project, events.event("keep", ". ".join(said + self.summary["trouble"])))

    def _write_summary(self) -> None:
        self.summary["trouble"] = self.progress["restore_trouble"] + self.progress["save_trouble"]
        if stored.encode(self.summary) != stored.encode(self._stored):
            path = keep_state.summary_file(self._project, self._life["number"])
            if os.path.isdir(os.path.dirname(path)):
                _collect([], stored.save, path, self.summary)  # On a full mount the local progress tells.
            self._stored = self.summary.copy()


def _is_up_to_date(mark: Mark | None, index: StoreIndex | None) -> bool:
    return bool(mark and index and mark["store"] == index["id"] and mark["generation"] >= index["generation"])


def _mark_unsaved(found: items.AtRisk, earlier: list[KeptItem]) -> None:
    safe = {(items.key(item), *item["witness"]) for item in earlier if not item["risk"]}
    for key, item in found.items.items():
        if not item["risk"] and item["kind"] != "path" and (key, *item["witness"]) not in safe:
            item["risk"] = "failed"


def _collect(trouble: list[str], step: Callable[[*Arguments], str | None], *arguments: *Arguments) -> None:
    """Run a step, and add what it has to say, or why it failed, to `trouble`."""
    try:
        said = step(*arguments)
    except (OSError, RelightError) as error:
        said = " ".join(explain(error).split())
    if said:
        trouble.append(said)
