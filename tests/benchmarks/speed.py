#!/usr/bin/python3
"""Times whole pipelines against webrtcdsp's voice detection: speed.py EARMARK [PATTERN]

Each figure is from the fastest of three interleaved runs, start-up included.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

EARMARK = os.path.abspath(sys.argv[1]) if sys.argv[1:] else "earmark"
SOUNDS = Path("/usr/share/asterisk")
WEBRTC = (
    "audioconvert ! audioresample ! audio/x-raw,format=S16LE,rate=16000,channels=1 ! webrtcdsp"
    " voice-detection=true echo-cancel=false gain-control=false noise-suppression=false"
    " high-pass-filter=false"
)
CHU_CHAIN = "auditoryspectrum ! clipfeatures ! audioclassifier model=chu2008"
MAIN_TARGETS = [
    "audioclassifier",
    "vad",
    CHU_CHAIN,
    "vad method=statistical",
    "earmark label",
    "earmark vad",
]
OPTION_TARGETS = [
    "identity",
    "audioclassifier voice-activity=true",
    "audioclassifier lookahead=4000000000",
    "audioclassifier ! audiolabelenc",
    "audioclassifier ! audiolabelenc format=csv",
    "vad mode=mute",
    "vad mode=drop",
    "auditoryspectrum ! audiofeatureenc",
]
SPECTRUM_TARGETS = ["spectrum bands=513 interval=10000000"] + [
    f"auditoryspectrum method={method}"
    for method in "fft1 fft2 bands mel linear early simplified".split()
]
FEATURES = (
    "mfcc energy,zcr,gradient-index band-ratios,chroma loudness centroid,bandwidth,rolloff,flux"
    " flatness,cepstrum plp lpc lsf pitch"
)
METHOD_TARGETS = [
    "aubiomfcc -B 512 -H 160 -i",
    *(f"framefeatures features={features}" for features in FEATURES.split()),
    *(f"earmark segment --method {method}" for method in ("bic", "distance", "cusum")),
    *(f"earmark cluster --method {method}" for method in "k-means gmm hmm var-hmm".split()),
    "earmark cluster --method agglomerative",
    f"earmark match --templates {SOUNDS}/sounds/en_US_f_Allison/vm-goodbye.wav",
]
NO_AVX512_TARGETS = [f"EARMARK_NO_AVX512=1 {element}" for element in MAIN_TARGETS[:2]]
ELEMENTS = MAIN_TARGETS[:2] + [
    "audiosegmenter", "framefeatures", "auditoryspectrum ! clipfeatures ! audiofeatureenc",
    "audioclassifier ! audiolabelenc format=csv", "noisereduce",
    "audioclassifier model=scenes ! sceneswitch", "soundeventdetector",
]
EVENT_TARGETS = ["soundeventdetector", "earmark events", "earmark index --events --db out/a.db"]
SUBCOMMANDS = MAIN_TARGETS[4:] + EVENT_TARGETS[1:] + [
    "earmark segment", "earmark cluster", METHOD_TARGETS[-1],
    "earmark features --format npy --output-dir out",
    "earmark cut --label music --join --output-dir out", "earmark index --db out/a.db",
    "earmark report", "earmark train --output out/a.safetensors", "earmark eval",
]
# Title, seconds, rate, channel count, buffer seconds (None for wavparse's default), targets.
CASES = [
    ("16 kHz mono", 3600, 16000, 1, None, MAIN_TARGETS + NO_AVX512_TARGETS),
    ("48 kHz stereo", 1200, 48000, 2, None, MAIN_TARGETS + NO_AVX512_TARGETS),
    ("options", 1200, 16000, 1, None, MAIN_TARGETS[:2] + OPTION_TARGETS),
    ("at 8 kHz", 300, 8000, 1, None, ELEMENTS + SUBCOMMANDS),
    ("at 44.1 kHz", 300, 44100, 2, None, ELEMENTS + SUBCOMMANDS),
    ("at 48 kHz", 300, 48000, 2, None, ELEMENTS + SUBCOMMANDS),
    ("1 ms buffers", 60, 16000, 1, 0.001, ELEMENTS),
    ("1 s buffers", 300, 16000, 1, 1, ELEMENTS),
    ("one second", 1, 16000, 1, None, ELEMENTS + SUBCOMMANDS + ["auditoryscope"]),
    ("one minute", 60, 16000, 1, None, ELEMENTS + SUBCOMMANDS + ["auditoryscope"]),
    ("ten hours", 36000, 16000, 1, None, ELEMENTS + SUBCOMMANDS),
    ("events", 3600, 16000, 1, None, EVENT_TARGETS),
    ("spectra", 600, 16000, 1, None, SPECTRUM_TARGETS),
    ("methods", 600, 16000, 1, None, METHOD_TARGETS),
]


def make_audio(path, seconds, rate, channel_count):
    """Writes a WAV file that alternates between 30 s of speech and 30 s of music."""
    minute_pcm = b""
    for name in ("sounds/en_US_f_Allison/demo-instruct.wav", "moh/macroform-robot_dity.wav"):
        options = f"-t 30 -ar {rate} -ac {channel_count} -f s16le -".split()
        minute_pcm += subprocess.check_output(
            ["ffmpeg", "-v", "error", "-i", SOUNDS / name, *options]
        )
    with wave.open(str(path), "wb") as file:
        file.setparams((channel_count, 2, rate, 0, "NONE", ""))
        for start in range(0, seconds, 60):
            file.writeframes(minute_pcm[: (seconds - start) * rate * channel_count * 2])


def build_command(target, path, buffer_seconds):
    if target.startswith("EARMARK_"):
        variable, inner_target = target.split(" ", 1)
        return ["env", variable, *build_command(inner_target, path, buffer_seconds)]
    if target.startswith("earmark "):
        return [EARMARK, *target.split()[1:], str(path)]
    if target.startswith("aubio"):
        return [*target.split(), str(path)]
    reader = "! wavparse"
    if buffer_seconds:
        reader += f" ! audiobuffersplit output-buffer-duration={round(1000 * buffer_seconds)}/1000"
    pipeline = f"{reader} ! {target} ! fakesink".split()
    return ["gst-launch-1.0", "-q", "filesrc", f"location={path}", *pipeline]


def measure_command(command):
    """Runs `command`. Returns its elapsed seconds, CPU seconds and peak resident megabytes."""
    timed_command = ["timeout", "600", "/usr/bin/time", "-f", "%M", *command]
    start_time = time.perf_counter()
    process = subprocess.Popen(timed_command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    time_output = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - start_time
    if status != 0:
        sys.exit(f"{' '.join(command)}: {time_output.decode()}")
    return elapsed, usage.ru_utime + usage.ru_stime, int(time_output.split()[-1]) / 1024


def main():
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    for title, seconds, rate, channel_count, buffer_seconds, targets in CASES:
        selected_targets = [
            target for target in targets if re.search(pattern, f"{title}: {target}")
        ]
        if not selected_targets:
            continue
        results = {target: [] for target in [WEBRTC, *selected_targets]}
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            make_audio("a.wav", seconds, rate, channel_count)
            segment_seconds = min(seconds / 2, 30)
            Path("a.txt").write_text(
                "".join(
                    f"{n * segment_seconds}\t{(n + 1) * segment_seconds}"
                    f"\t{('speech', 'music')[n % 2]}\n"
                    for n in range(round(seconds / segment_seconds))
                )
            )
            for _ in range(3 if seconds <= 3600 else 1):
                for target, runs in results.items():
                    shutil.rmtree("out", ignore_errors=True)
                    os.mkdir("out")
                    runs.append(measure_command(build_command(target, "a.wav", buffer_seconds)))
        print(f"\n{title:64} seconds  x real time  x webrtcdsp  (in CPU)  peak MB")
        for target, runs in results.items():
            elapsed_seconds, cpu_seconds, peak_megabytes = min(runs)
            name = "webrtcdsp" if target == WEBRTC else target
            baseline = min(results[WEBRTC])
            print(
                f"{name:64} {elapsed_seconds:7.3f} {seconds / elapsed_seconds:12.0f}"
                f" {baseline[0] / elapsed_seconds:12.2f} {baseline[1] / cpu_seconds:9.2f}"
                f" {peak_megabytes:8.0f}"
            )
        sys.stdout.flush()


if __name__ == "__main__":
    main()
