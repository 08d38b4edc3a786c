"""Equations that are sums of terms, found by genetic programming and refined on the free run."""
