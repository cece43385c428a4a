# Jobs are forked from one server with the libraries loaded, not started as new Snakemake processes.
force-use-threads: true
scheduler: greedy
# eightstep holds its own lock, which a killed run releases, and redoes unfinished jobs.
nolock: true
rerun-incomplete: true
