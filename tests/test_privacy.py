"""Nothing that singles out a person reaches a file that the manual calls safe to share."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from harness import QUICK
from tables import sound

PRIVATE_FILES = {"groups.csv", "posterior.nc", "arviz.nc", "predictions.csv", "flagged_rows.csv"}


@pytest.fixture
def table(rng):
    """Twelve people with ten rows each, under column names that say nothing."""
    table = sound(rng, 120, groups=12)
    return table.assign(
        k=np.arange(120) + 660_001,
        tag=[f"QX{row}Q" for row in range(120)],
        day=pd.date_range("1961-01-01", periods=120, freq="17D").strftime("%Y-%m-%d"),
        illness=np.where(table["g"].isin(["P9001Z", "P9002Z"]), "Kuru", rng.choice(["asthma", "gout"], 120)),
    )


@pytest.fixture
def shared(analyse, monkeypatch):
    """All the text of an analysis that may be shared, that in its figures too."""
    drawn, set_text = [], Text.set_text
    monkeypatch.setattr(Text, "set_text", lambda self, text: (drawn.append(str(text)), set_text(self, text))[1])

    def text_of(*arguments, **config):
        analysis = analyse(*arguments, sampler=QUICK, **config)
        analysis.report()
        analysis.job.result("write_sensitivity")
        paths = [path for path in analysis.results.rglob("*.*") if path.suffix in (".csv", ".json", ".txt", ".html")]
        texts = [path.read_text() for path in paths if path.name not in PRIVATE_FILES and "work" not in path.parts[-3:]]
        return re.sub(r'base64,[^"]*|"levels": "[^"]*|\.\d+', "", "\n".join(texts + drawn))

    return text_of


def test_values_that_a_filter_or_derive_picks_out_are_hidden(shared, table):
    data = {
        "where": 'k != 660017 & "QX3Q" != tag & day != "1961-01-18" & !(g %in% c("P9003Z", "P9004Z")) & x > -2',
        "derive": {"mended": 'ifelse(tag == "QX7Q" | k - 660020 == 0, 0, x)', "is_b": 'arm == "b"'},
        "missing": {"tag": ["QX9Q"], "x": [-99]},
    }
    text = shared(table, "y ~ mended + is_b + (1 | g)", data=data)
    assert re.findall(r"6600\d\d|QX\d+Q|1961|P90\d\dZ", text) == []
    assert [shown for shown in ("x &gt; -2", 'arm == ""b""', "-99", "(hidden 1)") if shown not in text] == []


@pytest.mark.slow
def test_a_group_in_one_candidate_has_no_labels_in_any(shared, table):
    text = shared(
        table,
        "y ~ x * copy",
        "y ~ x + (1 | g)",
        {"formula": 'y ~ x + C(g) + I(tag == "QX5Q")', "priors": {"terms": {"C(g)[P9004Z]": "normal(0, 0.01)"}}},
        data={"derive": {"copy": "g"}, "levels": {"g": sorted(set(table["g"]))}},
        contrasts={"pair": {"of": "g", "from": "P9001Z", "to": "P9002Z"}},
        prior_alternatives={"other": {"terms": {"copy[P9005Z]": "normal(0, 1)"}}},
    )
    assert re.findall(r"QX\d+Q|P90\d\dZ", text) == []
    assert [shown for shown in ("copy[#B]", "#C vs #B", "priors.terms.C(g)[#E]") if shown not in text] == []


def test_people_are_counted_by_their_ids_and_not_by_their_rows(shared, table):
    derive = {"rare": 'illness == "Kuru"', "common": 'illness == "gout"'}
    text = shared(table.rename(columns={"g": "patient"}), "y ~ rare + common", "y ~ illness", data={"derive": derive})
    assert ("Kuru" in text, "gout" in text) == (False, True)
    assert "Kuru" in shared(table[["illness", "y"]], "y ~ rare + common", data={"derive": derive})


def test_a_recoding_of_each_person_shows_no_code(shared, table):
    levels = {"tag": {tag: ("new", "usual")[row % 2] for row, tag in enumerate(table["tag"])}}
    text = shared(table, "y ~ tag", data={"levels": levels})
    assert (re.findall(r"QX\d+Q", text), "usual vs new" in text) == ([], True)


def test_the_private_files_keep_the_labels(analyse, table):
    analysis = analyse(table, "y ~ x + (1 | g)", "y ~ x + g", sampler=QUICK, predict=table.head(2))
    assert set(analysis.job.result("summarise_posterior").groups["group"]) == set(table["g"])
    assert list(analysis.predictions("b")["g"]) == ["P9000Z", "P9001Z"]
    analysis.of("b").result("store_posterior")
    assert b"g[P9001Z]" in analysis.file("posterior.nc", "b").read_bytes()


def test_a_hidden_number_is_not_given_away_by_its_neighbours(shared, table):
    text = shared(table.sample(frac=1, random_state=0), "y ~ x + I(k == 660017)")
    assert re.findall(r"660,?[01]\d\d", text) == []


def test_a_column_that_renames_the_people_has_no_labels(shared, table):
    rows = table.assign(word=table["g"].map(lambda label: f"Zorb{chr(ord('a') + int(label[3:5]))}"))
    text = shared(rows.rename(columns={"g": "patient"})[["patient", "word", "x", "y"]], "y ~ x + word")
    assert ("Zorb" in text, "word[#B]" in text) == (False, True)


def test_no_rows_own_values_are_written_out_at_any_rounding(shared, rng):
    """Whole numbers, which no rounding hides. Only ranges and outer quantiles may show, and they prove the search."""
    table = pd.DataFrame({name: rng.choice(np.arange(100_001, 1_000_000), 30, replace=False) for name in "xy"})
    table.loc[7, "y"] = 5_123_457
    text = shared(table, "y ~ x", "y ~ 1")
    written = {int(number.replace(",", "")) for number in re.findall(r"\b\d[\d,]{5,}\d\b|\b\d{6}\b", text)}
    assert "heavy tails" in text
    ordered = np.sort(table.to_numpy(), axis=0)
    assert written >= set(ordered[[0, -1]].ravel())
    assert written.intersection(ordered[2:-2].ravel()) == set()


def test_the_evidence_on_groups_shows_no_label(shared, rng):
    table = sound(rng, 360, groups=6)
    table["y"] += 3 * (table["g"] == "P9001Z") + 2 * table["x"] * (table["g"] == "P9002Z")
    table["y"] *= 1 + 2 * (table["g"] == "P9003Z")
    text = shared(table, "y ~ x", "y ~ x + (1 | g)", "y ~ x + g")
    faults = "residuals differ by g", "differs from one g to the next", "x differs by g", "changes with g"
    assert [words for words in (*faults, "g, by rank") if words not in text] == []
    assert re.findall(r"P90\d\dZ", text) == []


def test_a_suspect_code_among_a_groups_numbers_shows_none_of_the_others(shared, table):
    text = shared(table.assign(site=np.tile([611, 612, 613, 614, 615, 616, 617, 9999], 15)), "y ~ x + (1 | site)")
    assert ("is 9999 in 15 rows" in text, re.findall(r">61[17]<", text)) == (True, [])


def test_a_treatment_within_people_keeps_its_names_but_people_within_it_do_not(shared, table):
    table = table.assign(drug=["Aspirin", "Placebo"] * 60)
    text = shared(table, "y ~ drug + (1 | g)", "y ~ drug + (1 | g/drug)")
    assert ("drug[Placebo]" in text, "P9001Z" in text) == (True, False)
    assert "P9002Z" not in shared(table, "y ~ g + (1 | drug/g)")
    assert "Kuru" not in shared(table, "y ~ illness + (1 | g/illness)")
