"""Tree search on the emulator, its data sets, and imitation of it."""
