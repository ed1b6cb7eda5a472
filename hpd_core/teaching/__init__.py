"""Teaching a model named points from a few labelled frames."""
