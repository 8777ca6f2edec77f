"""Decodes excerpts of audio files to 16 kHz mono, and encodes them as Opus or FLAC."""

import io
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

SAMPLE_RATE_HZ = 16000
OPUS_BIT_RATE = 24000
# At this complexity libopus does not select its mode by content, so the coding artefacts are
# independent of the class.
OPUS_COMPLEXITY = 2

av.logging.set_level(av.logging.FATAL)  # DecodeError reports the errors that matter.


class DecodeError(Exception):
    pass


def decode_frames(container: "av.container.InputContainer") -> Iterator["av.AudioFrame"]:
    """Skips invalid packets, such as a tag at the end of an MP3 file."""
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue


def decode_excerpt(
    path: str, content: bytes, max_seconds: float, from_middle: bool, downmix: bool
) -> Samples:
    """Decodes the start or the middle of `content`. Without `downmix`, returns channel 0."""
    file = io.BytesIO(content)
    file.name = Path(path).name  # FFmpeg identifies headerless formats by the extension.
    max_sample_count = round(max_seconds * SAMPLE_RATE_HZ)
    resampler = av.AudioResampler("fltp", "mono" if downmix else None, SAMPLE_RATE_HZ)
    frames, sample_count = [], 0
    try:
        with av.open(file, "r", metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise DecodeError("no audio stream")
            excess_microseconds = (container.duration or 0) - round(max_seconds * av.time_base)
            if from_middle and excess_microseconds > 0:
                container.seek(excess_microseconds // 2)
            for frame in decode_frames(container):
                frame.pts = None
                for resampled in resampler.resample(frame):
                    frames.append(resampled)
                    sample_count += resampled.samples
                if sample_count >= max_sample_count:
                    break
            frames += resampler.resample(None)
    except (av.FFmpegError, ValueError) as error:
        raise DecodeError(f"{type(error).__name__}: {error}") from error
    if not frames:
        raise DecodeError("no samples")
    samples = np.concatenate([np.frombuffer(f.planes[0], np.float32, f.samples) for f in frames])
    if not np.isfinite(samples).all():
        raise DecodeError("non-finite samples")
    return samples[:max_sample_count]


def encode_file(path: Path, samples: Samples) -> None:
    """Writes Opus or FLAC, according to the suffix of `path`. The output is reproducible."""
    with av.open(str(path), "w", container_options={"fflags": "+bitexact"}) as container:
        if path.suffix == ".opus":
            options = {"b": str(OPUS_BIT_RATE), "compression_level": str(OPUS_COMPLEXITY)}
            stream = container.add_stream("libopus", SAMPLE_RATE_HZ, options=options, layout="mono")
        else:
            stream = container.add_stream("flac", SAMPLE_RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "flt", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, 0
        container.mux(stream.encode(frame) + stream.encode(None))
