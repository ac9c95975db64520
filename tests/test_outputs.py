"""`analyze` and `tree` replace or remove only what they wrote, and write all of their files or none."""

import json
import os
import shutil
from pathlib import Path

import pytest
from study.runs import RELEASED, snapshot

import itemsplit
from itemsplit.cli import main

ANALYZE, TREE = ["analyze", "../answers.csv"], ["tree", "../quiz.csv", "--covariates", "age"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, beside the data."""
    frame = itemsplit.simulate(persons=200, items=5, seed=1).to_frame()
    frame.to_csv(tmp_path / "answers.csv", index=False)
    frame.filter(like="_t1").assign(age=range(200)).to_csv(tmp_path / "quiz.csv", index=False)
    dependent = itemsplit.simulate(persons=200, items=5, n_dependent=1, shift=2)
    dependent.to_frame().to_csv(tmp_path / "dependent.csv", index=False)
    (tmp_path / "paper").mkdir()
    monkeypatch.chdir(tmp_path / "paper")
    return tmp_path / "paper"


def write(path, text="mine"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        *(
            (ANALYZE, name)
            for name in ("figures/figure2.pdf", "figures/curves1.pdf", "tables/table3.tex", "tables")
        ),
        (TREE, "report.html"),
    ],
)
def test_a_users_file_is_refused_before_the_data_are_read(here, capsys, words, name):
    write(here / name)
    (here / words[1]).unlink()
    assert main([*words, "--out", "."]) == 2
    assert name in capsys.readouterr().err
    assert snapshot(here) == {name: b"mine"}


def test_an_input_is_never_overwritten_not_even_one_that_we_wrote(here, capsys):
    assert main([*TREE, "--out", "."]) == 0
    before = snapshot(here)
    assert main([*TREE, "--labels", "items.csv", "--out", "."]) == 2
    assert "would overwrite the input items.csv" in capsys.readouterr().err
    assert snapshot(here) == before


def test_a_tree_does_not_take_the_page_of_an_analysis(here, capsys):
    shutil.copytree(RELEASED / "analysis", here, dirs_exist_ok=True)
    assert main([*TREE, "--out", "."]) == 2
    assert "holds another result of itemsplit" in capsys.readouterr().err


def test_our_own_files_are_replaced_or_removed_unless_they_were_edited(here):
    write(here / "figures/photo.png")
    assert main(["analyze", "../dependent.csv", "--test", "shift", "--out", "."]) == 0
    assert (here / "figures/curves1.pdf").exists()
    assert main([*ANALYZE, "--out", "."]) == 0
    assert {path.stem for path in here.glob("figures/*")} == {
        "photo",
        "means",
        "targeting",
        "figure2",
        "figure3",
    }

    table = here / "tables/table5.tex"
    write(table, table.read_text().replace("\\toprule\n", ""))
    before = snapshot(here)
    with pytest.raises(itemsplit.InputError, match=r"table5\.tex has been edited"):
        itemsplit.write_analysis(itemsplit.analyze(itemsplit.read("../answers.csv")), ".")
    assert snapshot(here) == before


def test_a_command_that_fails_while_writing_changes_nothing(here, monkeypatch):
    assert main([*ANALYZE, "--out", "."]) == 0
    before, write_bytes = snapshot(here), Path.write_bytes

    def fill_the_disk(path, content):
        if "report.html" in path.name:
            raise OSError("No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert main(["analyze", "../dependent.csv", "--test", "shift", "--out", "."]) == 1
    assert snapshot(here) == before


@pytest.mark.parametrize(
    ("words", "kind", "table"), [(ANALYZE, "analysis", "tables/table5"), (TREE, "tree", "difficulties")]
)
def test_the_first_releases_outputs_are_known_for_ours(here, words, kind, table):
    shutil.copytree(RELEASED / kind, here, dirs_exist_ok=True, copy_function=shutil.copy)
    table, written = here / f"{table}.tex", (here / "report.html").stat().st_mtime
    os.utime(table, (written + 3600, written + 3600))  # as if edited since
    assert main([*words, "--out", "."]) == 2
    os.utime(table, (written, written))
    assert main([*words, "--out", "."]) == 0
    assert (here / f"{kind}.json").read_bytes() != (RELEASED / kind / f"{kind}.json").read_bytes()


def test_a_record_from_elsewhere_cannot_reach_out_of_its_folder(here):
    write(outside := here.parent / "thesis.tex", "")
    entry = {"step": "tree", "checksums": ["00000000"]}
    write(here / ".itemsplit.json", json.dumps({"format": 1, "files": {"../thesis.tex": entry}}))
    assert main([*TREE, "--out", "."]) == 0
    assert outside.exists()
