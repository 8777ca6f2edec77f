"""Lists the built-in classes of sound event, and reads the rules that label the corpus."""

import re
from collections import defaultdict
from pathlib import Path

from manifest import read_csv

# Each class, with the YAMNet classes that correspond to it.
TEACHER_CLASSES = {
    "aircraft": ["Aircraft", "Jet engine", "Fixed-wing aircraft, airplane"],
    "alarm": ["Alarm clock", "Smoke detector, smoke alarm", "Fire alarm", "Buzzer", "Car alarm"],
    "applause": ["Applause", "Clapping"],
    "baby-cry": ["Baby cry, infant cry"],
    "bell": ["Church bell", "Change ringing (campanology)", "Bell"],
    "bird": ["Bird vocalization, bird call, bird song", "Chirp, tweet"],
    "breathing": ["Breathing", "Gasp", "Pant"],
    "car-horn": ["Vehicle horn, car horn, honking", "Toot", "Air horn, truck horn"],
    "cat": ["Cat", "Meow"],
    "cough": ["Cough"],
    "dog": ["Dog", "Bark"],
    "engine": ["Engine", "Idling", "Accelerating, revving, vroom"],
    "fire": ["Fire", "Crackle"],
    "fireworks": ["Fireworks", "Firecracker"],
    "footsteps": ["Walk, footsteps", "Run"],
    "glass": ["Shatter"],
    "gunshot": ["Gunshot, gunfire", "Machine gun"],
    "helicopter": ["Helicopter"],
    "knock": ["Knock"],
    "laughter": ["Laughter", "Giggle", "Snicker", "Chuckle, chortle"],
    "rain": ["Rain", "Rain on surface"],
    "scream": ["Screaming"],
    "singing": ["Singing", "Choir"],
    "siren": ["Siren", "Civil defense siren"],
    "sneeze": ["Sneeze"],
    "snore": ["Snoring"],
    "thunder": ["Thunder"],
    "train": ["Train", "Rail transport"],
    "typing": ["Typing", "Computer keyboard", "Typewriter"],
    "waves": ["Waves, surf", "Ocean"],
    "wind": ["Wind", "Wind noise (microphone)"],
}
CLASSES = tuple(TEACHER_CLASSES)
SKIP_LABEL = "skip"


class LabelRules:
    """The rows of labels.csv, which README.md describes."""

    def __init__(self, path: Path) -> None:
        self.rules = defaultdict(list)
        for row in read_csv(path):
            self.rules[row["directory"]].append((re.compile(row["pattern"]), row["labels"].split()))

    def find_labels(self, directory: str, stem: str) -> list[str]:
        return next(
            (labels for pattern, labels in self.rules[directory] if pattern.search(stem)), []
        )
