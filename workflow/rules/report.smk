rule report:
    input:
        of_dataset(lambda dataset: [str(path) for path in report_inputs(dataset)]),
    output:
        "results/{dataset}/report.html",
        touch(REPORT_RECEIPT),
    params:
        key=of_dataset(lambda dataset: digest_of(dataset.settings, dataset.recordings)),
    threads: 2
    resources:
        **needs("report"),
    shell:
        "exec {STEP:q} report {wildcards.dataset:q} 2>&1"
