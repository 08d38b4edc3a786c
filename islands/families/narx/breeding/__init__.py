"""Elite genetic programming on the one-step error."""
