"""Model-labels the speech intervals of recordings, with FireRedVAD and an energy rule."""

import numpy as np
import torch
from scipy import ndimage

from corpus import RATE, STEP_SAMPLES, Audio, Mask, Recording, fill_short_gaps
from teachers import Teachers, to_teacher_samples

MIN_PAUSE_STEPS = 8  # Shorter pauses count as speech.
CHUNK_SAMPLES = 60 * RATE


def compute_voice_probabilities(recordings: list[Recording], teachers: Teachers) -> list[Audio]:
    """Returns the probability of speech in each step of each recording."""
    samples = np.concatenate([to_teacher_samples(r.get_audio()) for r in recordings])
    chunks = np.pad(samples, (0, -len(samples) % CHUNK_SAMPLES)).reshape(-1, 1, CHUNK_SAMPLES)
    probabilities = torch.cat([teachers.detect_voice(chunk) for chunk in torch.from_numpy(chunks)])
    ends = np.cumsum([recording.step_count for recording in recordings])
    return np.split(probabilities.flatten().cpu().numpy(), ends)[:-1]


def find_speech(recording: Recording, is_voice: Mask) -> Mask:
    """Trims the intervals of `is_voice` to the steps that are loud enough to hear."""
    power = np.square(recording.get_audio()).reshape(-1, STEP_SAMPLES).mean(axis=1) + 1e-3
    levels_db = 10 * np.log10(power)
    relative_db = levels_db - ndimage.maximum_filter1d(levels_db, 100)
    is_audible = (relative_db > -35) & (levels_db > levels_db.max() - 55)
    return fill_short_gaps(is_voice & is_audible, MIN_PAUSE_STEPS)


def annotate_speech(recordings: list[Recording], kind: str, teachers: Teachers) -> list[Recording]:
    """Sets each recording's `active`, and returns the recordings that are over 10% speech."""
    threshold = 0.15 if kind == "expressive" else 0.45  # Cartoon voices get low scores.
    kept = []
    for recording, scores in zip(recordings, compute_voice_probabilities(recordings, teachers)):
        recording.active = find_speech(recording, scores > threshold)
        if recording.active.mean() > 0.1:
            kept.append(recording)
    print(f"{kind}: found speech in {len(kept)} of {len(recordings)} files", flush=True)
    return kept
