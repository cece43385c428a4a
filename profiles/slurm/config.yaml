executor: slurm
jobs: 50 # in the queue at once
retries: 2 # each with twice the memory and three times the time
local-cores: 2 # preparing, compiling and the report stay on the submitting machine
latency-wait: 60
slurm-jobname-prefix: eightstep # marks the jobs that a later run may have to cancel
slurm-status-command: squeue # needs no accounting database
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
# If your cluster has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: short
