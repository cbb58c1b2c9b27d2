import json
import signal
import subprocess
import sys

import pytest

from tenure import Forbidden, IngestReport, InvalidInput, Problem, Unavailable
from tenure.cli import watching
from tenure.cli.summary import summarise
from tests.conftest import wait_for


def test_the_summary_has_a_line_for_each_reason(capsys):
    images = [Problem(f"{number}.png", ".png is not a supported kind of file.") for number in range(3000)]
    empty = [Problem(key, f"{key} is empty.") for key in ("a.md", "b.md")]
    report = IngestReport(1, 0, 0, 0, [Problem("x.pdf", "Corrupt.")], empty + images, "c", [Problem("t.csv", "Row 3.")])
    summarise(report, False)
    printed = capsys.readouterr()
    assert printed.err.splitlines() == [
        "Skipped 0.png, 1.png, 2.png and 2,997 more: .png is not a supported kind of file.",
        "Skipped a.md, b.md: It is empty.",
        "Warning on t.csv: Row 3.",
        "Failed x.pdf: Corrupt.",
    ]
    assert printed.out == "c: 1 added, 0 updated, 0 unchanged, 0 retired, 3002 skipped, 1 failed, 1 warning\n"
    summarise(report, False, known=report)
    assert capsys.readouterr().err == ""


def watched(states, errors=()):
    """The last state seen before each ingest, of a folder that goes through `states` and is then interrupted."""
    states, errors, seen, ingested = list(states), list(errors), [], []

    def look():
        if not states:
            raise KeyboardInterrupt
        seen.append(states.pop(0))
        return seen[-1]

    def ingest():
        ingested.append(seen[-1])
        if errors and (error := errors.pop(0)):
            raise error

    with pytest.raises(KeyboardInterrupt):
        watching.watch(look, ingest, sleep=lambda _: None)
    return "".join(ingested)


def test_a_watch_waits_for_a_burst_to_end_but_not_for_ever():
    assert watched("aaabcddddeee") == "ade"
    assert watched("a" + "b" + "cd" * (watching.PATIENCE // 2)) == "ad"


def test_a_watch_outlasts_an_absent_server_and_an_emptied_folder_but_not_a_refusal(capsys):
    assert watched("abbbcc", [None, Unavailable("Down."), Unavailable("Down."), None]) == "abbbc"
    assert capsys.readouterr().err.count("Down.") == 1
    assert watched("abbbcc", [None, InvalidInput("Empty.")]) == "abc"
    with pytest.raises(Forbidden):
        watched("abb", [None, Forbidden("No.")])


def test_a_watch_follows_a_folder_until_ctrl_c(server, mem, space, tmp_path):
    def keys():
        return {source.key for source in mem.sources(spaces=space)}

    (tmp_path / "a.md").write_text("Deploys freeze on Fridays.")
    words = ["ingest", tmp_path, "--space", space, "--watch", "--prune", "--json", "--ignore", "*.txt"]
    # A shell leaves SIGINT ignored in what it starts in the background.
    code = "import signal, tenure.cli; signal.signal(signal.SIGINT, signal.default_int_handler); tenure.cli.main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, *words], env=server.env, **pipes) as process:
        try:
            assert json.loads(process.stdout.readline())["added"] == 1
            for name in ("b.md", "c.txt"):
                (tmp_path / name).write_text("Refunds take five days.")
            (tmp_path / "a.md").unlink()
            wait_for(lambda: keys() == {"b.md"})
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (0, "Watching for changes. Ctrl-C ends it.\n")
        finally:
            process.kill()
