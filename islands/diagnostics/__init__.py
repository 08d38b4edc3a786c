"""How far a model can be trusted, judged on records."""
