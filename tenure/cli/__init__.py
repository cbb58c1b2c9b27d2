"""The `tenure` command."""

import io
import sys

from tenure.cli.output import complain
from tenure.errors import TenureError


def main() -> None:
    """Run the command that `sys.argv` names."""
    from tenure.cli.app import build

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        build()(prog_name="tenure", windows_expand_args=False)
    except TenureError as error:
        complain(str(error))
        sys.exit(1)
