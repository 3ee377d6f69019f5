"""Low-pass filters against temporal aliasing. A cutoff is a fraction of the Nyquist rate."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MIN_CUTOFF = 0.05


class LowPassHalving(nn.Module):
    """Halve the rate of a sequence after a sinc filter (Eq. 4 and 12 of the low-pass paper).

    Output step j stands for input steps 2j and 2j + 1, and has a cutoff of its own, predicted from
    those two. The six taps are windowed and sum to 1 over the real steps, so a constant passes
    unchanged even at an edge. With `filtered` off, every second step is taken as it is.
    """

    offsets: Tensor
    window: Tensor

    def __init__(self, width: int, filtered: bool = True) -> None:
        super().__init__()
        self.cutoff = nn.Linear(2 * width, 1) if filtered else None
        if self.cutoff is not None:
            nn.init.zeros_(self.cutoff.weight)
            nn.init.constant_(self.cutoff.bias, -0.5)
        offsets = torch.arange(6) - 2.5
        self.register_buffer("offsets", offsets, persistent=False)
        self.register_buffer("window", torch.cos(torch.pi * offsets / 7) ** 2, persistent=False)

    def cutoffs(self, pairs: Tensor) -> Tensor:
        """(B, T / 2, 2C) -> (B, T / 2, 1) in (MIN_CUTOFF, 1); 0.5 is the new Nyquist rate."""
        assert self.cutoff is not None
        return MIN_CUTOFF + (1 - MIN_CUTOFF) * self.cutoff(F.layer_norm(pairs, pairs.shape[-1:])).sigmoid()

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(B, T, C) and its mask (B, T, 1), T even -> (B, T / 2, C) and its mask."""
        if self.cutoff is None:
            return x[:, ::2], mask[:, ::2]
        x = x * mask
        phase = torch.pi * self.cutoffs(x.unflatten(1, (-1, 2)).flatten(2)) * self.offsets
        taps = phase.sin() / phase * self.window
        gain = (taps[..., None] * _six_taps(mask)).sum(2).clamp(min=0.1)
        return (taps[..., None] * _six_taps(x)).sum(2) / gain, mask[:, ::2]


def _six_taps(x: Tensor) -> Tensor:
    """(B, T, C) -> (B, T / 2, 6, C): steps 2j - 2 to 2j + 3 for each j."""
    pairs = F.pad(x, (0, 0, 2, 2)).unflatten(1, (-1, 2))
    return torch.cat([pairs[:, :-2], pairs[:, 1:-1], pairs[:, 2:]], dim=2)
