# Snakemake applies this by itself, from the root through the link `profiles`.

# The default scheduler's cost per job grows steeply with the number of jobs.
scheduler: greedy
scheduler-subsample: 100
rerun-incomplete: true
show-failed-logs: true
quiet: [host, reason]
