"""Runs a model layer by layer beside another runtime, to find where the two part."""
