"""Weighted kernel regression on few measured samples and a rough simulator."""
