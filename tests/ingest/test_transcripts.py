import pytest
from webvtt import Caption, WebVTT

from tenure.errors import InvalidInput
from tenure.ingest.formats import read_file


def written(*cues):
    captions = [Caption(f"{time}.000", f"{time}.900", text, identifier=f"cue-{time}") for time, text in cues]
    return WebVTT(captions=captions).content.encode()


def turns(data, key="a.vtt"):
    document = read_file(key, data)
    return [(s.place, s.speaker, document.text[s.start : s.end]) for s in document.sections]


def test_cues_join_into_turns():
    data = written(
        ("00:00:01", "<v.loud Ana Ruiz>We ship\n<i>on Friday</i>,</v>"),
        ("00:00:03", "<v Ana Ruiz>if R&amp;D agrees.</v> <v Bo>They do.</v>"),
        ("01:02:03", "Applause"),
    )
    assert turns(data) == [
        ("00:00:01", "Ana Ruiz", "We ship on Friday, if R&D agrees."),
        ("00:00:03", "Bo", "They do."),
        ("01:02:03", None, "Applause"),
    ]


def test_speakers_named_before_their_words():
    data = written(("00:00:01", "Ana Ruiz: Ready?"), ("00:00:02", "Bo: Yes."), ("00:00:03", "Bo: Note: at ten."))
    assert turns(data) == [("00:00:01", "Ana Ruiz", "Ready?"), ("00:00:02", "Bo", "Yes. Note: at ten.")]
    assert turns(written(("00:00:01", "Remember: lock up."))) == [("00:00:01", None, "Remember: lock up.")]


def test_a_long_turn_is_cut_after_a_sentence():
    data = written(("00:00:00", "First we"), ("00:01:05", "plan."), ("00:01:10", "Then we build."))
    assert turns(data) == [("00:00:00", None, "First we plan."), ("00:01:10", None, "Then we build.")]


def test_scrolling_captions_are_not_repeated():
    data = written(("00:00:01", "we<00:00:01.500><c> plan</c>"), ("00:00:02", "we plan\nthen<c> build</c>"))
    assert turns(data) == [("00:00:01", None, "we plan then build")]


def test_subrip():
    data = b"1\r\n00:00:01,000 --> 00:00:02,000\r\nOne\r\n\r\n2\r\n00:00:02,000 --> 00:00:03,000\r\ntwo.\r\n"
    assert turns(data, "a.srt") == [("00:00:01", None, "One two.")]


def test_a_bad_cue_is_reported_and_a_comment_is_not():
    data = b"WEBVTT - Standup\n\nNOTE unchecked\n\n00:01.000 --> 00:02.000\nKept.\n\n0x:03 --> 00:04\nLost.\n"
    document = read_file("a.vtt", data)
    assert (document.title, document.text) == ("Standup", "Kept.")
    assert document.warnings == ("Text without a time that can be read was left out, at line 8.",)


def test_a_file_without_cues_fails():
    with pytest.raises(InvalidInput, match="not a transcript"):
        read_file("a.vtt", b"Only words.")
