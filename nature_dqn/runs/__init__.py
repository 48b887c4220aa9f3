"""Training runs: the loop, the run folder and checkpoints."""
