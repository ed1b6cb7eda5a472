def labels_key(dataset):
    return digest_of(dataset.labels_stamp, dataset.settings.labels_between)


rule evaluate:
    input:
        of_dataset(lambda dataset: tracked_here(dataset, dataset.batches)),
    output:
        "results/{dataset}/evaluation.json",
    params:
        key=of_dataset(labels_key),
    threads: cores(8)
    resources:
        **needs("evaluate"),
    shell:
        "exec {STEP:q} evaluate {wildcards.dataset:q} 2>&1"


# The thesis's Table 4.2, for each dataset that has labels. Its five models are made for this alone.
def ablation_tables(wildcards):
    with hooks.explaining():
        return [str(dataset.ablation_table) for dataset in project.labelled()]


def ablation_key(wildcards):
    dataset = datasets[wildcards.dataset].ablated(wildcards.row)
    return digest_of(dataset.recipe, extraction_key(dataset, dataset.recordings))


rule ablation:
    input:
        ablation_tables,
    localrule: True
    run:
        for dataset in project.labelled():
            print_ablation(dataset)


use rule extract_frames as extract_for_ablation with:
    output:
        temp(directory("results/{dataset}/work/ablation_frames/{batch}")),
    params:
        step="extract_for_ablation",
        key=of_batch(lambda dataset, recordings: extraction_key(dataset.ablated("hpd"), recordings)),


rule train_ablated:
    input:
        of_dataset(lambda dataset: [str(dataset.ablated("hpd").frames / batch) for batch in dataset.batches]),
        of_dataset(vgg_for),
    output:
        directory("results/{dataset}/ablation/{row}/model"),
    params:
        key=ablation_key,
    threads: cores(8)
    resources:
        **needs("train"),
    shell:
        "exec {STEP:q} train_ablated {wildcards.dataset:q} {wildcards.row:q} 2>&1"


rule evaluate_ablated:
    input:
        "results/{dataset}/ablation/{row}/model",
    output:
        "results/{dataset}/ablation/{row}/evaluation.json",
    params:
        key=of_dataset(labels_key),
    threads: cores(8)
    resources:
        **needs("evaluate"),
    shell:
        "exec {STEP:q} evaluate_ablated {wildcards.dataset:q} {wildcards.row:q} 2>&1"


rule tabulate_ablation:
    input:
        [f"results/{{dataset}}/ablation/{row}/evaluation.json" for row in ABLATIONS],
    output:
        "results/{dataset}/ablation/table.csv",
    localrule: True
    shell:
        "exec {STEP:q} tabulate_ablation {wildcards.dataset:q} 2>&1"
