"""Spectral clustering for the command line. The modules are not a public interface."""

__version__ = "0.2.0"
