"""Defines the default model's network and output heads in PyTorch, to match the C++ network."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

MIDDLE_STRIDE = 5  # Fast steps (20 ms) per middle step.
STRIDE = 10  # Fast steps per slow step, which is one clip.
CLASS_LAG_STEPS = 54  # From the end of a clip to the centre of the fifth clip before it.
VOICE_LAG_STEPS = 10


@dataclass
class NetworkConfig:
    input_count: int = 198  # The network takes this many of the first features: 198 or 166.
    fast_size: int = 64
    fast_conv_count: int = 2
    middle_size: int = 96
    slow_size: int = 128
    slow_conv_count: int = 0
    gru_size: int = 176
    voice_size: int = 32
    dropout: float = 0.1


class Conv(nn.Linear):
    """A causal convolution: a dense layer over the current and previous steps."""

    def __init__(
        self, input_size: int, output_size: int, tap_count: int = 1, dilation: int = 1
    ) -> None:
        super().__init__(tap_count * input_size, output_size)
        self.lags = [tap * dilation for tap in range(1, tap_count)]

    def forward(self, x: Tensor) -> Tensor:
        if self.lags:
            x = torch.cat([x, *(pad(x, (0, 0, lag, -lag)) for lag in self.lags)], dim=2)
        return super().forward(x)


class ResidualConv(Conv):
    def __init__(self, size: int, tap_count: int, dilation: int) -> None:
        super().__init__(size, size, tap_count, dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + relu(super().forward(x))


class Output(NamedTuple):
    summary: Tensor  # Per slow step: the slow path's output and the GRU's, concatenated.
    voice: Tensor  # Per fast step: the speech logits for this step and VOICE_LAG_STEPS earlier.
    state: Tensor


def upsample_slow_steps(slow: Tensor, step_count: int) -> Tensor:
    """Returns the most recent complete slow step for each of `step_count` fast steps."""
    repeated = slow[:, :, None].expand(-1, -1, STRIDE, -1).flatten(1, 2)
    return pad(repeated, (0, 0, STRIDE - 1, 0))[:, :step_count]


def pool_steps(x: Tensor, stride: int) -> Tensor:
    """Returns the mean and the maximum of each `stride` steps."""
    groups = x.unflatten(1, (-1, stride))
    return torch.cat([groups.mean(dim=2), groups.max(dim=2).values], dim=2)


class ConvStack(nn.Sequential):
    """Residual convolutions of two taps, whose dilations double."""

    def __init__(self, size: int, layer_count: int) -> None:
        super().__init__(*(ResidualConv(size, 2, 2**index) for index in range(layer_count)))


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.input = Conv(config.input_count, config.fast_size)
        self.fast_convs = ConvStack(config.fast_size, config.fast_conv_count)
        self.middle = Conv(2 * config.fast_size, config.middle_size)
        self.slow = Conv(2 * config.middle_size, config.slow_size)
        self.slow_convs = ConvStack(config.slow_size, config.slow_conv_count)
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(config.slow_size, config.gru_size, batch_first=True)
        self.context = Conv(config.gru_size, config.voice_size)
        self.voice0 = Conv(config.fast_size, config.voice_size)
        self.voice_convs = nn.Sequential(
            ResidualConv(config.voice_size, tap_count=2, dilation=2),
            ResidualConv(config.voice_size, tap_count=3, dilation=3),
            ResidualConv(config.voice_size, tap_count=3, dilation=9),
        )
        self.activity = Conv(config.voice_size, 2)
        # Three class logits and a music logit, for the current step and CLASS_LAG_STEPS earlier.
        self.heads = nn.Linear(config.slow_size + config.gru_size, 8)

    def forward(self, features: Tensor, state: Tensor | None = None) -> Output:
        """`features` has shape (batch, step, feature). The step count is a multiple of STRIDE."""
        fast = self.fast_convs(relu(self.input(features)))
        middle = relu(self.middle(pool_steps(fast, MIDDLE_STRIDE)))
        pooled = pool_steps(middle, STRIDE // MIDDLE_STRIDE)
        slow = self.slow_convs(relu(self.slow(pooled))).float()
        with torch.autocast(features.device.type, enabled=False):
            gru_output, next_state = self.gru(self.dropout(slow), state)
        context = upsample_slow_steps(self.context(gru_output), fast.shape[1])
        voice = self.activity(self.voice_convs(relu(self.voice0(fast) + context)))
        return Output(torch.cat([slow, gru_output], dim=2), voice.float(), next_state)
