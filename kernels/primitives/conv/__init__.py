"""Sums of products: convolution in all its forms, and matrix multiplication as its 1x1 case."""

from .filters import Arithmetic, Filters
from .primitive import Conv, convolve, multiply_rows

__all__ = ["Arithmetic", "Conv", "Filters", "convolve", "multiply_rows"]
