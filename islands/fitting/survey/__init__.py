"""A first look at a log, before any search: its bad cells, dead times, feedback, and what it cannot tell."""
