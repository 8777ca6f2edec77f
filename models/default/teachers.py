"""Runs the teacher models in PyTorch, from their makers' files. Both are under Apache-2.0.

FireRedVAD (Xiaohongshu) is a pair of deep feed-forward sequential memory networks: one detects
voice activity, and one speech, singing and music. YAMNet (Google) is a MobileNet that scores 521
classes of sound.
"""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import tflite
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import avg_pool1d, conv1d, conv2d, pad, relu, relu6

from corpus import RATE, Audio, normalise_rms
from source_files import fetch_commit, run_git

TEACHER_FILES = {
    (
        "https://github.com/FireRedTeam/FireRedVAD",
        "c30ec49e8cc69642b0ee65362eba11b9d11c6e54",
        "pretrained_models/onnx_models",
    ): ["cmvn.ark", "fireredvad_vad.onnx", "fireredvad_aed.onnx"],
    (
        "https://github.com/tensorflow/tflite-support",
        "4e319052388eff621cea82bd54609b33016724e5",
        "tensorflow_lite_support/cc/test/testdata/task/audio",
    ): ["yamnet_audio_classifier_with_metadata.tflite"],
}
FRAME_SAMPLES = 400
HOP_SAMPLES = 160
FFT_SIZE = 512


class TeacherOutput(NamedTuple):
    speech: Tensor  # The probability of speech in each step.
    music: Tensor  # The probability of music or singing in each step.
    sound_logits: Tensor  # YAMNet's 521 logits for each second.


def to_teacher_samples(audio: Audio) -> NDArray[np.int16]:
    """Scales `audio` to a usual level, -26 dB, since the teachers' output depends on it."""
    return np.asarray(np.clip(normalise_rms(audio) * 1640, -32767, 32767).round(), np.int16)


def split_frames(audio: Tensor) -> Tensor:
    """Returns one frame centred on each hop."""
    margin = (FRAME_SAMPLES - HOP_SAMPLES) // 2
    return pad(audio, (margin, margin)).unfold(1, FRAME_SAMPLES, HOP_SAMPLES)


class KaldiFilterBank:
    """Computes Kaldi's 80 log mel energies, standardised by the statistics in `cmvn_path`."""

    def __init__(self, cmvn_path: Path) -> None:
        # The file is a 15-byte header and a 2 x 81 matrix: sums and the count, then squares.
        sums, squares = torch.tensor(np.fromfile(cmvn_path, np.float64, offset=15)).view(2, 81)
        mean = sums[:80] / sums[80]
        self.mean, self.deviation = mean.float(), (squares[:80] / sums[80] - mean**2).sqrt().float()
        self.window = torch.hann_window(FRAME_SAMPLES, periodic=False) ** 0.85
        bin_mels = torch.log1p(torch.fft.rfftfreq(FFT_SIZE, 1 / RATE) / 700)
        edges = torch.linspace(np.log1p(20 / 700), np.log1p(RATE / 2 / 700), 82)
        self.filters = relu(1 - (bin_mels[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0]))

    def __call__(self, audio: Tensor) -> Tensor:
        frames = split_frames(audio * 32768)
        frames = frames - frames.mean(dim=2, keepdim=True)
        frames = frames - 0.97 * torch.cat([frames[..., :1], frames[..., :-1]], dim=2)
        power = torch.fft.rfft(frames * self.window, FFT_SIZE).abs().square()
        log_energies: Tensor = (power @ self.filters).clamp(min=1.2e-7).log()
        return (log_energies - self.mean) / self.deviation


class MemoryNetwork:
    """One of FireRedVAD's networks."""

    def __init__(self, path: Path, dtype: torch.dtype) -> None:
        tensors = {
            tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)).to(dtype)
            for tensor in onnx.load(path).graph.initializer
        }

        def select_tensors(text: str) -> list[Tensor]:
            return [tensor for name, tensor in tensors.items() if text in name]

        self.matrices, self.biases = select_tensors("MatMul"), select_tensors(".bias")
        # Each memory is one filter of 40 taps, whose 20th is at the current frame.
        self.memories = [
            torch.cat(pair, dim=2)
            for pair in zip(select_tensors("lookback"), select_tensors("lookahead"))
        ]

    def __call__(self, features: Tensor) -> Tensor:
        """Returns the probability of each output (dimension 1) in each step (dimension 2)."""
        matrices, biases = iter(self.matrices), iter(self.biases)
        x = features.to(self.matrices[0].dtype)
        for index, taps in enumerate(self.memories):
            y = relu(x @ next(matrices) + next(biases)) @ next(matrices)
            if index == 0:
                y = relu(y + next(biases))
            y = y + conv1d(pad(y.mT, (19, 20)), taps, groups=len(taps)).mT
            x = y if index == 0 else x + y
        logits = relu(x @ next(matrices) + next(biases)) @ next(matrices) + next(biases)
        return avg_pool1d(logits.float().sigmoid().mT, 2)


class Yamnet:
    def __init__(self, path: Path, dtype: torch.dtype) -> None:
        model = tflite.Model.GetRootAsModel(path.read_bytes(), 0)
        graph = model.Subgraphs(0)

        def read_input(operator: Any, index: int) -> Tensor:
            tensor = graph.Tensors(operator.Inputs(index))
            data_type = {0: np.float32, 2: np.int32, 9: np.int8}[tensor.Type()]
            data = model.Buffers(tensor.Buffer()).DataAsNumpy().view(data_type)
            values = data.reshape(tensor.ShapeAsNumpy())
            if data_type != np.float32:
                quantisation = tensor.Quantization()
                axis = min(quantisation.QuantizedDimension(), values.ndim - 1)
                scales = quantisation.ScaleAsNumpy()
                values = (values.swapaxes(axis, -1) * scales).swapaxes(axis, -1)
            return torch.tensor(values, dtype=torch.float32)

        self.convolutions: list[tuple[Tensor, Tensor, int]] = []
        self.dense_layers: list[tuple[Tensor, Tensor]] = []  # The mel filters and the classifier.
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            name = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            if name == "FULLY_CONNECTED":
                self.dense_layers.append((read_input(operator, 1).T, read_input(operator, 2)))
            elif name.endswith("CONV_2D"):
                axes = (0, 3, 1, 2) if name == "CONV_2D" else (3, 0, 1, 2)
                kernel, bias = read_input(operator, 1).permute(axes), read_input(operator, 2)
                input_height = graph.Tensors(operator.Inputs(0)).Shape(1)
                stride = input_height // graph.Tensors(operator.Outputs(0)).Shape(1)
                kernel = kernel.to(dtype, memory_format=torch.channels_last)
                self.convolutions.append((kernel, bias.to(dtype), stride))
        self.window = torch.hann_window(FRAME_SAMPLES)
        with zipfile.ZipFile(path) as archive:  # The model's metadata is appended as a ZIP file.
            self.class_names = archive.read(archive.namelist()[0]).decode().splitlines()

    def __call__(self, audio: Tensor) -> Tensor:
        (filters, offset), (weight, bias) = self.dense_layers
        magnitudes = torch.fft.rfft(split_frames(audio) * self.window, FFT_SIZE).abs()
        patches = (magnitudes @ filters + offset).log().unflatten(1, (-1, 100))[:, :, 2:98]
        x = patches.flatten(0, 1)[:, None].to(self.convolutions[0][0].dtype)
        for kernel, channel_bias, stride in self.convolutions:
            # TensorFlow pads only the end of a dimension when the stride is 2.
            x, padding = (pad(x, (0, 1, 0, 1)), 0) if stride == 2 else (x, kernel.shape[2] // 2)
            group_count = x.shape[1] // kernel.shape[1]
            x = relu6(conv2d(x, kernel, channel_bias, stride, padding, groups=group_count))
        logits: Tensor = x.float().mean(dim=(2, 3)) @ weight + bias
        return logits.unflatten(0, (len(audio), -1))


def download_teachers(directory: Path, cache_directory: Path) -> None:
    """Gets those of TEACHER_FILES that `directory` lacks."""
    directory.mkdir(parents=True, exist_ok=True)
    for (url, revision, source_directory), names in TEACHER_FILES.items():
        for name in (name for name in names if not (directory / name).exists()):
            repository = fetch_commit(url, revision, cache_directory)
            content = run_git(repository, "show", f"{revision}:{source_directory}/{name}")
            (directory / name).write_bytes(content)


class Teachers:
    """Runs on a GPU if there is one."""

    def __init__(self, corpus_directory: Path) -> None:
        directory = corpus_directory / "teachers"
        download_teachers(directory, corpus_directory / ".cache")
        self.device = device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        with device:
            self.filter_bank = KaldiFilterBank(directory / "cmvn.ark")
            self.voice_network = MemoryNetwork(directory / "fireredvad_vad.onnx", dtype)
            self.event_network = MemoryNetwork(directory / "fireredvad_aed.onnx", dtype)
            self.yamnet = Yamnet(directory / "yamnet_audio_classifier_with_metadata.tflite", dtype)

    def detect_voice(self, samples: Tensor) -> Tensor:
        """Returns the probability of speech in each step of each row of 16-bit `samples`."""
        return self.voice_network(self.filter_bank(samples.to(self.device) / 32768))[:, 0]

    def detect_singing(self, samples: Tensor) -> Tensor:
        """Like detect_voice(), for singing."""
        return self.event_network(self.filter_bank(samples.to(self.device) / 32768))[:, 1]

    def classify_audio(self, samples: Tensor) -> TeacherOutput:
        """Each row of `samples` is a whole number of seconds of 16-bit audio."""
        audio = samples.to(self.device, non_blocking=True) / 32768
        speech, singing, music = self.event_network(self.filter_bank(audio)).unbind(dim=1)
        return TeacherOutput(speech, torch.maximum(singing, music), self.yamnet(audio))
