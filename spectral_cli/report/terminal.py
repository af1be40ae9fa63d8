"""Text for a terminal or a log, in which users' names and cells stay plain text."""

import os
import sys
from typing import IO


def plain(text: object) -> str:
    """Control characters spelt out, so that a cell cannot move the cursor or set a colour."""
    if str(text).isprintable():
        return str(text)
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in str(text))


def draws_blocks(stream: IO[str]) -> bool:
    # Python answers UTF-8 even in the C locale, where the terminal may know only ASCII.
    locale = next((os.environ[n] for n in ("LC_ALL", "LC_CTYPE", "LANG") if os.environ.get(n)), "")
    return "utf" in getattr(stream, "encoding", "").lower() and locale not in ("C", "POSIX")


def say(prefix: str, message: str) -> None:
    """A warning or an error on stderr."""
    if sys.stderr:
        lines = "\n".join(map(plain, message.split("\n")))
        print("\r\x1b[K" * is_live(), prefix, ": ", lines, sep="", file=sys.stderr, flush=True)


def is_live() -> bool:
    """Whether stderr is a terminal on which a line can be redrawn."""
    return bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
