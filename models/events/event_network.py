"""Defines the sound event network in PyTorch, to match lib/features/event_embedder.cpp."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize, pad, relu

from event_classes import CLASSES
from model_file import Layer
from network import Conv

LAG_STEPS = 5  # An output describes the step that is this many before it.
BAND_COUNT = 64
# The (time, frequency) tap counts and strides of each block's convolution.
BLOCK_SHAPES = (((8, 4), (5, 2)), ((3, 3), (1, 2)), ((3, 3), (2, 2)), ((3, 3), (2, 2)))
LOGIT_SCALE = 12


@dataclass
class EventNetworkConfig:
    channel_counts: tuple[int, ...] = (32, 32, 96, 128)
    context_size: int = 256
    embedding_size: int = 256
    dropout: float = 0.1


def fold_batch_norm(weight: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Layer:
    assert norm.running_mean is not None and norm.running_var is not None
    scales = norm.weight / (norm.running_var + norm.eps).sqrt()
    return weight * scales[:, None], norm.bias - norm.running_mean * scales


class Conv2d(nn.Module):
    """Causal in time. The first layer's kernels mostly sum to 0, and so ignore the level."""

    def __init__(
        self, input_count: int, output_count: int, taps: tuple[int, int], strides: tuple[int, int]
    ) -> None:
        super().__init__()
        self.weight = nn.Conv2d(input_count, output_count, taps).weight
        self.norm = nn.BatchNorm2d(output_count)
        self.strides = strides

    def get_kernels(self) -> Tensor:
        if self.weight.shape[1] > 1:
            return self.weight
        centred = self.weight - self.weight.mean(dim=(2, 3), keepdim=True)
        return torch.cat([self.weight[:4], centred[4:]])

    def forward(self, x: Tensor) -> Tensor:
        x = pad(x, (0, 0, self.weight.shape[2] - self.strides[0], 0))
        x = torch.conv2d(x, self.get_kernels(), None, self.strides, (0, 1))
        return self.norm(x.contiguous(memory_format=torch.channels_last)).relu_()

    def export_layer(self) -> Layer:
        return fold_batch_norm(self.get_kernels().permute(0, 2, 3, 1).flatten(1), self.norm)


class Conv1d(nn.Module):
    def __init__(self, input_size: int, output_size: int, dilation: int = 0) -> None:
        super().__init__()
        self.conv = Conv(input_size, output_size, 2 if dilation else 1, dilation)
        self.conv.register_parameter("bias", None)
        self.norm = nn.BatchNorm1d(output_size)

    def forward(self, x: Tensor) -> Tensor:
        return relu(self.norm(self.conv(x).flatten(0, 1))).unflatten(0, x.shape[:2])

    def export_layer(self) -> Layer:
        return fold_batch_norm(self.conv.weight, self.norm)


class EventNetwork(nn.Module):
    def __init__(self, config: EventNetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.blocks = nn.ModuleDict()
        input_count = 1
        for index, (taps, strides) in enumerate(BLOCK_SHAPES):
            count = config.channel_counts[index]
            self.blocks[f"block{index + 1}-1"] = Conv2d(input_count, count, taps, strides)
            input_count = count
        size = config.context_size
        self.projection = Conv1d(input_count * BAND_COUNT >> len(BLOCK_SHAPES), size)
        self.context = nn.ModuleList(Conv1d(size, size, 2**index) for index in range(4))
        self.embedding = Conv1d(size, config.embedding_size)
        self.classifier = nn.Linear(config.embedding_size, len(CLASSES))
        nn.init.constant_(self.classifier.bias, -4.5)

    def forward(self, log_mel: Tensor) -> Tensor:
        """Returns an embedding of unit length for each step."""
        x = log_mel[:, None]
        for layer in self.blocks.values():
            x = layer(x)
        x = x.permute(0, 2, 3, 1).flatten(2)
        x = self.projection(dropout(x, self.config.dropout, self.training))
        for layer in self.context:
            x = x + dropout(layer(x), self.config.dropout, self.training)
        return normalize(self.embedding(x).float(), dim=2)

    def classify(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.classifier(LOGIT_SCALE * embeddings)
        return logits

    def export_layers(self) -> dict[str, Layer]:
        modules = {**self.blocks, "projection": self.projection, "embedding": self.embedding}
        modules |= {f"context{number}": layer for number, layer in enumerate(self.context, start=1)}
        layers = {f"network.{name}": module.export_layer() for name, module in modules.items()}
        return layers | {"classifier": (LOGIT_SCALE * self.classifier.weight, self.classifier.bias)}
