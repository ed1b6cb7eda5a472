"""The version of hpd."""

__version__ = "0.1.0"
