# The targets. Each names the tasks whose files it stands for; eightstep/tasks/__init__.py declares what those need.


rule question:
    """Step 1: the data, and how each column was read."""
    input:
        results_of("describe_data", "draw_question"),


rule priors:
    """Step 2: the likelihood and the priors."""
    input:
        results_of("specify_model"),


rule prior_check:
    """Step 3: data simulated from the priors, and a fit to some."""
    input:
        results_of("draw_prior_check"),


rule fit:
    """Step 4: NUTS."""
    input:
        results_of("store_posterior"),


rule diagnostics:
    """Step 5: whether the chains can be trusted."""
    input:
        results_of("draw_diagnostics"),


rule posterior:
    """Step 6: parameters and effects."""
    input:
        results_of("summarise_posterior", "draw_posterior"),


rule predictive_check:
    """Step 7: predictions against the data, and for new rows."""
    input:
        results_of("draw_predictive_check", "predict_rows"),


rule compare:
    """Step 8: the candidates' cross-validated scores."""
    input:
        results_of("compare_models", "draw_comparison"),


rule report:
    """All eight, and the report."""
    input:
        everything,
