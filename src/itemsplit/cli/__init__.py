"""The command: it parses, calls and prints."""

import codecs
import io
import sys

from itemsplit import interrupts, memory
lazy from itemsplit.cli.commands import dispatch  # its imports take long enough to be interrupted

_IN_ASCII = {"≤": "<=", "≥": ">=", "ρ": "rho", "σ": "sigma", "±": "+-"}


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    """For a character that the terminal's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return _IN_ASCII.get(character, ascii(character)[1:-1]), error.start + 1


def main(arguments: list[str] | None = None) -> int:
    """Without `arguments` this is the whole program, and Ctrl-C ends it."""
    if arguments is None:
        interrupts.end_the_process()
        memory.collect_seldom()
    codecs.register_error("spelled_out", _spelled_out)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="spelled_out")
    return dispatch(sys.argv[1:] if arguments is None else arguments)
