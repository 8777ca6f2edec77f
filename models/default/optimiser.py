"""Optimises hidden weight matrices with Muon (Jordan et al. 2024), and the rest with AdamW."""

import torch
from torch import Tensor, nn


def orthogonalise_matrix(matrix: Tensor) -> Tensor:
    """Applies Newton-Schulz iterations, which bring every singular value close to 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if is_tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x.T if is_tall else x


class Optimiser:
    """`learning_rate` is a tensor, so that it can change between replays of a CUDA graph."""

    def __init__(self, module: nn.Module, weight_decay: float) -> None:
        parameters = list(module.parameters())
        self.matrices = [p for p in parameters if p.ndim > 1 and min(p.flatten(1).shape) > 8]
        self.momenta = [torch.zeros_like(p) for p in self.matrices]
        self.learning_rate = torch.zeros((), device=parameters[0].device)
        self.adam = torch.optim.AdamW(
            [p for p in parameters if not any(p is matrix for matrix in self.matrices)],
            self.learning_rate,
            weight_decay=0.01,
            capturable=self.learning_rate.is_cuda,
        )
        self.decay = weight_decay

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        decay_factor = 1 - self.learning_rate * self.decay
        for matrix, momentum in zip(self.matrices, self.momenta):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.05)
            update = orthogonalise_matrix(matrix.grad.lerp(momentum, 0.95).flatten(1))
            # Scale the update to the typical RMS of an Adam update.
            scale = 0.2 * max(update.shape) ** 0.5
            update = update.reshape(matrix.shape)
            matrix.mul_(decay_factor).addcmul_(update, self.learning_rate, value=-scale)
