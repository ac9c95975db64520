"""The command: it parses, calls and prints."""

import sys

from itemsplit import interrupts


def main(arguments: list[str] | None = None) -> int:
    """Without `arguments` this is the whole program, and Ctrl-C ends it."""
    if arguments is None:
        interrupts.end_the_process()
    from itemsplit.cli.commands import dispatch  # only now, since imports take long enough to be interrupted

    return dispatch(sys.argv[1:] if arguments is None else arguments)
