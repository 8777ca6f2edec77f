"""The network in training: its losses, its optimiser, and its validation."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, one_hot, pad, relu

from examples import Examples, ReplayBuffer
from mixtures import SPEECH, UNKNOWN
from network import CLASS_LAG_STEPS, STRIDE, VOICE_LAG_STEPS, Network, NetworkConfig, Output
from optimiser import Optimiser

SLOW_STEPS_PER_SECOND = 5


@dataclass
class StudentConfig(NetworkConfig):
    batch_size: int = 64
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    input_dropout: float = 0.06
    pause_weight: float = 3.0  # Pauses are a small fraction of speech, but vad must detect them.
    music_weight: float = 0.5
    causal_weight: float = 0.7
    teacher_fraction: float = 0.25  # The weight of the teacher's output in each class target.
    distillation_weight: float = 1.0  # Of the loss for predicting the teachers' outputs.

    @property
    def uses_teachers(self) -> bool:
        return self.teacher_fraction > 0 or self.distillation_weight > 0


def delay_steps(rows: Tensor, step_count: int, value: float = UNKNOWN) -> Tensor:
    return pad(rows, (0, 0, step_count, -step_count), value=value)


def get_slow_labels(labels: Tensor, lag_steps: int) -> Tensor:
    return delay_steps(labels, lag_steps)[:, STRIDE - 1 :: STRIDE].long()


def compute_binary_loss(log_odds: Tensor, targets: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    weights = (targets != UNKNOWN) * weight
    return binary_cross_entropy_with_logits(log_odds, targets.float().clamp(0.003, 0.997), weights)


def compute_balanced_error(predicted: Tensor, expected: Tensor, class_count: int) -> float:
    errors = [(predicted[expected == i] != i).float().mean() for i in range(class_count)]
    return 100 * float(torch.stack(errors).mean())


class Student(nn.Module):
    def __init__(self, config: StudentConfig, sample: Examples) -> None:
        super().__init__()
        self.config = config
        features, sounds = sample.features.float(), sample.teacher_sounds.float()
        self.mean = nn.Buffer(features.mean(dim=(0, 1))[: config.input_count])
        self.deviation = nn.Buffer(features.std(dim=(0, 1))[: config.input_count])
        self.sound_mean = nn.Buffer(sounds.mean(dim=(0, 1)))
        self.sound_deviation = nn.Buffer(sounds.std(dim=(0, 1)) + 1e-3)
        self.network = Network(config)
        # These layers predict the teachers' outputs from the summary. They are not exported.
        self.distillation_hidden = nn.Linear(self.network.heads.in_features, 384)
        self.sound_head = nn.Linear(384, sounds.shape[2])
        self.event_head = nn.Linear(self.network.heads.in_features, 2)
        self.state = nn.Buffer(torch.zeros(1, config.batch_size, config.gru_size))
        self.mean_losses = nn.Buffer(torch.zeros(8))
        self.loss_weights = nn.Buffer(
            torch.tensor(
                [config.causal_weight, 0.5 * config.music_weight, 1.2]
                + [1.0, config.music_weight, 2.0]
                + [config.distillation_weight, 0.3 * config.distillation_weight]
            )
        )
        self.to(features.device)
        self.optimiser = Optimiser(self, config.weight_decay)

    def standardise_features(self, features: Tensor) -> Tensor:
        copy = features[..., : len(self.mean)].to(torch.float32, copy=True)
        return copy.sub_(self.mean).div_(self.deviation)

    def compute_class_loss(self, logits: Tensor, classes: Tensor, teacher_events: Tensor) -> Tensor:
        speech, music = teacher_events.unbind(dim=2)
        speech = (1.5 * speech).clamp(max=1)  # The teacher's mean is lowered by pauses.
        teacher = torch.stack([(1 - speech) * music, (1 - speech) * (1 - music), speech], dim=2)
        targets = one_hot(classes.clamp(min=0), 3).float()
        targets = targets.lerp(teacher, self.config.teacher_fraction)
        losses = -((0.99 * targets + 0.01 / 3) * logits.log_softmax(dim=2)).sum(dim=2)
        return (losses * (classes != UNKNOWN) * torch.where(classes == SPEECH, 0.8, 1)).mean()

    def compute_losses(self, output: Output, batch: Examples) -> Tensor:
        """Returns the class, music and voice losses, causal and then delayed, and two more.

        Those are for predicting YAMNet's logits and the event teacher's probabilities.
        """
        terms = []
        heads = self.network.heads(output.summary).split(4, dim=2)
        for i, (class_lag, voice_lag) in enumerate([(0, 0), (CLASS_LAG_STEPS, VOICE_LAG_STEPS)]):
            labels = get_slow_labels(batch.labels, class_lag)
            events = delay_steps(batch.teacher_events, class_lag // STRIDE, 0.5)
            logits = heads[i][..., :3]
            terms.append(self.compute_class_loss(logits, labels[..., 0], events))
            terms.append(compute_binary_loss(heads[i][..., 3], labels[..., 1]))
            labels = delay_steps(batch.labels, voice_lag)
            weight = torch.where(labels[..., 3] == 1, self.config.pause_weight, 1.0)
            terms.append(compute_binary_loss(output.voice[..., i], labels[..., 2], weight))
        summaries = output.summary.unflatten(1, (-1, SLOW_STEPS_PER_SECOND)).mean(dim=2)
        sounds = self.sound_head(relu(self.distillation_hidden(summaries)))
        targets = (batch.teacher_sounds - self.sound_mean) / self.sound_deviation
        terms.append((sounds - targets).square().mean())
        delayed_events = delay_steps(batch.teacher_events, CLASS_LAG_STEPS // STRIDE, 0.5)
        event_logits = self.event_head(output.summary)
        terms.append(compute_binary_loss(event_logits, delayed_events))
        return torch.stack(terms)

    def train_step(self, replay_buffer: ReplayBuffer) -> None:
        batch = replay_buffer.draw_batch(self.config.batch_size)
        device = batch.features.device
        mask = torch.ones(self.config.batch_size, 1, len(self.mean), device=device)
        features = self.standardise_features(batch.features)
        features *= dropout(mask, self.config.input_dropout)
        with torch.autocast("cuda", torch.bfloat16, device.type == "cuda", cache_enabled=False):
            output = self.network(features, self.state)
        losses = self.compute_losses(output, batch)
        self.zero_grad()
        (losses * self.loss_weights).sum().backward()
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        self.optimiser.step()
        self.mean_losses.lerp_(losses.detach(), 0.01)
        # Carry the GRU state into 70% of the next batch, so that it stays stable on long streams.
        self.state.copy_(output.state.detach() * (torch.rand_like(self.state[..., :1]) < 0.7))

    @torch.no_grad()
    def compute_errors(self, examples: Examples) -> dict[str, float]:
        """Returns balanced error rates, in per cent, with no smoothing."""
        output = self.network.eval()(self.standardise_features(examples.features))
        self.network.train()
        causal, delayed = self.network.heads(output.summary).split(4, dim=2)
        live_classes = get_slow_labels(examples.labels, 0)[..., 0]
        classes, has_music, *_ = get_slow_labels(examples.labels, CLASS_LAG_STEPS).unbind(dim=2)
        is_speech = classes == SPEECH
        activity = delay_steps(examples.labels, VOICE_LAG_STEPS)[..., 2]
        return {
            "class": compute_balanced_error(delayed[..., :3].argmax(dim=2), classes, 3),
            "live": compute_balanced_error(causal[..., :3].argmax(dim=2), live_classes, 3),
            "music": compute_balanced_error(delayed[is_speech][:, 3] > 0, has_music[is_speech], 2),
            "voice": compute_balanced_error(output.voice[..., 1] > 0, activity, 2),
        }
