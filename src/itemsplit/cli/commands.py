"""The commands, and the exit status that each kind of error gets."""

import os
import sys

from cyclopts import App, CycloptsError

from itemsplit import __version__, caches
from itemsplit.cli import analyze, codebook, fit, replay, report, run, score, size, tree
from itemsplit.errors import InputError, WorkError

app = App(
    name="itemsplit",
    help="Longitudinal item response models with item splitting, and Rasch trees.",
    version=__version__,
    help_format="plaintext",
    help_formatter="plain",
    result_action="return_value",
)
app.command(run.run)
app.command(report.report)
app.command(size.size)
app.command(fit.fit)
app.command(analyze.analyze)
app.command(score.score)
app.command(tree.tree)
app.command(codebook.codebook)
app.command(run.template)
app.command(replay.replay)
app.command(report.clean)


def dispatch(arguments: list[str]) -> int:
    """The exit status: 0 for a result, 2 for bad input, 1 for anything else."""
    caches.redirect_if_unwritable()
    arguments = run.mark_snakemake_options(arguments)
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (InputError, CycloptsError) as error:
        print(f"itemsplit: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, WorkError) as error:
        print(f"itemsplit: {error}", file=sys.stderr)
        return 1
