"""The user's own equations, whose parameters are fitted, and to which a search may add terms."""
