"""The sound event network in training: its losses, its optimiser, and its validation."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from event_network import LAG_STEPS, LOGIT_SCALE, EventNetwork, EventNetworkConfig
from optimiser import Optimiser
from source_bank import PRESENT, UNKNOWN, SourceBank
from spectrum_mixer import Programmes


@dataclass
class EventStudentConfig(EventNetworkConfig):
    learning_rate: float = 5e-3
    weight_decay: float = 0.1
    background_weight: float = 1.0  # In the class loss, of programmes with no foreground event.
    # These three losses make the embedding useful for classes that are not built in.
    distillation_weight: float = 1.0  # For predicting YAMNet's logits.
    label_weight: float = 0.1  # For predicting an event's label, of all those in labels.csv.
    recording_weight: float = 0.1  # For predicting which recording an event is.


def compute_weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-3)


def compute_average_precision(scores: Tensor, is_present: Tensor) -> float:
    hits = is_present[scores.argsort(descending=True)].float()
    precisions = hits.cumsum(0) / torch.arange(1, len(hits) + 1, device=hits.device)
    return float(compute_weighted_mean(precisions, hits))


class CosineHead(nn.Module):
    def __init__(self, input_size: int, class_count: int) -> None:
        super().__init__()
        # The first dimension leaves this large matrix to Adam.
        self.centres = nn.Parameter(0.1 * torch.randn(1, class_count, input_size))

    def forward(self, embeddings: Tensor, classes: Tensor) -> Tensor:
        """Returns the loss of each row."""
        cosines = normalize(embeddings) @ normalize(self.centres[0]).T
        return cross_entropy(25 * cosines, classes, reduction="none")


class EventStudent(nn.Module):
    def __init__(self, config: EventStudentConfig, bank: SourceBank) -> None:
        super().__init__()
        self.config, self.bank = config, bank
        self.network = EventNetwork(config)
        self.sound_head = nn.Linear(config.embedding_size, bank.sound_logits.shape[1])
        self.label_head = CosineHead(config.embedding_size, len(bank.label_names))
        self.recording_head = CosineHead(config.embedding_size, len(bank.sources))
        self.mean_losses = nn.Buffer(torch.zeros(4))
        self.to(bank.device)
        weights = [1, config.distillation_weight, config.label_weight, config.recording_weight]
        self.loss_weights = torch.tensor(weights, device=bank.device)
        self.sound_deviation, self.sound_mean = torch.std_mean(bank.sound_logits.float(), dim=0)
        self.optimiser = Optimiser(self, config.weight_decay)

    def compute_losses(self, embeddings: Tensor, batch: Programmes) -> Tensor:
        embeddings = embeddings[:, LAG_STEPS:]
        targets = batch.targets[:, :-LAG_STEPS]
        class_losses = binary_cross_entropy_with_logits(
            self.network.classify(embeddings),
            (targets == PRESENT) * 0.99,
            (targets != UNKNOWN).float(),
            reduction="none",
        )
        is_dominant = batch.is_dominant[..., :-LAG_STEPS]
        rows = torch.where(is_dominant, batch.teacher_rows[..., :-LAG_STEPS], -1).amax(dim=1)
        sounds = (self.bank.sound_logits[rows.relu()] - self.sound_mean) / self.sound_deviation
        sound_losses = (self.sound_head(LOGIT_SCALE * embeddings) - sounds).square().mean(dim=2)
        event_embeddings = (is_dominant.float() @ embeddings).flatten(0, 1)
        has_event, recordings = is_dominant.any(dim=2).flatten(), batch.recording_indices.flatten()
        labels = self.bank.label_indices[recordings]
        is_background = ~batch.is_dominant.flatten(1).any(dim=1, keepdim=True)
        class_weights = torch.where(is_background, self.config.background_weight, 1.0)
        losses = [
            (class_losses.sum(dim=2) * class_weights).mean(),
            compute_weighted_mean(sound_losses, rows >= 0),
            compute_weighted_mean(
                self.label_head(event_embeddings, labels), has_event & (labels > 0)
            ),
            compute_weighted_mean(self.recording_head(event_embeddings, recordings), has_event),
        ]
        return torch.stack(losses)

    def train_step(self, batch: Programmes) -> None:
        with torch.autocast("cuda", torch.bfloat16, batch.log_mel.is_cuda, cache_enabled=False):
            embeddings = self.network(batch.log_mel)
        losses = self.compute_losses(embeddings, batch)
        self.zero_grad()
        (losses * self.loss_weights).sum().backward()
        nn.utils.clip_grad_norm_(self.parameters(), 2.0)
        self.optimiser.step()
        self.mean_losses.lerp_(losses.detach(), 0.02)

    @torch.no_grad()
    def compute_mean_precision(self, batches: list[Programmes]) -> float:
        """Returns the mean over the classes of the steps' average precision, in per cent."""
        self.network.eval()
        logits = torch.cat([self.network.classify(self.network(b.log_mel)) for b in batches])
        self.network.train()
        targets = torch.cat([batch.targets for batch in batches])[:, :-LAG_STEPS].flatten(0, 1)
        precisions = [
            compute_average_precision(
                scores[column != UNKNOWN], column[column != UNKNOWN] == PRESENT
            )
            for scores, column in zip(logits[:, LAG_STEPS:].flatten(0, 1).T, targets.T)
            if (column == PRESENT).any()
        ]
        return 100 * sum(precisions) / len(precisions)
