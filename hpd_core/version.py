"""The version of hpd."""

__version__ = "0.3.0"
