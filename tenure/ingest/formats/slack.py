"""Slack's export: a folder for each channel with a file for each day, unpacked or as the archive."""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from tenure.errors import InvalidInput
from tenure.ingest.document import Document, Section
from tenure.ingest.formats.archives import open_zip, read_member
from tenure.ingest.formats.file import File, NotContent
from tenure.ingest.formats.slack_text import person, records, shown, string
from tenure.ingest.formats.stitching import Stitched

_DAY = re.compile(r"(?:^|/)\d{4}-\d\d-\d\d\.json$")
_PEOPLE = ("users.json", "org_users.json")
_CHANNELS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_LISTINGS = frozenset(
    {*_PEOPLE, *_CHANNELS, "integration_logs.json", "canvases.json", "lists.json", "file_conversations.json"}
    | {"huddle_transcripts.json", "content_flags.json"}
)
_LISTED = re.compile(rb'\s*\[\s*\]|.*?(?:"id"\s*:\s*"[UWBCGDF][A-Z0-9]+"|"change_type"\s*:)', re.DOTALL)
_SLACK_FIELD = re.compile(
    rb'"(?:team_id|real_name|is_general|is_archived|members|change_type|url_private)"\s*:|^\s*\[\s*\]'
)
_STAMPED = re.compile(rb'"ts"\s*:\s*"\d{9,10}\.\d+"')
_STAMP = re.compile(r"\d{1,10}(?:\.\d+)?")
_NOISE = re.compile(
    r"(?:channel|group)_(?:join|leave|archive|unarchive)|(?:un)?pinned_item|bot_(?:add|remove)|tombstone"
)
_HEAD = 100_000

Entry = dict[str, Any]


def companions(key: str, keys: Collection[str]) -> list[str]:
    """A day's listings. Both kinds must be there: a companion is not stored, and users.json is a common name."""
    if not _DAY.search(key) or "/" not in key:
        return []
    root = PurePosixPath(key).parent.parent
    people, channels = ([at for name in names if (at := str(root / name)) in keys] for names in (_PEOPLE, _CHANNELS))
    return [*people, *channels] if people and channels else []


def is_slack(file: File) -> bool:
    path, head = PurePosixPath(file.key), file.data[:_HEAD]
    if path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
                names = frozenset(archive.namelist())
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            # The list of members is at the end, so an export that was cut short shows only its first names.
            return any(name.encode() in head for name in (*_PEOPLE, *_CHANNELS))
        return any(companions(name, names) for name in names)
    if path.name in _LISTINGS:
        return bool(_LISTED.match(head) and _SLACK_FIELD.search(head))
    return bool(_DAY.search(file.key) and _STAMPED.search(head))


def read_slack(file: File) -> Document:
    path = PurePosixPath(file.key)
    if path.name in _LISTINGS:
        raise NotContent(f"{file.key} is one of the listings of a Slack export, and holds no messages.")
    text = Stitched()
    warnings: list[str] = []
    if path.suffix.lower() == ".zip":
        _read_archive(file, text, warnings)
    else:
        _Workspace(file.companions, warnings).write(path.parent.name, _entries(file.key, file.data), text)
    document = text.document()
    if not document.sections:
        raise InvalidInput(warnings[0]) if warnings else NotContent(f"{file.key} has no messages that anyone wrote.")
    return replace(document, warnings=tuple(warnings))


def _read_archive(file: File, text: Stitched, warnings: list[str]) -> None:
    with open_zip(file) as archive:
        names = frozenset(archive.namelist())
        exports: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in sorted(names):
            if listings := companions(name, names):
                exports[tuple(listings)][PurePosixPath(name).parent.name].append(name)
        for keys, channels in exports.items():
            workspace = _Workspace({key: read_member(file, archive, key) for key in keys}, warnings)
            for channel, days in channels.items():
                entries: list[Entry] = []
                for day in days:
                    try:
                        entries += _entries(day, read_member(file, archive, day))
                    except InvalidInput as error:
                        warnings.append(str(error))
                workspace.write(_unmangled(channel), entries, text)


def _unmangled(name: str) -> str:
    """Slack writes names in UTF-8 without the flag that says so."""
    try:
        return name.encode("cp437").decode()
    except UnicodeError:
        return name


def _entries(key: str, data: bytes) -> list[Entry]:
    try:
        entries = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{key} is corrupt: it is not JSON ({error}). Export it again.") from error
    if not isinstance(entries, list):
        raise InvalidInput(f"{key} is not a list, as the files of a Slack export are. Export it again.")
    return records(entries)


def _current(entries: list[Entry]) -> dict[str, Entry]:
    """Each message by its timestamp, as it stood after the edits and deletions that an export may list."""
    messages: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: float(entry["ts"])):
        kind = string(entry.get("subtype"))
        new, old = (next(iter(records([entry.get(name)])), {}) for name in ("message", "original"))
        stamps = (new.get("ts"), old.get("ts"), entry.get("original_ts"), entry.get("deleted_ts"))
        target = next((one for one in map(string, stamps) if _STAMP.fullmatch(one)), entry["ts"])
        if kind == "message_deleted":
            messages.pop(target, None)
        elif kind == "message_changed":
            messages[target] = {**old, **messages.get(target, {}), **(new or entry), "ts": target}
        elif not _NOISE.fullmatch(kind):
            messages[entry["ts"]] = entry
    return messages


class _Workspace:
    def __init__(self, listings: Mapping[str, bytes], warnings: list[str]) -> None:
        self._warnings = warnings
        self._names: dict[str, str] = {}
        self._channels: dict[str, Entry] = {}
        for key, data in listings.items():
            try:
                entries = _entries(key, data)
            except InvalidInput as error:
                warnings.append(f"{error} Until then, ids stand for its names.")
                continue
            self._names |= {string(entry.get("id")): person(entry) for entry in entries}
            if PurePosixPath(key).name in _CHANNELS:
                self._channels |= {string(entry.get("name") or entry.get("id")): entry for entry in entries}

    def write(self, folder: str, entries: list[Entry], text: Stitched) -> None:
        """A thread's replies follow its first message, so that each message's neighbours are its context."""
        stamped = [entry for entry in entries if _STAMP.fullmatch(string(entry.get("ts")))]
        if unstamped := len(entries) - len(stamped):
            self._warnings.append(f"Entries of {folder or 'the day'} without a timestamp were left out: {unstamped}.")
        for entry in stamped:
            if not self._names.get(user := string(entry.get("user"))) and user:
                self._names[user] = next(map(person, records([entry.get("user_profile")])), "")
        # The id outlives a change of the channel's name.
        channel = string(self._channels.get(folder, {}).get("id")) or folder
        headings = tuple(self._heading(folder))
        for message in sorted(_current(stamped).values(), key=lambda one: (float(_root(one)), float(one["ts"]))):
            at = datetime.fromtimestamp(float(message["ts"]), UTC)
            parent = f"slack:{channel}:{root}" if (root := _root(message)) != message["ts"] else None
            place = f"{'reply' if parent else 'message'} of {at:%Y-%m-%d %H:%M} UTC"
            name = f"slack:{channel}:{message['ts']}"
            text.add(
                shown(message, self._names), Section(0, 0, headings, place, self._speaker(message), at, name, parent)
            )

    def _heading(self, folder: str) -> Iterator[str]:
        channel = self._channels.get(folder, {})
        if isinstance(members := channel.get("members"), list) and (
            folder.startswith("mpdm-") or "name" not in channel
        ):
            yield f"Direct messages of {', '.join(self._names.get(one) or one for one in map(string, members))}"
        elif folder:
            yield f"#{folder}"

    def _speaker(self, message: Entry) -> str | None:
        user = string(message.get("user"))
        bot = next(map(person, records([message.get("bot_profile")])), "")
        names = (self._names.get(user), string(message.get("username")), bot, user, string(message.get("bot_id")))
        return next((" ".join(name.split())[:100] for name in names if name), None)


def _root(message: Entry) -> str:
    root = string(message.get("thread_ts"))
    return root if _STAMP.fullmatch(root) else string(message["ts"])
