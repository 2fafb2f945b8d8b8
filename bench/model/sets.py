"""The training sets, and the parts of them that are left out to choose settings on."""

import gzip
import hashlib
import json
from pathlib import Path

from bench.review_sets import name_of, paths

WRITTEN = Path(__file__).with_name("written")
LEFT_OUT = """amazon_devices app_banks_ethiopia app_shopping app_umang google_uk_rail_stations
    skytrax_seat_lounge trustpilot_pet_insurance de_eon_app es_trustpilot fr_apetiz_app id_kai_app
    it_absita_hotel it_trustpilot_travel ja_steam ko_bank_apps nl_steam pt_mercadolivre tr_magaza
    zh_steam""".split()  # noqa: SIM905


def read_sets():
    """Each set's reviews, by its name."""
    sets = {}
    for path in paths("train/*") + paths("train-languages/*"):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            sets[name_of(path)] = list(map(json.loads, file))
    return sets | written_sets()


def written_sets():
    """Short texts that a language model wrote and labelled. A heading labels the lines below it."""
    sets = {}
    for path in sorted(WRITTEN.glob("*.txt")):
        language, texts = path.stem[:2], {}
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                label = line[2:]
            else:
                texts[line] = {"text": line, "label": label}
        sets.setdefault("written" if language == "en" else f"{language}_written", []).extend(texts.values())
    return sets


def is_written(name):
    return name.endswith("written")


def is_english(name):
    """The other sets' names begin with their language."""
    return name[2] != "_"


def is_held_back(review):
    """About one in six. A review and its edited copies go together."""
    return hashlib.blake2b(review.get("group", review["text"]).encode(), digest_size=8).digest()[0] < 40


def leave_out(sets):
    """The sets to learn from, and those to test on. Those that have no like are split."""
    kept = {name: reviews for name, reviews in sets.items() if name not in LEFT_OUT}
    left = {name: sets[name] for name in LEFT_OUT}
    for name in sets:
        if name.startswith(("dynasent", "cebab")) or is_written(name):
            kept[name] = [review for review in sets[name] if not is_held_back(review)]
            left[name] = [review for review in sets[name] if is_held_back(review)]
    return kept, left
