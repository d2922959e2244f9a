"""Putting the store's content back: accounts, then installs and files, Debian packages, and last /etc."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from relight.state.errors import RelightError, explain
from relight.state.project import Project
from relight.supervisor.keep import debian, image, store, system
from relight.supervisor.keep.disk import Disk, device
from relight.supervisor.keep.unpack import Unpacker

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import KeptItem, Risk, StoreIndex


class Restore:
    """Safe to run again after a kill. A failure costs only the item that it hit."""

    def __init__(self, project: Project, disk: Disk, index: StoreIndex, wiped: set[int | None]) -> None:
        self._disk, self._index, self._contents = disk, index, index["contents"]
        self._unpacker = Unpacker(project, disk, index, wiped)
        self._debs = debian.Database(disk.mark["born"])
        self._has_system = device("/") in wiped
        self.other_image = image.difference(self._contents["image"], disk, self._debs)
        #: Why an item is not back, by its key.
        self.lost: dict[str, Risk] = {}
        self.trouble: list[str] = []

    def run(self) -> None:
        items = self._contents["items"]
        debs = {key: item for key, item in items.items() if item["kind"] == "apt"}
        in_etc = {key: item for key, item in items.items() if item["name"].startswith("/etc/")}
        if self._has_system and system.can_be_root():
            self._attempt([], lambda: system.add_accounts(self._contents["accounts"]))
        if self.other_image:
            self._on_another_image()
        else:
            self._lay(
                {key: items[key] for key in items if key not in debs and key not in in_etc}, under_etc=False
            )
            self._install_debs(debs)
            self._lay(in_etc, under_etc=True)
        self._unpacker.reader.close()

    def _lay(self, items: dict[str, KeptItem], *, under_etc: bool) -> None:
        for key, item in items.items():
            self._lay_item(key, item)
        # After a failure it might take the old version of a package whose new one is missing.
        if all(self._contents["items"][key]["kind"] == "file" for key in self.lost):
            self._attempt([], lambda: self._unpacker.remove_what_was_removed(under_etc=under_etc))

    def _lay_item(self, key: str, item: KeptItem) -> None:
        entries = self._contents["entries"][key]
        newer = {path for path, entry in entries.items() if self._unpacker.is_newer_here(path, entry)}
        if newer:
            self.lost[key] = "newer"
        if newer and item["kind"] != "file":
            return  # Two versions of a package must not be mixed.
        for path, entry in entries.items():
            if path not in newer:
                self._attempt([key], partial(self._unpacker.write, path, entry))

    def _install_debs(self, debs: dict[str, KeptItem]) -> None:
        now, names = self._debs, self._contents["installed"]
        wanted = {key: item for key, item in debs.items() if not self._has_deb(item)}
        unwanted = [
            name
            for name in (now.installed.keys() - now.changed.keys() - set(names) if names else ())
            if os.stat(now.installed[name].info_file("list")).st_mtime < self._index["born"]
        ]
        if not self._has_system or not (wanted or unwanted):
            return
        if not system.can_be_root():
            self.lost |= dict.fromkeys(wanted, "root")
            return
        with tempfile.TemporaryDirectory() as folder:
            paths = {key: os.path.join(folder, f"{number}.deb") for number, key in enumerate(wanted)}
            for key, path in paths.items():
                self._attempt([key], partial(self._unpack_deb, key, path))
            archives = {key: path for key, path in paths.items() if key not in self.lost}
            self._attempt([], lambda: system.change_debs(unwanted, archives, lambda: self._in_place(wanted)))
        for key in wanted.keys() - self._in_place(wanted):
            self.lost.setdefault(key, "failed")

    def _in_place(self, debs: dict[str, KeptItem]) -> set[str]:
        self._debs = debian.Database(self._disk.mark["born"])
        return {key for key, item in debs.items() if self._has_deb(item)}

    def _unpack_deb(self, key: str, path: str) -> None:
        [(*_, blob)] = self._contents["entries"][key].values()
        with open(path, "wb") as file:
            if blob and not isinstance(blob, str):
                self._unpacker.reader.unpack(blob, file)

    def _has_deb(self, item: KeptItem) -> bool:
        """In this version, or in one that this life has installed itself."""
        found = self._debs.installed.get(item["name"])
        return found is not None and (found.version == item["version"] or found.name in self._debs.changed)

    def _on_another_image(self) -> None:
        """Nothing is replaced or removed. What may not fit comes by name, the rest only into a free place."""
        is_same_runtime = not image.runtime_difference(self._contents["image"], self._disk)
        by_name: dict[tuple[str, str], dict[str, KeptItem]] = {}
        rest = {}
        for key, item in self._contents["items"].items():
            if item["kind"] not in ("apt", "pip", "npm"):
                rest[key] = item
            elif _is_in_image(item, self._debs):
                self.lost[key] = "newer"
            elif item["kind"] != "apt" and is_same_runtime:
                rest[key] = item
            elif item["kind"] != "apt" or not item["minor"]:
                by_name.setdefault((item["kind"], item["place"]), {})[key] = item
        for (kind, place), group in sorted(by_name.items()):
            if not self._attempt([], partial(system.install_by_name, kind, place, list(group.values()))):
                self.lost |= dict.fromkeys(group, "image")
        for key, item in rest.items():
            if self._fits(key, item):
                self._lay_item(key, item)
            else:
                self.lost[key] = "image"

    def _fits(self, key: str, item: KeptItem) -> bool:
        entries, earlier = self._contents["entries"][key], self._contents["image"]
        if any(os.path.lexists(path) for path, entry in entries.items() if entry[5] is not None):
            return False
        if item["kind"] == "file":
            return not item["minor"]
        # A virtualenv is bound to its Python, which must still be the same one.
        links = [
            target for *_, target in entries.values() if isinstance(target, str) and item["kind"] == "venv"
        ]
        pythons = [os.path.realpath(target) for target in links if target.startswith("/")]
        known = [path for path in pythons if path in earlier["programs"]]
        is_same = all(
            os.path.exists(path) and os.stat(path).st_size == earlier["programs"][path][0] for path in known
        )
        return earlier["system"] == image.system() and is_same and all(map(os.path.exists, pythons))

    def _attempt(self, keys: list[str], step: Callable[[], object]) -> bool:
        try:
            step()
        except (store.DamagedBlob, OSError, RelightError) as error:
            is_damage, is_denied = isinstance(error, store.DamagedBlob), isinstance(error, PermissionError)
            is_news = any(key not in self.lost for key in keys) or not keys
            self.lost |= dict.fromkeys(keys, "damaged" if is_damage else "root" if is_denied else "failed")
            if is_news and not is_denied and explain(error) not in self.trouble:
                self.trouble.append(explain(error))
            return False
        return True


def _is_in_image(item: KeptItem, debs: debian.Database) -> bool:
    if item["kind"] == "apt":
        return item["name"] in debs.installed
    names = os.listdir(item["place"]) if os.path.isdir(item["place"]) else []
    if item["kind"] == "npm":
        return os.path.exists(os.path.join(item["place"], item["name"]))
    records = (name.partition("-")[0] for name in names if name.endswith(".dist-info"))
    return item["name"] in {name.replace("_", "-").lower() for name in records}
