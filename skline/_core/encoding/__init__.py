"""Features of an edge from its neighbours in the line graph, and their labels."""
