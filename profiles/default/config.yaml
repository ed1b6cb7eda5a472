# Snakemake applies these to every run.
keep-going: true
rerun-incomplete: true
scheduler: greedy
nolock: true  # hpd takes a lock that a killed run does not leave behind
