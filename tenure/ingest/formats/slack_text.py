"""What a Slack message shows, with names in place of ids."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tenure.ingest.formats.blocks import clean

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_INLINE = frozenset({"rich_text_section", "rich_text_quote", "rich_text_preformatted"})
_SHOWN = ("author_name", "pretext", "title", "text", "value", "fields", "elements", "rows", "blocks")
_CONTROLS = frozenset({"actions", "button", "image", "divider"})


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def records(value: object) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def person(user: Mapping[str, Any]) -> str:
    """The name in an entry of users.json, or in the profile that a message carries."""
    profile = next(iter(records([user.get("profile")])), {})
    names = (fields.get(name) for name in ("real_name", "display_name", "name") for fields in (profile, user))
    return next((" ".join(clean(name).split()) for name in map(string, names) if name.strip()), "")


def shown(message: Mapping[str, Any], names: Mapping[str, str]) -> str:
    text, blocks = string(message.get("text")), records(message.get("blocks"))
    # A person's rich text repeats `text`. An app's blocks replace it, and it is only the notification.
    pieces = [text, *(_markup(block) for block in blocks if not text or block.get("type") != "rich_text")]
    for attachment in records(message.get("attachments")):
        pieces.append(_markup(attachment) or string(attachment.get("fallback")))
    pieces += map(_file, records(message.get("files")) or records([message.get("file")]))
    lines = list(dict.fromkeys(filter(None, (_plain(piece, names) for piece in pieces))))
    if text and len(lines) > 1 and any(lines[0] in line for line in lines[1:]) and not message.get("client_msg_id"):
        del lines[0]
    return "\n".join(lines)


def _file(file: Mapping[str, Any]) -> str:
    name, title = string(file.get("name")), string(file.get("title"))
    label = f"{title} ({name})" if name and title and not name.startswith(title) else name or title
    return f"Shared file: {label}\n{string(file.get('plain_text') or file.get('preview'))}" if label else ""


def _markup(node: object) -> str:
    """Any block, attachment or element, as Slack's markup."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(_markup, node)))
    if not isinstance(node, dict):
        return string(node)
    match kind := string(node.get("type")):
        case "user" | "channel":
            return f"<{'@' if kind == 'user' else '#'}{node.get(f'{kind}_id')}>"
        case "link":
            return f"<{node.get('url')}|{string(node.get('text'))}>"
        case "emoji":
            return f":{node.get('name')}:"
        case "broadcast":
            return f"<!{node.get('range')}>"
        case "text" | "raw_text":
            return string(node.get("text")).replace("&", "&amp;").replace("<", "&lt;")
        case _ if kind in _INLINE:
            return "".join(map(_markup, records(node.get("elements"))))
    return "" if kind in _CONTROLS else (": " if "value" in node else "\n").join(_shown(node))


def _shown(node: Mapping[str, Any]) -> Iterator[str]:
    return filter(None, (_markup(node.get(name)) for name in _SHOWN))


def _plain(markup: str, names: Mapping[str, str]) -> str:
    def spelled(found: re.Match[str]) -> str:
        target, label = found[1], found[2] or ""
        if target.startswith(("@", "#")):
            return target[0] + (names.get(target[1:]) or label or target[1:]).lstrip("@#")
        if target.startswith("!"):
            return label or f"@{target[1:].split('^')[0]}"
        if not re.match(r"[a-z][a-z0-9+.-]*:", target):
            return found[0]
        address = target.removeprefix("mailto:").removeprefix("tel:")
        return address if label in ("", address, address.partition("://")[2]) else f"{label} ({address})"

    # Slack escapes these three alone, so "&copy" in an address must stay.
    return clean(_MARKUP.sub(spelled, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).strip()
