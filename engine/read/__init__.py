"""Questions about one snapshot, and the results that answer them."""
