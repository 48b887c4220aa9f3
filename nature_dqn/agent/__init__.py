"""The agent: the 2015 step, exploration, target rules and the Backend protocol."""
