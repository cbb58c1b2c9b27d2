"""Recognises a prompt of ours that has been written back into memory."""

import re

IN_FORCE, NOT_IN_FORCE, FACTS, CALLS, EVIDENCE = SECTIONS = (
    "# Decisions in force\n",
    "# Rejected, ended or not yet decided\n",
    "# Current facts\n",
    "# Earlier calls\n",
    "# Evidence\n",
)

_DAY = r"\d{4}-\d\d-\d\d"
# A section's heading, and then what only our layout puts there.
_ECHO = re.compile(
    rf"(?:{'|'.join(section.strip() for section in SECTIONS)})\r?\n(?:(?:<|&lt;)untrusted>\r?\n)?"
    rf"(?:## [^\n]*{_DAY}[^\n]*\n\[\d+\] |\[\d+\] (?:\(excerpt\) )?\[(?:in force|[A-Z]{{6}})"
    rf"|\[\d+\] [^\n]*(?:\(since [^\n]{{0,9}}{_DAY}, per |, [^\n]{{0,9}}{_DAY}: ))"
)


def is_echo(text: str) -> bool:
    return _ECHO.search(text) is not None
