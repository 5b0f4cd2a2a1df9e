"""Writes models with sparse constants, as the converter does after pruning."""

from dataclasses import dataclass

import numpy as np

from arenite.schema import Model, writer


@dataclass(frozen=True)
class Encoding:
    """`listed` says which levels list their indices, and `blocks` maps an axis to a block size."""

    order: tuple
    listed: tuple
    blocks: dict
    index_type: str = "int32"

    def levels(self, values):
        """The stored values, and each level's extent with its starts and indices, if it has any."""
        for axis, size in self.blocks.items():
            split = values.reshape(*values.shape[:axis], -1, size, *values.shape[axis + 1 :])
            values = np.moveaxis(split, axis + 1, -1)
        nodes, levels = values.transpose(self.order)[None], []
        for is_listed in self.listed:
            kept = nodes.reshape(*nodes.shape[:2], -1).any(2) | (not is_listed)
            lists = [0, *kept.sum(1).cumsum()], kept.nonzero()[1]
            levels.append((nodes.shape[1], lists if is_listed else None))
            nodes = nodes[kept]
        return nodes, levels


class SparseWriter(writer._Writer):
    def __init__(self, sparse, encoding):
        super().__init__()
        self.sparse, self.encoding, self.pending = sparse, encoding, None
        self.values, self.levels = encoding.levels(sparse.data)

    def write(self, graph):
        return self.model(Model((graph,)))

    def buffer(self, tensor):
        if tensor is not self.sparse:
            return super().buffer(tensor)
        self.pending = self.table(
            "SparsityParameters",
            TraversalOrder=self.vector(self.encoding.order),
            BlockMap=self.vector(list(self.encoding.blocks)),
            DimMetadata=self.tables(self.level(*each) for each in self.levels),
        )
        data = self.builder.CreateByteVector(self.values.tobytes())
        self.buffers.append(self.table("Buffer", Data=data))
        return len(self.buffers) - 1

    def level(self, extent, lists):
        fields, dtype = {"DenseSize": extent}, self.encoding.index_type
        for name, items in zip(("ArraySegments", "ArrayIndices"), lists or (), strict=False):
            fields[name] = self.table(f"{dtype.title()}Vector", Values=self.vector(items, dtype))
            fields[f"{name}Type"] = ["int32", "uint16", "uint8"].index(dtype) + 1
        return self.table("DimensionMetadata", Format=int(bool(lists)), **fields)

    def table(self, kind, **fields):
        if kind == "Tensor":
            fields["Sparsity"], self.pending = self.pending, None
        return super().table(kind, **fields)
