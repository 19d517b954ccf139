"""Results for people to look at: text, notebooks, pictures and the report."""
