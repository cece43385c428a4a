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


include: "workflow/rules/steps.smk"
include: "workflow/rules/on_demand.smk"
include: "workflow/rules/tasks.smk"


flow.take_folder()


onstart:
    flow.start()


onsuccess:
    flow.report_success()


onerror:
    flow.report_failure()
