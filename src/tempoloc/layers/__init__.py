"""Building blocks for temporal networks. Tensors are (batch, time, channels).

The low-pass layers named here are public, and need nothing else of tempoloc.
"""

from tempoloc.layers.lowpass import LowPass, LowPassHalving, LowPassSampling
from tempoloc.layers.mixture import TemporalMixture
from tempoloc.layers.pooling import LowPassConsensus, LowPassPooling

__all__ = ["LowPass", "LowPassConsensus", "LowPassHalving", "LowPassPooling", "LowPassSampling", "TemporalMixture"]
