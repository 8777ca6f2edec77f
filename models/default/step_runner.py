"""Runs training steps with little overhead."""

from collections.abc import Callable

import torch


class StepRunner:
    """Repeats a training step. On a GPU it replays a CUDA graph, on a stream of its own."""

    def __init__(self, run_step: Callable[[], None], device: torch.device) -> None:
        self.run_step = run_step
        self.stream = torch.cuda.Stream() if device.type == "cuda" else None
        if self.stream is None:
            return
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            for _ in range(3):  # The optimiser allocates its state in the first steps.
                run_step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            run_step()
        self.run_step = graph.replay

    def start_steps(self, step_count: int) -> None:
        if self.stream is not None:
            self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            for _ in range(step_count):
                self.run_step()

    def wait_for_steps(self) -> None:
        if self.stream is not None:
            self.stream.synchronize()
