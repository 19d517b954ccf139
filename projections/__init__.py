"""What follows from the log: blocks, evidence, probabilities and regions. All of it can be rebuilt."""
