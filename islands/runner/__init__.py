"""Runs any search on islands, in process or on Ray."""
