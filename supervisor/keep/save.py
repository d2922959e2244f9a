"""Bringing the store up to date. Only what has changed is copied, into one new pack."""

from __future__ import annotations

import io
import json
import os
import stat
import tempfile
from collections import Counter
from typing import TYPE_CHECKING

from relight.state import files
from relight.state.project import Project
from relight.supervisor.keep import credentials, image, items, store, system
from relight.supervisor.keep.disk import Disk

if TYPE_CHECKING:
    from relight.supervisor.keep.shapes import Blob, Contents, Entry, Folder, KeptItem, Risk, StoreIndex

DEFAULT_LIMIT = 4 << 30
#: Of the mount's free space, for the notebook and the logs.
_LEFT_FREE = 32 << 20
_MOST_PACKS, _SMALL_PACK = 12, 16 << 20


class Save:
    """`Save(...).run()`. It sets the risk of each item that it does not keep."""

    def __init__(
        self, project: Project, disk: Disk, found: items.AtRisk, index: StoreIndex | None, limit: int
    ) -> None:
        self._project, self._disk, self._found, self._index, self._limit = project, disk, found, index, limit
        self._packs = store.whole_packs(project, index) if index else {}
        self._before = index["contents"]["entries"] if index else {}
        self._items: dict[str, KeptItem] = {}
        self._entries: dict[str, dict[str, Entry]] = {}
        self._withheld: set[str] = set()
        self._writer = store.PackWriter(project)
        #: A file changed while it was read, so another look is due.
        self.is_unsettled = False

    def run(self, looked_at: float) -> None:
        store.sweep(self._project, self._index)  # What a killed save left.
        try:
            owed = self._carry_owed()
            self._copy_all()
            self._repack()
            self._writer.finish()
        except BaseException:
            self._writer.abandon()
            raise
        self._commit(owed, looked_at)

    def _carry_owed(self) -> list[str]:
        owed = self._index["contents"]["owed"] if self._index else []
        for key in self._before.keys() - self._found.items.keys() if self._found.cutoff is not None else ():
            self._carry(key)  # It may only have been left out.
        return [key for key in owed if key not in self._found.items and self._carry(key)]

    def _carry(self, key: str) -> bool:
        """Keep the version that the store has, if it has one."""
        entries = self._before.get(key)
        if self._index is None or entries is None or not all(map(self._is_stored, entries.values())):
            return False
        self._items[key], self._entries[key] = self._index["contents"]["items"][key], entries
        return True

    def _copy_all(self) -> None:
        wanted = {
            key: item
            for key, item in self._found.items.items()
            if not item["risk"] and item["kind"] != "path"
        }
        reused = {key: self._reusable(key, item) for key, item in wanted.items()}
        for key, was in self._index["contents"]["items"].items() if self._index else ():
            # Which files a package's script wrote can be told only in the life that installed it.
            if key in wanted and was["kind"] == "file" and tuple(was["witness"]) == wanted[key]["witness"]:
                wanted[key]["minor"] = was["minor"]
        fresh = {key: self._fresh_bytes(key, item, reused[key]) for key, item in wanted.items()}
        # dpkg can configure no package without those that it depends on, so new ones come all or none.
        debs = [key for key, item in wanted.items() if item["kind"] == "apt" and not reused[key]]
        groups = [[key] for key in wanted.keys() - set(debs)] + [debs]
        free, used = self._free_bytes(), sum(map(_stored_bytes, self._entries.values()))
        for group in sorted(groups, key=lambda group: (sum(fresh[key] for key in group), group)):
            new, old = sum(fresh[key] for key in group), sum(_stored_bytes(reused[key]) for key in group)
            risk: Risk = "limit" if used + old + new > self._limit else ""
            risk = risk or ("full" if new and self._writer.size + new > free else "")
            for key in group:
                wanted[key]["risk"] = risk or self._copy(key, wanted[key], reused[key])
                if risk and used + _stored_bytes(self._before.get(key, {})) <= self._limit:
                    self._carry(key)
                used += _stored_bytes(self._entries.get(key, {}))

    def _reusable(self, key: str, item: KeptItem) -> dict[str, Entry]:
        before = {path: entry for path, entry in self._before.get(key, {}).items() if self._is_stored(entry)}
        if item["kind"] == "apt":
            return {name: entry for name, entry in before.items() if name == _deb_name(item)}
        matched = self._disk.mark["matched"]
        return {
            path: entry
            for path, info in self._found.members[key].items()
            if (entry := before.get(path)) and info.st_ctime < matched and tuple(entry[:5]) == _facts(info)
        }

    def _fresh_bytes(self, key: str, item: KeptItem, reused: dict[str, Entry]) -> int:
        if item["kind"] == "apt":
            return 0 if reused else item["bytes"]
        return sum(info.st_size for path, info in self._found.members[key].items() if path not in reused)

    def _copy(self, key: str, item: KeptItem, entries: dict[str, Entry]) -> Risk:
        if item["kind"] == "apt" and not entries and self._found.debs:
            with tempfile.TemporaryFile() as deb:
                try:
                    self._found.debs.changed[item["name"]].pack(deb)
                except PermissionError:
                    return "root"
                deb.seek(0)
                entries[_deb_name(item)] = (0, 0, 0, 0, 0, self._writer.add(deb))
        for path, info in self._found.members[key].items():
            try:
                if path not in entries and (entry := self._copy_file(path, info, item)):
                    entries[path] = entry
            except FileNotFoundError:
                self.is_unsettled = True
            except PermissionError:
                return "root"
        if entries:
            self._items[key], self._entries[key] = item, entries
            return ""
        if not item["risk"] and self._withheld.issuperset(self._found.members[key]):
            item["minor"] = True  # Each of its files is named by itself.
            return "credential"
        return item["risk"] or "open"

    def _copy_file(self, path: str, info: os.stat_result, item: KeptItem) -> Entry | None:
        if not stat.S_ISREG(info.st_mode):
            return *_facts(info), os.readlink(path) if stat.S_ISLNK(info.st_mode) else None
        short = self._found.walk.places.short(path)
        is_in_a_package = item["kind"] != "file" and path.count("/") > item["name"].count("/") + 1
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if credentials.goes_by_line(short):
                blob = self._writer.add(io.BytesIO(credentials.split_lines(file.read())[0]))
            elif item["kind"] in ("file", "tool") and not is_in_a_package and self._is_secret(short, file):
                self._withhold(path, info, item)
                return None
            else:
                blob = self._writer.add(file)
            if _facts(os.fstat(file.fileno())) == _facts(info):
                return *_facts(info), blob
        self.is_unsettled = True
        earlier = self._before.get(items.key(item), {}).get(path)
        return earlier if earlier and self._is_stored(earlier) else None

    def _is_secret(self, short: str, file: io.BufferedReader) -> bool:
        head = file.read(credentials.SEARCHED)
        file.seek(0)
        return credentials.holds_one(short, head)

    def _withhold(self, path: str, info: os.stat_result, item: KeptItem) -> None:
        self._withheld.add(path)
        if path == item["name"]:
            item["risk"] = "credential"
        else:
            self._found.add(items.new_item("file", path, {path: info}, risk="credential"), {})

    def _repack(self) -> None:
        """Move what is still needed out of packs that are mostly dead, and out of too many small ones."""
        live: Counter[str] = Counter()
        for entries in self._entries.values():
            for blob in filter(None, map(_blob_of, entries.values())):
                live[blob[0]] += blob[2]
        sizes = {name: size for name, size in self._packs.items() if live[name]}
        least_share = 1.0 if sum(sizes.values()) + self._writer.size > self._limit else 0.5
        small = _SMALL_PACK if len(sizes) >= _MOST_PACKS else 0
        worn = {name for name, size in sizes.items() if live[name] < size * least_share or size < small}
        if not worn or self._writer.size + sum(live[name] for name in worn) > self._free_bytes():
            return
        reader = store.PackReader(self._project)
        for key, entries in self._entries.items():
            self._entries[key] = entries = dict(entries)
            for path, entry in entries.items():
                if (old := _blob_of(entry)) and old[0] in worn:
                    entries[path] = *entry[:5], self._writer.add_raw(reader.raw(old))
        reader.close()

    def _commit(self, owed: list[str], looked_at: float) -> None:
        found, mark, earlier = self._found, self._disk.mark, self._index
        contents: Contents = {
            "items": self._items,
            "entries": self._entries,
            "folders": self._folders(),
            "owed": owed,
            "installed": sorted(found.debs.installed) if found.debs and found.debs.has_changed else None,
            "accounts": system.accounts(mark["born"] if found.debs else float("inf")),
            "image": image.describe(found.walk, found.debs),
        }
        if found.cutoff is not None:  # A package that dpkg is upgrading would look removed.
            known = earlier["contents"]["installed"] if earlier else None
            debs = [item["name"] for item in self._items.values() if item["kind"] == "apt"]
            contents["installed"] = known and sorted({*known, *debs})
        named = {
            blob[0] for entries in self._entries.values() for e in entries.values() if (blob := _blob_of(e))
        }
        sizes = self._packs | {self._writer.name: self._writer.size}
        if (
            earlier
            and earlier["born"] == mark["born"]
            and json.loads(json.dumps(contents)) == earlier["contents"]
        ):
            self._writer.abandon()
        else:
            index: StoreIndex = {
                "id": earlier["id"] if earlier else files.random_id(),
                "generation": earlier["generation"] + 1 if earlier else 1,
                "born": mark["born"],
                "packs": {name: sizes[name] for name in sorted(named)},
                "contents": contents,
            }
            # The mark first: a disk that is ahead of the store needs no restore, and one behind it does.
            mark["store"], mark["generation"] = index["id"], index["generation"]
            self._disk.write_mark()
            store.commit(self._project, index)
        mark["matched"] = looked_at
        self._disk.write_mark()

    def _folders(self) -> dict[str, Folder]:
        """Where an upgrade was not kept the names are left out, or a restore would remove the old one."""
        found = self._found
        unkept = {
            os.path.dirname(path)
            for key, item in found.items.items()
            if item["risk"] and item["kind"] in ("pip", "npm", "tool")
            for path in found.members[key]
        }
        if found.cutoff is not None:
            unkept |= {
                path for path, (info, _) in found.walk.folders.items() if info.st_ctime >= found.cutoff
            }
        for folder in list(unkept):
            while (folder := os.path.dirname(folder)) not in unkept:
                unkept.add(folder)
        return {
            path: (info.st_mode, info.st_uid, info.st_gid, None if path in unkept or path == "/" else names)
            for path, (info, names) in found.walk.folders.items()
        }

    def _is_stored(self, entry: Entry) -> bool:
        blob = _blob_of(entry)
        return blob is None or blob[0] in self._packs

    def _free_bytes(self) -> float:
        info = os.statvfs(self._project.root)
        left_free = min(_LEFT_FREE, info.f_blocks * info.f_frsize // 10)
        return info.f_bavail * info.f_frsize - left_free if info.f_blocks else float("inf")


def _facts(info: os.stat_result) -> tuple[int, int, int, int, int]:
    return info.st_mode, info.st_uid, info.st_gid, info.st_size, info.st_mtime_ns


def _blob_of(entry: Entry) -> Blob | None:
    return None if isinstance(entry[5], str) else entry[5]


def _stored_bytes(entries: dict[str, Entry]) -> int:
    return sum(blob[2] for blob in map(_blob_of, entries.values()) if blob)


def _deb_name(item: KeptItem) -> str:
    return f"{item['name']}_{item['version']}.deb".replace(":", "_")
