"""Pictures of what a network expects, how it sorts states, and what it looks at."""
