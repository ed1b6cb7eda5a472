"""Fitting, testing, storing and applying behaviour classifiers."""
