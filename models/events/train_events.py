#!/usr/bin/env python3
"""Trains the network of the model `events`. Resumes from the last checkpoint, if there is one."""

import argparse
import json
import time
from functools import partial

import torch

from checkpoint import CHECKPOINT_INTERVAL_SECONDS, load_checkpoint, save_checkpoint
from event_student import EventStudent, EventStudentConfig
from source_bank import SourceBank, add_corpus_arguments
from spectrum_mixer import SpectrumMixer
from step_runner import StepRunner
from teachers import Teachers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_arguments(parser)
    parser.add_argument("--minutes", type=float, default=72, help="the duration of this run")
    parser.add_argument("--batch-size", type=int, default=32, help="in programmes of 10 s")
    parser.add_argument("--validation-programmes", type=int, default=1024)
    parser.add_argument(
        "--students",
        type=json.loads,
        default={"events": {}},
        help="networks to train on the same audio, as JSON: a name and EventStudentConfig for each",
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    start_time = time.monotonic()
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(2008)
    teachers = Teachers(args.corpus)
    validation_mixer = SpectrumMixer(SourceBank(args, "validation", teachers), 32)
    validation = [
        validation_mixer.make_programmes() for _ in range(args.validation_programmes // 32)
    ]
    bank = SourceBank(args, "train", teachers)
    students = {
        name: EventStudent(EventStudentConfig(**fields), bank)
        for name, fields in args.students.items()
    }
    checkpoint_path = args.work / "checkpoint.pt"
    step_count, first_progress = load_checkpoint(students, checkpoint_path)
    torch.manual_seed(step_count)

    mixer = SpectrumMixer(bank, args.batch_size)
    batch, next_batch = mixer.make_programmes(), mixer.make_programmes()

    def mix_next_batch() -> None:
        torch._foreach_copy_(next_batch, mixer.make_programmes())

    runners = [StepRunner(partial(s.train_step, batch), bank.device) for s in students.values()]
    runners.append(StepRunner(mix_next_batch, bank.device))
    loop_start_time = checkpoint_time = time.monotonic()
    available_seconds = max(start_time + 60 * args.minutes - loop_start_time, 1)
    progress = first_progress
    while progress < 1:
        schedule = min(progress * 30 + 0.01, 1, (1.003 - progress) / 0.7)
        for student in students.values():
            student.optimiser.learning_rate.fill_(student.config.learning_rate * schedule)
        for runner in runners:
            runner.start_steps(1)
        for runner in runners:
            runner.wait_for_steps()
        torch._foreach_copy_(batch, next_batch)
        step_count += 1
        now = time.monotonic()
        progress = (
            first_progress + (1 - first_progress) * (now - loop_start_time) / available_seconds
        )
        if progress >= 1 or now > checkpoint_time + CHECKPOINT_INTERVAL_SECONDS:
            checkpoint_time = now
            print(f"step {step_count}, after {now - start_time:.0f} s", flush=True)
            save_checkpoint(students, step_count, progress, checkpoint_path)
            for name, student in students.items():
                precision = student.compute_mean_precision(validation)
                losses = student.mean_losses.cpu().numpy().round(3)
                print(
                    f"  {name}: validation mAP {precision:.1f}; training losses {losses}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
