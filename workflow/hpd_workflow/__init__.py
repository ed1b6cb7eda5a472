"""Projects, the steps of the Snakemake workflow, and the `hpd` command."""
