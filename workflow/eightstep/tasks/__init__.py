"""Every task after `prepare`, in an order in which they can run. Each cluster job imports this, so it stays light."""

from eightstep.tasks import resources
from eightstep.tasks.task import MODEL, Task, compared, of_model, pictures

FITTED = "model", "frame", "sampler", "gaps"
"""The facts that a fit is made from."""
ASKED = "blueprint", "variables", "asked", "absent"
"""Those that its answers add."""
VARIED = "candidate", "alternatives"
DRAWN = "model", "colour", "units"
CHOSEN = "work/cross_validated.txt"
FLAGGED_ROWS = "flagged_rows.csv"
_CHECKED = f"7_predictive_check/{MODEL}"

# fmt: off
_ANALYSIS = [
    Task(
        "compile_program", "s4_fit", "Once per machine, and never on a compute node.",
        each="{program}", reads=("program",), work=resources.COMPILING, is_local=True, priority=2,
    ),

    # 1 Question and data
    Task(
        "describe_data", "s1_question", "How each column was read, and which rows were lost.",
        each="", reads=("overview", "primary_rows", "reading", "primary"), has_findings=True,
        shows=("data.csv",), category="1 question", is_local=True,
    ),
    Task(
        "draw_question", "drawing", "Each variable, and the outcome against each predictor.",
        each="", reads=("overview", "primary_rows", "primary_horizon", "units"), is_local=True,
        may_write=pictures("1_question", "variables", "outcome", "survival", "pattern"),
    ),
    Task(
        "impute_tables", "s1_question", "One batch of imputations, from a chain of its own.",
        each="{model}/{batch}", only="imputed", reads=FITTED, work=resources.IMPUTING, group="imputed", priority=1,
    ),
    Task(
        "draw_imputations", "drawing", "Imputed beside observed values.",
        only="imputed", reads=("gaps", "mask", "colour", "units"), needs=("impute_tables",), is_local=True,
        may_write=pictures(f"1_question/{MODEL}", "imputed"),
    ),

    # 2 Likelihood and priors
    Task(
        "specify_model", "s2_model", "The model as maths, with the priors that are really used.",
        reads=("model", "frame", "gaps", "blueprint", "units"), has_findings=True,
        shows=of_model("model.txt"), category="2 model", is_local=True,
    ),

    # 3 Prior check
    Task(
        "simulate_prior", "s3_prior_check", "Outcomes and curves from the priors and from their alternatives.",
        reads=(*FITTED, *ASKED, *VARIED), needs=("compile_program",), has_findings=True, group="prior",
    ),
    Task(
        "recover_parameters", "s3_prior_check", "A fit to data simulated from known parameters.",
        reads=FITTED, needs=("compile_program",), has_findings=True, work=resources.RECOVERING, group="prior",
    ),
    Task(
        "draw_prior_check", "drawing", "Prior simulations and recovery.",
        reads=(*DRAWN, "frame", "horizon"), needs=("simulate_prior", "recover_parameters"),
        may_write=pictures(f"3_prior_check/{MODEL}", "statistics", "curves", "recovery"), group="prior",
    ),

    # 4 Fit and 5 Diagnostics
    Task(
        "fit_imputations", "s4_fit", "Short chains on each table of one batch.",
        each="{model}/{batch}", only="imputed", reads=FITTED, needs=("compile_program", "impute_tables"),
        work=resources.POOLING, group="imputed", priority=1,
    ),
    Task(
        "fit_model", "s4_fit", "NUTS, tried again if the diagnostics are poor; or the imputations' draws, pooled.",
        reads=FITTED, needs=("compile_program", "impute_tables", "fit_imputations"),
        work=resources.FITTING, group="fit", priority=1, milestone="Fitted {}.",
    ),
    Task(
        "fit_complete", "s4_fit", "The complete cases alone.",
        only="incomplete", reads=(*FITTED, "complete"), needs=("compile_program",), work=resources.FITTING,
    ),
    Task(
        "diagnose_fit", "s5_diagnostics", "A verdict on each diagnostic.",
        needs=("fit_model",), has_findings=True, group="fit",
    ),
    Task(
        "draw_diagnostics", "drawing", "Traces, ranks and autocorrelations.",
        reads=DRAWN, needs=("diagnose_fit",), may_write=pictures(f"5_diagnostics/{MODEL}", "chains"), group="fit",
    ),
    Task(
        "store_posterior", "exports", "The draws, for ArviZ.",
        reads=("model",), needs=("fit_model",), writes=of_model("posterior.nc"), group="fit",
        after=("diagnose_fit",),  # A cluster job asks for a core for each task that could run at once.
    ),

    # 6 Posterior
    Task(
        "summarise_posterior", "s6_posterior", "Parameters, effects, curves, and their sensitivity to the priors.",
        reads=(*FITTED, *ASKED, "candidate", "complete"), needs=("fit_model", "fit_complete"), has_findings=True,
        shows=of_model("summary.csv", "effects.csv"),
        may_write=of_model("groups.csv", "means.csv", "synthesis.csv", "missing.csv"),
        category="6 posterior", work=resources.AVERAGING, group="fit",
    ),
    Task(
        "draw_posterior", "drawing", "Histograms, curves, effects and groups.",
        reads=(*DRAWN, "frame", "blueprint", "variables", "horizon"), needs=("summarise_posterior",), group="fit",
        may_write=pictures(
            f"6_posterior/{MODEL}", "parameters", "regression", "groups",
            "effects_difference", "effects_ratio", "effects_odds_ratio", "effects_hazard_ratio", "effects_time_ratio",
            "effects_superiority", "survival", "hazard_ratios", "levels", "forest", "visits",
        ),
    ),

    # 7 Predictive check
    Task(
        "score_rows", "s7_predictive_check", "Leave-one-out predictions, with exact refits where they are needed.",
        reads=FITTED, needs=("fit_model",), work=resources.SCORING, group="fit",
    ),
    Task(
        "check_predictions", "s7_predictive_check", "Replicates and residuals against the data.",
        reads=(*FITTED, "horizon", "arms", "occasions"), needs=("fit_model", "score_rows"),
        has_findings=True,
        work=resources.REPLICATING, group="fit", milestone="Checked the predictions of {}.",
    ),
    Task(
        "draw_predictive_check", "drawing", "Replicates, predictive bands, residuals, and what each warning saw.",
        reads=(*DRAWN, "frame", "blueprint", "variables"), needs=("check_predictions", "summarise_posterior"),
        may_write=pictures(
            _CHECKED, "calibration", "replicates", "statistics", "predictive_band", "residuals",
            "coverage", "quantiles", "curvature", "slopes_by_level", "unequal_spread", "group_slopes",
            "survival", "baseline_shape", "proportional_hazards", "unequal_odds", "zeros_by_group",
        ),
        group="fit",
    ),
    Task(
        "predict_rows", "s7_predictive_check", "The rows of `predict`, with no refit.",
        only="predicted", reads=("model", "frame", "horizon", "new_rows"), needs=("fit_model",), has_findings=True,
        shows=of_model("predictions.csv"), category="7 predictive check", work=resources.PREDICTING, group="fit",
    ),

    # 8 Comparison
    Task(
        "fit_shared", "s8_compare", "A second fit, for a model that has more rows than the candidates share.",
        only="refitted", stands_for="fit_model", reads=compared(*FITTED), needs=("compile_program",),
        work=resources.FITTING, group="shared", milestone="Fitted {} to the rows that all candidates share.",
    ),
    Task(
        "score_shared", "s8_compare", "Leave-one-out scores of that fit.",
        only="refitted", stands_for="score_rows", reads=compared(*FITTED), needs=compared("fit_model"),
        work=resources.SCORING, group="shared",
    ),
    Task(
        "answer_shared", "s8_compare", "A model's line in the table of candidates, where that is not its own answer.",
        only="asked_again", reads=compared(*FITTED, *ASKED), needs=compared("fit_model"),
        work=resources.AVERAGING, group="shared",
    ),
    Task(
        "choose_validation", "s8_compare", "If one candidate needs K-fold cross-validation, all get it.",
        each="", reads=("model", "held_out"), needs=("score_rows", *compared("score_rows")),
        writes=(CHOSEN,), is_local=True,
    ),
    Task(
        "cross_validate", "s8_compare", "Refits without each fold of rows or groups.",
        chosen_by="choose_validation", reads=(*compared(*FITTED), "held_out", "seed"),
        needs=("compile_program",), work=resources.FOLDING, milestone="Cross-validated {}.",
    ),
    Task(
        "compare_models", "s8_compare", "LOO, WAIC, K-fold and stacking weights.",
        each="", reads=("model", *compared("model", "frame"), "held_out", "shared_rows", "primary"),
        needs=("score_rows", *compared("fit_model", "score_rows"), "cross_validate"), has_findings=True,
        shows=("comparison.csv",), category="8 compare", is_local=True, milestone="Compared the models.",
    ),
    Task(
        "draw_comparison", "drawing", "Differences in elpd, Pareto k, and the groups that a model leaves out.",
        each="", reads=("colour", "mask", "units"), needs=("compare_models",), is_local=True,
        may_write=(*pictures("8_compare", "elpd", "elpd_2", "elpd_3", "pareto_k"), *pictures(_CHECKED, "by_group")),
    ),
]

_REPORT = [
    Task(
        "write_report", "pages", "Succeeds even where a fit has failed, so that the user can read why.",
        each="", reads=(*DRAWN, *ASKED, "gaps", "row_numbers", *compared("row_numbers"), "reading", "provenance"),
        needs=(*(task.name for task in _ANALYSIS if task.has_findings or task.draws), "answer_shared"),
        shows=("report.html",), writes=("findings.json", FLAGGED_ROWS), category="Report", is_local=True,
    ),
    Task(
        "verdict", "pages", "Fails the run, now and on every rerun, while any fit has failed.",
        each="", needs=("write_report",), is_local=True, retries=0,
    ),
]

_ON_DEMAND = [
    Task(
        "simulate_ranks", "s3_prior_check", "One batch of simulations and fits.",
        each="{model}/{batch}", reads=FITTED, needs=("compile_program",), on_demand=True,
        work=resources.CALIBRATING, milestone="Fitted the simulated tables of batch {}.",
    ),
    Task(
        "write_calibration", "calibration_page", "ECDF bands and a verdict for each model.",
        each="", reads=("colour", "provenance"), needs=("simulate_ranks",), on_demand=True, is_local=True,
        writes=("calibration.html", "calibration.json"), may_write=pictures("calibration", MODEL),
    ),
    Task(
        "refit_alternatives", "s6_posterior", "One model under each alternative.",
        reads=(*FITTED, *ASKED, *VARIED, *compared(*FITTED, *ASKED)),
        needs=("fit_model", *compared("fit_model")), on_demand=True,
        work=resources.REFITTING, milestone="Refitted {} under its alternatives.",
    ),
    Task(
        "weigh_alternatives", "robustness", "The primary answer if the missing differ, and under each advised model.",
        each="", reads=(*FITTED, *ASKED, "candidate", "complete", "primary", "stock", "all_rows"),
        needs=(
            "describe_data", "specify_model", "fit_model", "summarise_posterior", "check_predictions",
            "compare_models", "refit_alternatives",
        ),
        on_demand=True, is_local=True,  # Advice may name a family that is not compiled yet.
        work=resources.REFITTING, milestone="Tried the primary answer under every alternative.",
    ),
    Task(
        "write_sensitivity", "sensitivity_page", "How the answers move.",
        each="", reads=(*DRAWN, "provenance"), needs=("refit_alternatives", "weigh_alternatives"),
        on_demand=True, is_local=True, writes=("sensitivity.html", "sensitivity.csv"),
        may_write=(
            "tipping.csv",
            *pictures("sensitivity", "primary", "tipping", *(f"{MODEL}_{number}" for number in range(1, 7))),
        ),
    ),
    Task(
        "export_draws", "exports", "A file on which ArviZ's `loo` and predictive plots work.",
        reads=FITTED, needs=("fit_model",), on_demand=True, writes=of_model("arviz.nc"),
        work=resources.EXPORTING, milestone="Wrote the file for ArviZ of {}.",
    ),
]
# fmt: on

TASKS = {task.name: task for task in [*_ANALYSIS, *_REPORT, *_ON_DEMAND]}
