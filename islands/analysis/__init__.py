"""What a model does, and how far it can be trusted."""
