"""Any Gymnasium environment with discrete actions, as the agent meets it."""
