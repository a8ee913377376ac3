"""Embed and cluster the edges of a network."""
