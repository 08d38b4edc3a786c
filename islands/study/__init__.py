"""Repeated runs, and their statistics."""
