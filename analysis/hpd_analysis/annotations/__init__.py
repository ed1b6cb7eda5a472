"""Behaviour as people have annotated it, in whichever tool."""
