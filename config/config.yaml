# An example project, which runs as it stands: `snakemake --cores 2`. Every setting is listed in docs/settings.md.
format_version: 1

datasets:
  # A dataset is one kind of animal in one kind of set-up, and gets one model.
  simulated:
    simulate:  # in place of real recordings, which are listed in recordings.csv
      recordings: 3
      seconds: 40
    report:
      title: A simulated animal

  # mice:
  #   training:
  #     seed: 1
  #   report:
  #     title: Open field, cohort 1
  #
  # mice_later:
  #   model: results/mice/model            # the same keypoints, with no new training
  #   classifier: results/mice/classifier
