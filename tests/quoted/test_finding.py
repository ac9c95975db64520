"""Each sentence of the finding, in each of its branches. The numbers are the twin's."""

from quoted.analyses import WITHIN, assert_finding, described_figures, draw, item_names, stated, wide
from quoted.pages import Page, assert_says
from quoted.twin import Twin
from quoted.twin_scores import person_scores

import itemsplit

ALLOWED = "with the flagged items allowed for"
UNSPLIT = "The unsplit model, which treats every item as an anchor, gives"
RHO = "The latent correlation rho between waves pre and post is"


def finding(answers):
    return itemsplit.analyze(itemsplit.read(wide(answers)), "rasch", test="shift").finding


def rho_and_persons(case):
    final, unsplit, counts = case.final.population(), case.unsplit.population(), case.significant
    scored = len(case.answers) - counts["no_score"]
    return [
        f"{RHO} {stated(final['rho12'])}. Ignoring the dependence gives {unsplit['rho12'].estimate:.5f}.",
        f"{counts['both'] + counts['final_only']} of {scored} scored persons changed significantly. "
        f"The unsplit model disagrees on {counts['unsplit_only'] + counts['final_only']} of the {scored}.",
    ]


def test_a_real_rise_with_split_and_drifting_items(default):
    final, unsplit = default.final.population()["mu2"], default.unsplit.population()["mu2"]
    expected = [
        f"The change is real, {ALLOWED}. From wave pre to wave post the mean moved by "
        f"{stated(final, ' baseline SDs')}. {UNSPLIT} {stated(unsplit)}.",
        "2 of the 7 items depend on their earlier answer: q1, q4. 1 of the 7 items drifts between waves: q6.",
        *rho_and_persons(default),
    ]
    assert_finding(default.json["finding"], expected)


def test_a_real_fall_with_one_clear_difference_between_groups(trial):
    final, unsplit = trial.final.population()["mu2"], trial.unsplit.population()["mu2"]
    diet, drug = (trial.final.groups(g)["difference2"] for g in (1, 2))
    expected = [
        f"The change is real, {ALLOWED}. From wave pre to wave post the mean of group control moved by "
        f"{stated(final, ' logits')}. {UNSPLIT} {stated(unsplit)}.",
        f"The change of group diet less that of group control is {stated(diet)}, "
        "which is no clear difference. "
        f"The change of group drug less that of group control is {stated(drug)}, "
        "which is a clear difference.",
        "1 of the 5 items depends on its earlier answer: q3. No item clearly drifts between waves.",
        *rho_and_persons(trial),
    ]
    assert_finding(trial.json["finding"], expected)


def test_the_page_and_the_terminal_have_the_same_finding(case):
    paragraphs = case.json["finding"]
    assert case.page.paragraphs[: len(paragraphs)] == paragraphs
    assert " ".join(paragraphs) in " ".join(case.printed.split())


def test_no_clear_change_and_no_flagged_item():
    answers = draw(1, 200, 6, 0.22)
    twin = Twin(answers, item_names(answers), slopes=False)
    population, changed = twin.population(), int(person_scores(twin, "wle").significant2.sum())
    assert 1 < population["mu2"].estimate / population["mu2"].se < 1.96
    expected = [
        "There is no clear change. From wave pre to wave post the mean moved by "
        f"{stated(population['mu2'], ' logits')}.",
        "No item clearly depends on its earlier answer. No item clearly drifts between waves.",
        f"{RHO} {stated(population['rho12'])}.",
        f"{changed} of 200 scored persons changed significantly.",
    ]
    assert_finding(finding(answers), expected)


def test_a_change_that_only_drifting_items_make_is_not_called_real():
    answers = draw(1, 400, 8, 0, drifts={4: -1.2, 6: -1.2})
    twin = Twin(answers, item_names(answers), slopes=False)
    unsplit, final = twin.population(), twin.treating(q4="drift", q6="drift").population()
    assert unsplit["mu2"].lower > 0
    expected = [
        f"There is no clear change, {ALLOWED}. From wave pre to wave post the mean moved by "
        f"{stated(final['mu2'], ' logits')}. {UNSPLIT} {stated(unsplit['mu2'])}.",
        "No item clearly depends on its earlier answer. 2 of the 8 items drift between waves: q4, q6.",
        f"{RHO} {stated(final['rho12'])}.",
    ]
    *paragraphs, persons = finding(answers)
    assert_finding(paragraphs, expected)
    assert "The unsplit model disagrees on" in persons


def test_a_reversed_item_ends_the_finding_with_a_warning_and_marks_the_tables(tmp_path):
    answers = draw(1, 200, 6, 0.1)
    answers[:, :, 2] = 1 - answers[:, :, 2]
    wording = {item: f"Wording of {item}" for item in reversed(item_names(answers))}
    analysis = itemsplit.analyze(itemsplit.read(wide(answers), labels=wording), test="shift")
    warning = "The final fit is flagged (negative slope). Read its warnings before you quote it."
    assert analysis.finding[-2] == warning
    assert analysis.finding[-1].startswith("Item q3 does not rise with the other items")

    with described_figures():
        page = Page(itemsplit.write_analysis(analysis, tmp_path))
    assert "Final: flagged as negative slope." in page.paragraphs
    assert "At wave post the 2PL fit is flagged (negative slope), so p is rough." in page.paragraphs
    assert "q3" in page.paragraphs[page.paragraphs.index("About the final fit:") + 1]
    _, *rows = page.table("Tests of local dependence across waves")
    assert {item: text for item, text, *_ in rows} == wording
    assert [item for item, _, slope, *_ in rows if float(slope) < 0] == ["q3"]
    slopes = page.figure("Figure 3")
    assert len(slopes.points(slopes.panels[0], "Anchor")) == 5


def test_a_mean_that_runs_away_is_not_quoted():
    answers = draw(1, 100, 5, 0)
    answers[:, 1] = 1
    assert finding(answers)[0] == "The data do not determine the mean change."


def test_no_rho_and_no_persons_where_nobody_has_both_waves():
    answers = draw(1, 400, 5, 0.6)
    answers[::2, 0] = answers[1::2, 1] = -1
    change = Twin(answers, item_names(answers), slopes=False).population()["mu2"]
    first, _, last = finding(answers)
    said = f"The change is real. From wave pre to wave post the mean moved by {stated(change, ' logits')}."
    assert_says(first, said, WITHIN)
    assert last.startswith("The final fit is flagged (not identified).")
