"""Choosing frames to label, and the page on which that is done."""
