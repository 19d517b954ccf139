"""Learning a scorecard from precedents. This is the only floating point behind a decision, and a replay never runs it."""
