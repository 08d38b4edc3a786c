"""Nonlinear system identification on Ray islands."""
