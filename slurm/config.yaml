# `snakemake --profile slurm`. Partition, account and GPU type go under `cluster:` in config/config.yaml.
executor: slurm
jobs: 50
local-cores: 2
retries: 4  # each with more memory and time; never set this on a rule, where it also acts inside the job
latency-wait: 60
slurm-keep-successful-logs: true
slurm-jobname-prefix: hpd
slurm-status-command: squeue  # with sacct, the plugin waits for ever on a cancelled job, or where accounting is off
slurm-init-seconds-before-status-checks: 6
seconds-between-status-checks: 2
slurm-pass-command-as-script: true  # otherwise a shell expands the project's path
