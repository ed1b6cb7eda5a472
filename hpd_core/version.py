"""The installed version of hpd."""

from importlib.metadata import version

__version__ = version("hpd")
