"""Finding the animal against its arena, and cutting crops around it."""
