# Writes results/{dataset}/taught, unless the one there comes from the same model, labels and settings.
rule teach:
    input:
        of_dataset(model_made_here),
        of_dataset(lambda dataset: simulated_videos(dataset, dataset.recordings)),
    output:
        BATCH_RECEIPT + ".taught",
    params:
        round=round_of("taught"),
    threads: cores(8)
    resources:
        **needs("teach"),
    shell:
        "exec {STEP:q} teach {wildcards.dataset:q} 2>&1"
