"""From records to one chosen model."""
