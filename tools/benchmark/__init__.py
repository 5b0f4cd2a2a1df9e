"""Reproduces the figures of docs/performance.md: python -m arenite.tools.benchmark CASES"""
