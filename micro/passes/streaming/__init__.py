"""Meets a memory budget by running chains of layers a band of rows at a time.

stages.py says which steps can work on rows, and chains.py which runs of them can be streamed.
schedule.py orders the bands of one chain, loops.py turns that order into counted loops over line
buffers, and search.py chooses among the chains.
"""

from .search import stream_rows

__all__ = ["stream_rows"]
