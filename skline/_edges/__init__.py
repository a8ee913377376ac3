"""Coded edges, and the one interface through which a fit reaches them."""
