"""What is worth knowing: reducts, backtests and learned thresholds."""
