"""Eclat: one resumable depth-first search, over whichever representation is cheapest."""
