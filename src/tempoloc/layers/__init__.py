"""Building blocks for temporal networks. Tensors are (batch, time, channels)."""
