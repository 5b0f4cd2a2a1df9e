"""Primitives that compute with elements: one at a time, along rows, or over axes."""
