"""Cores, memory, threads, worker processes and compiled code."""
