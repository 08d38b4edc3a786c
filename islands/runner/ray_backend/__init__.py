"""Islands on Ray actors. No other package imports Ray."""
