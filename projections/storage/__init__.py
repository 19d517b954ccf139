"""The tables that keep projections, their caches, and all the SQL on them."""
