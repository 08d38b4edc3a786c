"""Tables in, run folders out."""
