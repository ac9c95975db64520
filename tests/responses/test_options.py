import inspect
from dataclasses import fields

from cyclopts import App

from itemsplit.cli.options import ReadOptions, SingleWaveOptions
from itemsplit.reading.reader import read, read_single_wave


def parse(line):
    app = App(result_action="return_value")

    @app.default
    def command(*, options: ReadOptions | None = None):
        return (options or ReadOptions()).keywords()

    return app(line, exit_on_error=False)


def test_options_become_keywords():
    assert parse([]) == {}
    assert parse(
        "--missing -99,9 --missing -1 --id a,b --codes -1,0,1 --columns a,b --columns -,d --wave t"
    ) == {
        "missing": ["-99", "9", "-1"],
        "id": ["a", "b"],
        "codes": [["-1", "0", "1"]],
        "columns": [["a", "b"], ["-", "d"]],
        "wave": "t",
    }


def test_every_keyword_has_an_option():
    for options, function in ((ReadOptions, read), (SingleWaveOptions, read_single_wave)):
        keywords = set(inspect.signature(function).parameters) - {"source", "covariates"}
        assert {field.name for field in fields(options)} == keywords
