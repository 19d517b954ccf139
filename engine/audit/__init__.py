"""How decisions came about: explanations, histories, differences, what-ifs and lineage."""
