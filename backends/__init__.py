"""The backends that ship with nature-dqn. The core finds them through entry points."""
