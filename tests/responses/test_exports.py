"""Files as survey programs and people save them, against clean twins of the same answers."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemsplit
from itemsplit import InputError, read
from itemsplit.cli import main
from itemsplit.reading.reader import read_single_wave

DATA = Path(__file__).parent / "data"
REDCAP = "--id record_id --wave redcap_event_name"
AGREE = "'Strongly disagree,Disagree,Neutral,Agree,Strongly agree'"

# The file and its options, its twin, and what is said of it.
READ = [
    ("labels_flip_yesno.sav", "binary", "Scored by their labels"),
    ("labels_flip_all.sav", "five", "Strongly disagree -> 0"),
    ("labels_out_of_order.sav", "five", "5 (Neutral) -> 2"),
    (f"labels_out_of_order.sav --codes {AGREE}", "five", ""),
    ("labels_out_of_order.sav --codes 1,2,5,3,4", "five", ""),
    ("labels_prefer.sav --missing 'Prefer not to answer'", "five_gaps", ""),
    ("labels_yes_is_1.dta", "binary", "2 (No) -> 0, 1 (Yes) -> 1"),
    ("years_two_digit.csv --waves 98,02", "binary", ""),
    ("weeks_before.csv --wave wave", "binary", ""),
    (
        f"redcap_checkbox_unfilled.csv {REDCAP} --waves baseline_arm_1,week_12_arm_1",
        "binary_dropout",
        "rows 3, 11",
    ),
    ("missing_per_item.csv --missing 8 --missing q5,q6:5", "mixed_lengths", ""),
    ("missing_per_item.csv --missing q1:q4:8 --missing q5:q6:5,77", "mixed_lengths", "nowhere: q5:77, q6:77"),
    ("foot_min_max.csv", "binary", "('Max') was not read as a person"),
    ("key_row.csv", "binary", "('Points possible') was not read"),
    ("wording_drops_items.csv --id 'Your code' --wave 'Which survey is this?'", "five", ""),
    ("qualtrics_values.csv --id pid --wave wave", "five", "Finished"),
    ("sosci.csv --id SERIAL --wave QUESTNNR --encoding utf-16 --missing -9", "five_gaps", "MISSING"),
    ("date_code.sav", "five_gaps", "seen"),
    ("date_code.xpt --items q1:q6", "five_gaps", "seen"),
    ("pre.csv post.csv", "five", "120 persons are in every wave"),
    ("post.csv pre.csv", "five", ""),
    ("sheet_per_wave.xlsx --sheet Pre,Post", "five", ""),
    (f"redcap_two_arms.csv {REDCAP}", "five", "--group arm"),
    (f"redcap_two_arms.csv {REDCAP} --waves baseline_arm_1,week_12_arm_1", "five", ""),
    (f"redcap_two_arms.csv {REDCAP} --group arm", "five", "arm_1 (60), arm_2 (60)"),
    (f"redcap_plain.csv {REDCAP}", "five", "mood_total"),
    ("qualtrics_abandoned_row.csv --id pid --wave wave --items 'Q2_*'", "five", "no id and no answers"),
    ("surveymonkey.csv --id 'Your code' --wave 'Which round?' --waves Pre,Post", "five", "I sleep well"),
    ("""answers_with_commas.csv --codes '"No, never","Yes, at times","Yes, most days"'""", "three", ""),
    ("merged_ids.xlsx --wave wave", "binary", ""),
    ("aligned_spaces.txt", "binary", ""),
    ("pivot.csv", "binary", ""),
    ("utf16_with_bom.txt --encoding utf-16", "binary", ""),
    ("words_numbered.csv", "five", "1 (Not true) -> 0"),
    ("words_somewhat.csv", "five", ""),
    ("lime_codes.csv --wave wave --id token", "five", ""),
    ("forms_grid.csv --wave wave --items 'In the past week... [*]'", "five", ""),
]
# These are refused with these words, and then read with the options that the refusal prints.
ADVISED = [
    ("labels_prefer.sav", "five_gaps", "labelled 'Prefer not to answer'"),
    ("wave_then_item_numbers.csv", "four_waves", "either number may be the wave"),
    ("reversed_copy.csv --reverse q3", "five", "q3r of q3"),
    ("two_scales.csv --wave wave", "five", "2 questionnaires"),
    ("two_scales.csv", "five", "2 problems"),
    ("row_per_answer.csv --wave wave", "binary", "--item-column item --answer-column resp"),
    ("row_per_answer.csv", "binary", "one answer"),
    ("ticks_or_blank.csv", "binary", "not ticked"),
    ("redcap_plain.csv", "five", "--id record_id --wave redcap_event_name"),
    ("qualtrics_values.csv --wave wave", "five", "--id pid"),
]
REFUSED = [
    ("labels_out_of_order.sav --codes bad,fair,good", "no item has just the answers bad, fair, good"),
    ("years_two_digit.csv", "--waves"),
    ("wave_then_item_numbers.csv --items 'mood*'", "either number"),
    ("formulas_not_computed.xlsx", "Open the workbook"),
    ("no_header.dat", "Add a header row"),
    ("response_strings.txt --wave time", "as one string"),
    ("fixed_width.dat", "fixed width"),
    ("text_named.xls", "text under a workbook's extension"),
    ("utf16_with_bom.txt", "--encoding utf-16"),
    ("answers_with_commas.csv", "double quotes"),
    ("ordered_no_dictionary.parquet", "order is not known"),
    ("cut_off.xpt", "cut off"),
    ("sheet_per_wave.xlsx", "--sheet Pre,Post"),
]


@pytest.fixture
def command(parse):
    def run(line, reader=read):
        files, dashes, options = line.partition(" --")
        paths = [DATA / name for name in files.split()]
        return reader(paths if len(paths) > 1 else paths[0], **parse(dashes + options))

    return run


def check(data, twin):
    clean = read(DATA / f"twin_{twin}.csv")
    np.testing.assert_array_equal(data.answers, clean.answers)
    assert data.categories.tolist() == clean.categories.tolist()


@pytest.mark.parametrize(("line", "twin", "said"), READ, ids=[case[0][:40] for case in READ])
def test_an_export_gives_its_twins_answers_also_through_its_codebook(
    command, parse, tmp_path, line, twin, said
):
    data = command(line)
    check(data, twin)
    assert said in repr(data)
    (tmp_path / "book.yaml").write_text(data.codebook.to_yaml(), "utf-8")
    files, dashes, options = line.partition(" --")
    opening = [
        f"--{key} {value}" for key, value in parse(dashes + options).items() if key in ("sheet", "encoding")
    ]
    again = command(" ".join([files, f"--codebook {tmp_path / 'book.yaml'}", *opening]))
    check(again, twin)
    assert again.codebook == data.codebook


@pytest.mark.parametrize(("line", "twin", "said"), ADVISED, ids=[case[0] for case in ADVISED])
def test_the_advice_works_as_printed(command, advice, line, twin, said):
    with pytest.raises(InputError, match=said) as caught:
        command(line)
    check(command(f"{line} {advice(str(caught.value))}"), twin)


@pytest.mark.parametrize(("line", "cause"), REFUSED, ids=[case[0] for case in REFUSED])
def test_a_refusal_names_the_cause_and_no_answer_as_missing(command, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        command(line)
    assert "--missing" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "twin", "is_refused"),
    [
        ("tree_thousands_point.csv --covariates income,sex", "twin_tree_income.csv", True),
        ("tree_thousands.csv --covariates income,sex", "twin_tree_income.csv", False),
        ("tree_age_minus99.csv --covariates age,sex", "twin_tree.csv", True),
        ("tree_total.csv --covariates age,sex", "tree_plain.csv", False),
        ("tree_row_per_answer.csv --covariates age,sex", "tree_plain.csv", True),
    ],
)
def test_a_trees_file(command, advice, line, twin, is_refused):
    clean, expected = command(f"{twin} {line.split(' ', 1)[1]}", read_single_wave)
    if is_refused:
        with pytest.raises(InputError) as caught:
            command(line, read_single_wave)
        line += f" {advice(str(caught.value))}"
    data, covariates = command(line, read_single_wave)
    np.testing.assert_array_equal(data.answers, clean.answers)
    pd.testing.assert_frame_equal(covariates, expected)


def test_items_with_plain_names_are_kept(command):
    assert len(command("plain_item_names.csv").items) == 8


def test_reversing_a_shorter_scale_invents_no_code(command):
    assert command("mixed_scales.csv --reverse q6").codes[5] == ("3", "2", "1")


def test_parquet(command):
    assert set(command("ordered_steps.parquet").codes) == {("0", "25", "50", "100")}
    assert command("uuid_id.parquet").ids["id"][0] == "00000000-0000-0000-0000-000000000000"
    assert command("period_column.parquet").notes == ("Columns not used: month.",)


def test_a_flat_item_gets_no_advice_to_reverse_it():
    (warning,) = itemsplit.fit(DATA / "flat_item.csv").warnings
    assert "within an SE of 0" in warning


def test_a_terminal_without_a_sign_gets_it_spelled_out():
    code = "from itemsplit.cli import main; main(['--version']); print('age \\u2264 3 \\u7537')"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
    assert run.stdout.splitlines()[-1] == rb"age <= 3 \u7537"


def test_the_command_takes_a_file_for_each_wave(capsys):
    assert main(["fit", str(DATA / "pre.csv"), str(DATA / "post.csv"), "--se", "none"]) == 0
    printed = capsys.readouterr().out
    assert "2 waves (pre, post)" in printed
    assert printed.count("Joined on the id") == 1
