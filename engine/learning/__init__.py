"""Learning a scorecard from precedents. It is the only floating point behind a decision, and no replay runs it."""
