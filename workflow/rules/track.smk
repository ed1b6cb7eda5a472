# Writes results/{dataset}/trajectories/{recording}.h5 for each recording of the batch that lacks an up-to-date one.
rule track:
    input:
        of_dataset(tracker_made_here),
        of_batch(simulated_videos),
    output:
        BATCH_RECEIPT + ".tracked",
    params:
        round=round_of("tracked"),
    threads: cores(8)
    resources:
        **needs("track"),
    shell:
        "exec {STEP:q} track {wildcards.dataset:q} {wildcards.batch:q} 2>&1"
