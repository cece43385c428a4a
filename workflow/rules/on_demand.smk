rule calibration:
    """Simulation-based calibration."""
    input:
        results_of("write_calibration"),


rule sensitivity:
    """Refits under other priors and rows."""
    input:
        results_of("write_sensitivity"),


rule arviz:
    """Each fit with its log-likelihoods, replicates and data."""
    input:
        results_of("export_draws"),
