"""Local moves on the elites, judged by their free run."""
