import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# In a clone the package lies beside the rules; once installed, it is on the path already.
package_parent = Path(str(workflow.current_basedir), "workflow")
if (package_parent / "eightstep").is_dir():
    sys.path.insert(0, str(package_parent))


include: "workflow/rules/common.smk"


rule all:
    input:
        everything,


include: "workflow/rules/prepare.smk"
include: "workflow/rules/1_question.smk"
include: "workflow/rules/2_model.smk"
include: "workflow/rules/3_prior_check.smk"
include: "workflow/rules/4_fit.smk"
include: "workflow/rules/5_diagnostics.smk"
include: "workflow/rules/6_posterior.smk"
include: "workflow/rules/7_predictive_check.smk"
include: "workflow/rules/8_compare.smk"
include: "workflow/rules/report.smk"


flow.take_folder()


onstart:
    flow.start()


onsuccess:
    flow.report_success()


onerror:
    flow.report_failure()
