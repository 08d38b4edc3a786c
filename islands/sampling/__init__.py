"""From signals as they were logged to a record at even steps."""
