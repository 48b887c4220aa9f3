"""The functions that `nature_dqn` offers. They join the core to the tools that open files."""
