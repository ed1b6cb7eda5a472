def annotated_features(dataset):
    return [str(dataset.work / "features" / batch) for batch in dataset.annotated_batches]


def fitting_key(dataset):
    sources = [
        (recording.id, recording.details.get("animal"), dataset.simulated or stamp_of(recording.annotations))
        for recording in dataset.annotated
    ]
    return digest_of(dataset.settings.behavior, sources)


def classifier_made_here(dataset):
    fitter = project.fitter_of(dataset)
    return [str(fitter.classifier)] if fitter else []


rule compute_features:
    input:
        BATCH_RECEIPT + ".tracked",
    output:
        temp(directory("results/{dataset}/work/features/{batch}")),
    resources:
        **needs("classify"),
    shell:
        "exec {STEP:q} features {wildcards.dataset:q} {wildcards.batch:q} 2>&1"


rule fit_classifier:
    input:
        of_dataset(annotated_features),
    output:
        classifier=directory("results/{dataset}/classifier"),
        held_out=directory("results/{dataset}/work/held_out"),
        scores="results/{dataset}/behavior/scores.csv",
    params:
        key=of_dataset(fitting_key),
    wildcard_constraints:
        dataset=one_of(dataset for dataset in datasets.values() if dataset.annotated),
    threads: cores(4)
    resources:
        **needs("fit"),
    shell:
        "exec {STEP:q} fit {wildcards.dataset:q} 2>&1"


# Writes results/{dataset}/behavior/predictions/{recording}.csv for each recording of the batch.
# It computes their features as it goes, which takes less time than a job takes to start.
rule predict:
    input:
        BATCH_RECEIPT + ".tracked",
        of_dataset(classifier_made_here),
    output:
        BATCH_RECEIPT + ".predicted",
    params:
        round=round_of("predicted"),
        classifier=of_dataset(lambda dataset: "" if project.fitter_of(dataset) else stamp_of(dataset.classifier).digest),
    resources:
        **needs("classify"),
    shell:
        "exec {STEP:q} predict {wildcards.dataset:q} {wildcards.batch:q} 2>&1"


# The same for an annotated batch, from the classifiers that did not train on it.
rule publish_held_out:
    input:
        "results/{dataset}/work/held_out",
    output:
        BATCH_RECEIPT + ".published",
    params:
        round=round_of("published"),
    localrule: True
    shell:
        "exec {STEP:q} publish_held_out {wildcards.dataset:q} {wildcards.batch:q} 2>&1"


rule summarise:
    input:
        of_dataset(lambda dataset: [str(receipt(dataset, batch, classifying_stage(dataset, batch))) for batch in dataset.batches]),
    output:
        bouts="results/{dataset}/behavior/bouts.csv",
        summary="results/{dataset}/behavior/summary.csv",
    params:
        key=of_dataset(lambda dataset: digest_of([(one.id, one.details) for one in dataset.recordings])),
    localrule: True
    shell:
        "exec {STEP:q} summarise {wildcards.dataset:q} 2>&1"
