format_version: 1
datasets:
  simulated:
    model: model
    classifier: classifier
