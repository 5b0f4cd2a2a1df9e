"""The geometry of a window that slides over an NHWC image."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..schema import Options, Shape
from .checks import require
from .primitive import Primitive, Step

Pair = tuple[int, int]  # rows, columns
_MAX_REACH = 1 << 15  # keeps every product of a coordinate and a step within 32 bits


@dataclass(frozen=True)
class Window:
    size: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)  # above and to the left; the output's shape implies the rest

    @staticmethod
    def of(options: Options, image: Shape, size: Pair) -> tuple[Window, Pair]:
        """The window that the options describe over an NHWC shape, and the output's extents."""
        stride = options["stride_h"], options["stride_w"]
        dilation = options.get("dilation_h_factor", 1), options.get("dilation_w_factor", 1)
        window = Window(size, stride, dilation)
        require(
            min(*size, *stride, *dilation) > 0
            and max(*stride, *dilation, *window.reach) <= _MAX_REACH,
            f"window {size}, stride {stride} or dilation {dilation} is not in 1..{_MAX_REACH}",
        )
        extents, padding = [], []
        for extent, reach, step in zip(image[1:3], window.reach, stride, strict=True):
            usable = extent if options["padding"] == "SAME" else extent - reach + 1
            require(usable > 0, f"a window of {window.reach} does not fit the image {list(image)}")
            extents.append(-(-usable // step))
            padding.append(max(0, (extents[-1] - 1) * step + reach - extent) // 2)
        return replace(window, padding=(padding[0], padding[1])), (extents[0], extents[1])

    @property
    def reach(self) -> Pair:
        """How many rows and columns lie between the first tap and the last, both included."""
        rows, columns = ((n - 1) * gap + 1 for n, gap in zip(self.size, self.dilation, strict=True))
        return rows, columns

    def padded_extents(self, output: Shape) -> Pair:
        """The rows and columns that the windows of an NHWC output cover, padding included."""
        rows, columns = ((output[1 + i] - 1) * self.stride[i] + self.reach[i] for i in (0, 1))
        return rows, columns

    def has_padding(self, source: Shape, output: Shape) -> bool:
        covered = self.padded_extents(output)
        return any(self.padding[i] or covered[i] > source[1 + i] for i in (0, 1))

    def interior(self, source: np.ndarray, padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The part of `padded` that the image fills, and the part of the image that fills it."""
        top, left = self.padding
        inside = padded[:, top : top + source.shape[1], left : left + source.shape[2]]
        return inside, source[:, : inside.shape[1], : inside.shape[2]]

    def taps(self, padded: np.ndarray) -> np.ndarray:
        """A view of a padded image as [batch, row, column, tap row, tap column, channel]."""
        view = np.lib.stride_tricks.sliding_window_view(padded, self.reach, axis=(1, 2))  # type: ignore
        (down, across), (gap_down, gap_across) = self.stride, self.dilation
        return np.moveaxis(view[:, ::down, ::across, :, ::gap_down, ::gap_across], 3, 5)

    def geometry(self, source: Shape, output: Shape) -> dict[str, int]:
        """The fields of ar_window."""
        pairs = {
            "input": source[1:3],
            "output": output[1:3],
            "filter": self.size,
            "stride": self.stride,
            "dilation": self.dilation,
            "padding": self.padding,
        }
        fields = {
            f"{name}_{axis}": pair[i] for name, pair in pairs.items() for i, axis in enumerate("yx")
        }
        return fields | {
            "batches": source[0],
            "input_channels": source[3],
            "output_channels": output[3],
        }

    def lead_bytes(self, step: Step, pixels_ahead: int = 1) -> int:
        """The overlap lead of a kernel that goes through the output's pixels in order.

        It may write `pixels_ahead` pixels, from the first whose window it has yet to read.
        """
        source, output = step.inputs[0], step.outputs[0]
        batches, rows, columns, _ = output.shape
        first_row, first_column = (
            np.clip(np.arange(output.shape[1 + i]) * self.stride[i] - self.padding[i], 0, None)
            for i in (0, 1)
        )
        images = np.arange(batches)[:, None, None] * source.shape[1]
        first_read = ((images + first_row[:, None]) * source.shape[2] + first_column).reshape(-1)
        still_needed = np.minimum.accumulate(first_read[::-1])[::-1]
        written = np.minimum(np.arange(still_needed.size) + pixels_ahead, batches * rows * columns)
        source_pixel, output_pixel = (v.shape[3] * v.dtype.itemsize for v in (source, output))
        return max(0, int((written * output_pixel - still_needed * source_pixel).max()))


@dataclass(frozen=True, eq=False)
class Windowed(Primitive):
    """Its first input and its output are NHWC, and each output pixel depends on one window."""

    window: Window

    def independent_axes(self, step: Step) -> int:
        return 1
