"""Finding the animal against its arena, which gives the examples that a model learns from."""
