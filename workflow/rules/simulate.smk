rule simulate:
    output:
        video="results/{dataset}/simulated/{recording}.mp4",
        annotations="results/{dataset}/simulated/{recording}.csv",
    params:
        settings=of_dataset(lambda dataset: dataset.settings.simulate.seconds),
    localrule: True
    shell:
        "exec {STEP:q} simulate {wildcards.dataset:q} {wildcards.recording:q} 2>&1"
