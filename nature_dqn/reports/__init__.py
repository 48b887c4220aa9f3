"""Figures and tables from runs and sweeps."""
