#!/usr/bin/env python3
"""Trains the network of the model `default`. Resumes from the last checkpoint, if there is one."""

import argparse
import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from checkpoint import CHECKPOINT_INTERVAL_SECONDS, load_checkpoint, save_checkpoint
from examples import Examples, MixedRounds, ReplayBuffer, generate_examples
from front_end import FrontEnd
from sources import add_source_arguments, load_sources
from step_runner import StepRunner
from student import Student, StudentConfig
from teachers import Teachers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_source_arguments(parser)
    parser.add_argument("--library", type=Path, default=Path("build/models/libfront-end.so"))
    parser.add_argument("--rounds", type=int, default=2944, help="each mixes 17 minutes of audio")
    parser.add_argument("--steps", type=int, default=6, help="optimiser steps in each round")
    parser.add_argument("--minutes", type=float, help="shorten the schedule to end in this time")
    parser.add_argument("--replay-rounds", type=int, default=400, help="each takes 20 MB")
    parser.add_argument("--validation-rounds", type=int, default=32)
    parser.add_argument(
        "--students",
        type=json.loads,
        default={"default": {}},
        help="networks to train on the same audio, as JSON: a name and StudentConfig for each",
    )
    return parser.parse_args()


def report_errors(students: dict[str, Student], validation: Examples) -> None:
    for name, student in students.items():
        errors = ", ".join(f"{k} {v:.2f}" for k, v in student.compute_errors(validation).items())
        losses = student.mean_losses.cpu().numpy().round(3)
        print(f"  {name}: validation errors {errors}; training losses {losses}", flush=True)


def main() -> None:
    args = parse_arguments()
    start_time = time.monotonic()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(args.seed)
    configs = {name: StudentConfig(**fields) for name, fields in args.students.items()}
    teachers, front_end = Teachers(args.corpus), FrontEnd(args.library)

    def generate_split(split: str, round_indices: range) -> Iterator[Examples]:
        rounds = MixedRounds(load_sources(args, split, teachers), front_end, args.seed)
        uses_teachers = any(config.uses_teachers for config in configs.values())
        return generate_examples(rounds, round_indices, teachers, uses_teachers)

    validation_rounds = generate_split("validation", range(args.validation_rounds))
    validation = Examples(*map(torch.cat, zip(*validation_rounds)))
    students = {name: Student(config, validation) for name, config in configs.items()}
    checkpoint_path = args.work / "checkpoint.pt"
    first_round, first_progress = load_checkpoint(students, checkpoint_path)
    training_rounds = generate_split("train", range(first_round, args.rounds))
    replay_buffer = ReplayBuffer(validation, args.replay_rounds)
    runners: list[StepRunner] = []
    loop_start_time = checkpoint_time = time.monotonic()
    for round_count, examples in enumerate(training_rounds, first_round + 1):
        for runner in runners:
            runner.wait_for_steps()
        now = time.monotonic()
        progress = round_count / args.rounds
        if args.minutes:
            available_seconds = max(start_time + 60 * args.minutes - loop_start_time, 1)
            elapsed_fraction = (now - loop_start_time) / available_seconds
            progress = max(progress, first_progress + (1 - first_progress) * elapsed_fraction)
        if progress >= 1 or now > checkpoint_time + CHECKPOINT_INTERVAL_SECONDS:
            checkpoint_time = now
            print(f"round {round_count}, after {now - start_time:.0f} s", flush=True)
            save_checkpoint(students, round_count, progress, checkpoint_path)
            report_errors(students, validation)
        if progress >= 1:
            break
        replay_buffer.append(examples)
        runners = runners or [
            StepRunner(partial(student.train_step, replay_buffer), teachers.device)
            for student in students.values()
        ]
        schedule = min(progress * 30, 1, (1.003 - progress) / 0.7)
        for student, runner in zip(students.values(), runners):
            student.optimiser.learning_rate.fill_(student.config.learning_rate * schedule)
            runner.start_steps(args.steps)


if __name__ == "__main__":
    main()
