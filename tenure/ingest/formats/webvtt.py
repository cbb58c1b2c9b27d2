"""WebVTT and SubRip transcripts, with cues joined into each speaker's turns.

webvtt-py is not used: it drops a cue that it does not understand without a word, and knows one voice to a cue.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tenure.errors import InvalidInput
from tenure.ingest.document import Document, Section
from tenure.ingest.formats.blocks import clean

_TIMING = re.compile(r"\s*(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,]\d+)?\s*-->")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_TAG = re.compile(r"</?(?:[cibuv]|lang|ruby|rt|font)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\an\d\}")
# Zoom and Meet write the speaker before the words.
_NAMED = re.compile(r"(?:>> ?)?([^\W\d_][^:：!?\n]{0,50})[:：] +(.+)", re.DOTALL)
# A long turn is cut at the end of a sentence, so that a citation's time is near the words that it cites.
_TURN_SECONDS = 60


@dataclass(frozen=True)
class _Cue:
    second: int
    speaker: str | None
    text: str


def read_transcript(key: str, text: str) -> Document:
    cues, unread = _cues(text)
    if not cues and (unread or not text.lstrip().startswith("WEBVTT")) and text.strip():
        raise InvalidInput(f"{key} is not a transcript: it has no cue with a time, such as 00:01.000 --> 00:04.000.")
    parts, sections, at = [], [], 0
    for turn in _turns(_with_named_speakers(cues)):
        minutes, seconds = divmod(turn.second, 60)
        place = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        label = f"{turn.speaker}: " if turn.speaker else ""
        parts.append(label + turn.text)
        sections.append(Section(at + len(label), at + len(parts[-1]), (), place, turn.speaker))
        at += len(parts[-1]) + 2
    title = re.match(r"\s*WEBVTT[ \t]+[-–—]?(.*\w.*)", text)
    lines = ", ".join(map(str, unread[:10])) + (" and more" if unread[10:] else "")
    return Document(
        "\n\n".join(parts),
        title=title[1].strip() if title else None,
        sections=tuple(sections),
        warnings=(f"Text without a time that can be read was left out, at line {lines}.",) if unread else (),
    )


def _cues(text: str) -> tuple[list[_Cue], list[int]]:
    """The cues, and the number of each line at which something else begins that is no comment or style."""
    lines = [line.strip() for line in text.split("\n")]
    timed = [_TIMING.match(line) for line in lines] + [None]
    payloads: list[tuple[int, list[str]]] = []
    unread: list[int] = []
    speaking = False
    for index, line in enumerate(lines):
        opens = not index or not lines[index - 1]
        if timing := timed[index]:
            hours, minutes, seconds = (int(part or 0) for part in timing.groups())
            payloads.append((hours * 3600 + minutes * 60 + seconds, []))
            speaking = True
        elif not line or (timed[index + 1] and (opens or line.isdigit())):
            continue
        elif opens and (_NO_CUE.match(line) or line.startswith("WEBVTT")):
            speaking = False
        elif "-->" in line or (opens and not speaking):
            unread.append(index + 1)
            speaking = False
        elif speaking:
            payloads[-1][1].append(line)
    return list(_spoken(payloads)), unread


def _spoken(payloads: list[tuple[int, list[str]]]) -> Iterator[_Cue]:
    rolling = any("<c>" in line for _, lines in payloads for line in lines)
    last = ""
    for second, lines in payloads:
        # Automatic captions scroll: each cue shows the last line of the one before it again.
        fresh = lines[1:] if rolling and lines and _plain(lines[0]) == last else lines
        last = _plain(lines[-1]) if lines else last
        parts = ["", *_VOICE.split(" ".join(fresh))]
        for speaker, said in zip(parts[::2], parts[1::2], strict=True):
            if words := _plain(said):
                yield _Cue(second, _plain(speaker) or None, words)


def _plain(text: str) -> str:
    return " ".join(clean(html.unescape(_TAG.sub("", text))).split())


def _with_named_speakers(cues: list[_Cue]) -> list[_Cue]:
    """Only where it is the file's habit: a lone "Remember: ..." names nobody."""
    found = [_NAMED.fullmatch(cue.text) for cue in cues]
    names = [named if named and len(named[1].split()) <= 5 else None for named in found]
    if any(cue.speaker for cue in cues) or sum(map(bool, names)) < max(2, len(cues) / 4):
        return cues
    return [
        _Cue(cue.second, named[1].strip(), named[2]) if named else cue for cue, named in zip(cues, names, strict=True)
    ]


def _turns(cues: list[_Cue]) -> list[_Cue]:
    turns: list[list[_Cue]] = []
    for cue in cues:
        if turns and turns[-1][0].speaker == cue.speaker:
            allowed = _TURN_SECONDS * (1 if turns[-1][-1].text[-1] in ".!?…。！？" else 2)
            if cue.second - turns[-1][0].second < allowed:
                turns[-1].append(cue)
                continue
        turns.append([cue])
    return [replace(turn[0], text=" ".join(cue.text for cue in turn)) for turn in turns]
