"""The map of proposal confidences of BMN and G-TAD, computed only where there are proposals.

Sampling and the layer after it are both linear. So each step goes through each bin's weights first, and a
cell is then a sparse sum of those rows.
Cells that are no proposal still pass their biases on to their neighbours, so a rim of them is kept.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from tempoloc.layers.taps import TapTable

#: (start, end) of each proposal -> its taps: proposal, step, bin and weight, in arrays that broadcast.
Sampler = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]
#: The values of one clip that are worked on at a time. Larger buffers come fresh from the system each time.
_BAND = 1 << 21

#: Winograd's F(2, 3): two outputs of a kernel of 3 are OUT @ ((KERNEL @ taps) * (IN @ four inputs)).
_IN = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
_KERNEL = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_OUT = np.array([[1, 1, 1, 0], [0, 1, -1, -1]])


class CellConv(nn.Linear):
    """A 3 by 3 convolution from the cells `inputs` of a grid to the cells `outputs`; all others count as zero.

    It works on tiles of 2 by 2 cells in Winograd's way, with 16 products where the plain way has 36.
    """

    def __init__(self, width: int, inputs: np.ndarray, outputs: np.ndarray) -> None:
        super().__init__(9 * width, width)
        sources, targets = _tiles(inputs, 1), _tiles(outputs, 0)
        sources, targets = (numbers[targets.any(axis=1)] for numbers in (sources, targets))
        count, into, out_of = len(targets), np.kron(_IN, _IN), np.kron(_OUT, _OUT)
        tile, product, cell = np.nonzero(into * sources[:, None])
        self.gather = TapTable(
            product * count + tile, sources[tile, cell] - 1, into[product, cell], (16 * count, int(inputs.sum()))
        )
        tile, cell, product = np.nonzero(out_of * targets[..., None])
        self.spread = TapTable(
            targets[tile, cell] - 1, product * count + tile, out_of[cell, product], (int(outputs.sum()), 16 * count)
        )

    def forward(self, x: Tensor) -> Tensor:
        """(B, input cells, width) -> (B, output cells, width)."""
        transform = self.weight.new_tensor(np.kron(_KERNEL, _KERNEL))
        kernels = torch.einsum("pk,oki->pio", transform, self.weight.unflatten(1, (9, -1)))
        return self.spread((self.gather(x).unflatten(1, (16, -1)) @ kernels).flatten(1, 2)) + self.bias


def _tiles(cells: np.ndarray, rim: int) -> np.ndarray:
    """For each tile with a `rim` around it, the numbers of its `cells` from 1 up; 0 where there is none."""
    numbers = np.pad(np.cumsum(cells).reshape(cells.shape) * cells, [(rim, rim + size % 2) for size in cells.shape])
    side = 2 + 2 * rim
    return sliding_window_view(numbers, (side, side))[::2, ::2].reshape(-1, side**2)


class ProposalMap(nn.Module):
    """Two logits for each proposal: its IoU with an action, and whether that is high.

    `grid` (rows, columns, 2) has each cell's start and end step, or zeros if it is no proposal.
    `parts` cuts the input into runs of channels, each with its number of bins.
    `bounds` lists the proposals in the order of the output.
    """

    def __init__(
        self,
        grid: np.ndarray,
        sampler: Sampler,
        parts: Sequence[tuple[int, int]],
        hidden: int,
        width: int,
        kernel: int = 3,
    ) -> None:
        super().__init__()
        valid = grid[..., 1] > grid[..., 0]
        self.sizes, bins = [size for size, _ in parts], sum(count for _, count in parts)
        self.bounds, self.hidden = grid[valid], hidden
        cells: list[Any] = [valid]
        for _ in range(2):
            cells.insert(0, sliding_window_view(np.pad(cells[0], kernel // 2), (kernel, kernel)).any(axis=(2, 3)))
        proposal, step, part, weight = (array.ravel() for array in np.broadcast_arrays(*sampler(self.bounds)))
        shape = int(cells[0].sum()), int(self.bounds.max()) * bins
        table = TapTable(np.flatnonzero(valid[cells[0]])[proposal], step * bins + part, weight, shape)
        self.sample = table.bands(_BAND // hidden + 1)

        self.project = nn.ModuleList(_taps(size, hidden, count) for size, count in parts)
        self.bias = nn.Parameter(0.01 * torch.randn(hidden))
        self.narrow = nn.Linear(hidden, width)
        self.convs = nn.ModuleList(
            CellConv(width, *cells[i : i + 2]) if kernel == 3 else nn.Linear(width, width) for i in range(2)
        )
        self.out = nn.Linear(width, 2)

    def forward(self, x: Tensor) -> Tensor:
        """(B, T, channels) -> (B, proposals, 2)."""
        rows = [project(part) for project, part in zip(self.project, x.split(self.sizes, dim=-1), strict=True)]
        x = (torch.cat(rows, dim=-1) if len(rows) > 1 else rows[0]).view(len(x), -1, self.hidden)
        x = torch.cat([self.narrow((band(x) + self.bias).relu_()) for band in self.sample], dim=1).relu_()
        for conv in self.convs:
            x = conv(x).relu_()
        return self.out(x)


def _taps(inputs: int, outputs: int, taps: int) -> nn.Linear:
    """One matrix per tap, side by side, as large at first as those of one layer over all the taps."""
    layer = nn.Linear(inputs, taps * outputs, bias=False)
    layer.weight.data *= taps**-0.5
    return layer
