"""From a recording and a model to a trajectory file."""
