"""What people do with a log: append to it, ask it questions, replay scenarios and import tables."""
