trained_here = [dataset for dataset in datasets.values() if dataset.trains]


def extraction_key(dataset, recordings):
    training = dataset.settings.training
    stamps = [(recording.id, dataset.simulated or recording.stamp) for recording in recordings]
    return digest_of(dataset.settings.shape, training.frames, training.objective, len(dataset.recordings), stamps)


def vgg_for(dataset):
    return [str(dataset.vgg / VGG_FILE)] if dataset.settings.training.perceptual_weight else []


# Compute nodes may have no network, and nothing waits in a queue for a model that cannot be trained.
rule fetch_vgg:
    output:
        "results/{dataset}/work/vgg16/" + VGG_FILE,
    params:
        key=of_dataset(lambda dataset: digest_of(dataset.vgg_source and stamp_of(dataset.vgg_source / VGG_FILE))),
    localrule: True
    shell:
        "exec {STEP:q} fetch_vgg {wildcards.dataset:q} 2>&1"


rule extract_frames:
    input:
        of_dataset(vgg_for),
        of_batch(simulated_videos),
    output:
        temp(directory("results/{dataset}/work/frames/{batch}")),
    params:
        step="extract",
        key=of_batch(extraction_key),
    threads: cores(4)
    resources:
        **needs("extract"),
    shell:
        "exec {STEP:q} {params.step} {wildcards.dataset:q} {wildcards.batch:q} 2>&1"


# A finished model is a source file: no rule makes it, so nothing that changes later replaces it.
# Inside a job the rule always applies, as an earlier attempt may have ended just after it was given up on.
rule train:
    input:
        of_dataset(lambda dataset: [str(dataset.frames / batch) for batch in dataset.batches]),
        of_dataset(vgg_for),
    output:
        "results/{dataset}/model/" + MANIFEST,
    wildcard_constraints:
        dataset=one_of(dataset for dataset in trained_here if not (dataset.has_model and workflow.is_main_process)),
    threads: cores(8)
    resources:
        **needs("train"),
    shell:
        "exec {STEP:q} train {wildcards.dataset:q} 2>&1"


# The new model is built beside the old one, which is then moved aside. The output is deleted when the run ends.
use rule train as train_again with:
    output:
        touch("results/{dataset}/retrain"),
    params:
        key=of_dataset(lambda dataset: digest_of(dataset.recipe)),
    wildcard_constraints:
        dataset=one_of(trained_here),


rule retrain:
    input:
        [str(dataset.retrained) for dataset in trained_here],
