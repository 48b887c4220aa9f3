"""Plays a network and scores it: while training, and under the paper's protocol."""
