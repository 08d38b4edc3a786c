"""What every layer shares: the search interface, records, errors and compilation."""
