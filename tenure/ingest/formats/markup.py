"""Short values (titles, names, labels) without their inline Markdown or reStructuredText."""

import re
import unicodedata

_REWRITES = (
    (re.compile(r"<!--(?:(?!<!--).){0,500}?-->|\{#[\w-]+\}|</?(?:b|i|em|strong|span|a|code)(?: [^<>]*)?>"), ""),
    (re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]"), r"\1"),
    (re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])"), r"\1"),
    (re.compile(r"`([^`<]*)<[^`<>]*>`__?"), r"\1"),
    (re.compile(r":(pep|rfc):`(\d+)`"), lambda role: f"{role[1].upper()} {role[2]}"),
    (re.compile(r"(?::[a-z]{1,20}){1,2}:(?=`)|`"), ""),
    (re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])([^*]+)(?<=\S)\1(?![\w*])"), r"\2"),
    # `__init__` is a name, so underscores are emphasis only around a capital or a phrase.
    (re.compile(r"(?<!\w)(_{1,2})([A-Z][^_]*|[^_\s]+ [^_]*)\1(?!\w)"), r"\2"),
)
_ADDRESS = re.compile(r"<[^<>]*>|\([^()]*\)")
_BETWEEN_NAMES = re.compile(r"[;\n]|,(?! ?(?:Jr|Sr|Inc|Ltd)\b)| (?:and|&) |(?<=\w) (?=@)")
_NOBODY = frozenset({"", "n/a", "na", "none", "tbd", "todo", "unknown"})


def plain(value: str) -> str:
    value = " ".join(value.split())
    for pattern, replacement in _REWRITES:
        value = pattern.sub(replacement, value)
    return " ".join(value.split())


def words(value: str) -> str:
    """Lower-case words with single spaces, by which names are compared."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", plain(value)).casefold()))


def people(value: str) -> tuple[str, ...]:
    """The names in a list of people. An address is kept only where it stands alone."""
    names = []
    for line in re.split(r"\n|<br ?/?>", value):
        line = plain(line)
        for entry in _BETWEEN_NAMES.split(_ADDRESS.sub("", line).strip() or line):
            named = " ".join(word for word in entry.split() if "@" not in word).strip(" -–*")
            names.append((named or entry).strip(" -–*<>()[]\"'"))
    return tuple(dict.fromkeys(name for name in names if name.casefold() not in _NOBODY))
