"""The version of hpd."""

__version__ = "0.2.0"
