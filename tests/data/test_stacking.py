import pandas as pd
import pytest

from eightstep.config_file import merged
from eightstep.errors import UserError
from harness import DATA

WIDE = pd.read_csv(DATA / "btheb.csv")
MONTHS = {"bdi_2m": 2, "bdi_4m": 4, "bdi_6m": 6, "bdi_8m": 8}
STACK = {"stack": {"columns": MONTHS, "values": "bdi", "names": "month"}}
FORMULA = "bdi ~ bdi_pre + treatment * C(month) + (1 | patient)"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_stacked_table_is_the_long_one(analyse, tmp_path, ending):
    long = WIDE.melt(WIDE.columns.difference(list(MONTHS)), var_name="month", value_name="bdi")
    long = long.assign(month=long["month"].map(MONTHS)).sort_values(["patient", "month"])
    path = tmp_path / f"wide.{ending}"
    {"csv": WIDE.to_csv, "xlsx": WIDE.to_excel, "parquet": WIDE.to_parquet}[ending](path, index=False)
    found, expected = analyse(path, FORMULA, data=STACK), analyse(long, FORMULA)
    assert len(found.job.frame) == 280
    assert found.plan["keys"]["fit_model"] == expected.plan["keys"]["fit_model"]


def test_a_table_without_an_id_gets_one_and_derive_comes_after(analyse):
    data = STACK | {"derive": {"change": "bdi - bdi_pre"}}
    job = analyse(WIDE.drop(columns="patient"), "change ~ month + (1 | row)", data=data).job
    assert len(job.model.groups[0].levels) == 97
    assert list(job.frame["change"][:2]) == [2 - 29, 2 - 29]


def test_named_visits_keep_the_order_of_the_config(analyse):
    data = merged(STACK, {"stack": {"columns": dict(zip(MONTHS, ["soon", "later", "much later", "end"], strict=True))}})
    assert list(analyse(WIDE, "bdi ~ month", data=data).job.frame["month"].cat.categories)[:2] == ["soon", "later"]


@pytest.mark.parametrize("column", ["bdi", "bdi_4m"])
def test_a_code_for_missing_may_be_listed_under_either_name(analyse, column):
    coded = WIDE.assign(bdi_4m=WIDE["bdi_4m"].fillna(999))
    assert len(analyse(coded, FORMULA, data=STACK | {"missing": {column: [999]}}).job.frame) == 280


def test_a_bad_cell_is_named_as_it_is_in_the_file(analyse):
    table = WIDE.astype({"bdi_6m": object})
    table.loc[5, "bdi_6m"] = "1O"
    with pytest.raises(UserError, match=r"row 7 \(bdi_6m\): '1O' is not a number"):
        analyse(table, FORMULA, data=STACK)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"columns": {"bdi_9m": 9}}, "no column 'bdi_9m'"),
        ({"columns": {"bdi_4m": "2.0"}}, "the same visit"),
        ({"names": "drug"}, "already has a column 'drug'"),
        ({"names": "bdi"}, "differ from each other"),
    ],
)
def test_refusals(analyse, change, message):
    with pytest.raises(UserError, match=f"data.stack: .*{message}"):
        analyse(WIDE, FORMULA, data=merged(STACK, {"stack": change}))
