"""From records to a folder of results, knowing no family."""
