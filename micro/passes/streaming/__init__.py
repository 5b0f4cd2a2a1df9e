"""Meets a memory budget by running chains of layers a band of rows at a time.

stages.py says which steps can work on rows, schedule.py orders the bands of one chain, loops.py
turns that order into counted loops over line buffers, and search.py chooses the chains.
"""

from .search import stream_rows

__all__ = ["stream_rows"]
