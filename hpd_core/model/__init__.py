"""The networks, and the folder that stores them. Crop coordinates are (x, y), from -1 to 1 across the crop."""
