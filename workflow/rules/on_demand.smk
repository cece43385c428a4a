rule calibration:
    """Simulation-based calibration."""
    input:
        results_of("write_calibration"),


rule sensitivity:
    """The answers under other priors, rows and models, and if missing outcomes differ."""
    input:
        results_of("write_sensitivity"),


rule arviz:
    """Each fit with its log-likelihoods, replicates and data."""
    input:
        results_of("export_draws"),
