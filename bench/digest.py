"""Measures the digest on real reviews with planted incidents.

    python bench/digest.py tuning      the reviews and incidents that its settings were chosen on
    python bench/digest.py held-out    other reviews and other incidents
    python bench/digest.py scale       `tonewire digest` on files of up to a million reviews

A day is 5,000 reviews drawn at random, and the rest of a pool, up to 35,000, are the week before. Each has a
random route, of 12, and app version, of 4. An incident is 25 of the day's reviews, from a random hour on:
20 on one route and 5 anywhere. A third of them have a real negative review added to their text.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import orjson
import review_sets

import tonewire
from tonewire_worker.desk.digest import DigestReview, summarise

DAY, END = 86_400_000, 1_780_000_000_000
ROUTES, ROUTE_WEIGHTS = [f"route {number}" for number in range(12)], [1 / (n + 3) for n in range(12)]
VERSIONS = ["4.0", "4.1", "4.2", "4.3"]
POOLS = {
    "tuning": {
        "apps": ["train/app_threads", "train/app_shopping"],
        "hotels": ["train/tripadvisor_hotels", "train/hotels_datafiniti"],
        "products": ["train/flipkart_products"],
        "two days of history": ["train/app_banks_ethiopia", "train/skytrax_seat_lounge", "train/cebab.train"],
        "fr": ["train-languages/fr_*"],
    },
    "held-out": {
        "social apps": ["train/app_snapchat_instagram", "train/app_umang"],
        "travel": ["train/app_travel_ios", "train/google_uk_rail_stations", "train/app_android_20k"],
        "services": ["train/trustpilot_pet_insurance", "train/google_mcdonalds"],
        "shopping": ["train/amazon_hatn", "train/amazon_instruments", "train/amazon_devices"],
        "unseen, two days of history": ["unseen/*"],
        "de": ["train-languages/de_*"],
        "zh": ["train-languages/zh_online_shopping"],
    },
}
# A small process in between, since on Linux a child's peak memory starts at its parent's.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
"""


def label(model, texts):
    verdicts = model.predict(texts)
    return [(text, each.label, each.mixed, each.language) for text, each in zip(texts, verdicts, strict=True)]


def read_pool(patterns, model):
    texts = [text for pattern in patterns for text in review_sets.read(pattern).texts]
    return label(model, random.Random(0).sample(texts, min(len(texts), 50_000)))


def review(rng, name, time, labelled, route=None):
    text, verdict, mixed, language = labelled
    route = route or rng.choices(ROUTES, ROUTE_WEIGHTS)[0]
    segments = {"route": route, "version": rng.choice(VERSIONS), "language": language}
    return DigestReview(name, time, text, verdict, mixed, segments)


def quiet_week(rng, pool):
    drawn = rng.sample(pool, min(len(pool), 40_000))
    today = [review(rng, None, END - rng.randrange(DAY), each) for each in drawn[:5_000]]
    history = (len(drawn) - 5_000) * DAY // 5_000
    return today + [review(rng, None, END - DAY - rng.randrange(history), each) for each in drawn[5_000:]]


def plant(rng, model, pool, name, wordings, route):
    negative = [text for text, verdict, *_ in rng.sample(pool, 2_000) if verdict == "negative"] or [""]
    texts = [f"{text} {rng.choice(negative)}" if rng.random() < 1 / 3 else text for text in wordings]
    rng.shuffle(texts)
    length = rng.randrange(DAY // 12, DAY)
    return [
        review(rng, name, END - rng.randrange(length), each, route if number < 20 else None)
        for number, each in enumerate(label(model, texts))
    ]


def entries_of(digest, name):
    """The entries, with their ranks, of whose reviews at least half are the incident's."""
    return [(rank, e) for rank, e in enumerate(digest.rising) if e.ids.count(name) >= e.count / 2]


def measure_pool(pool, model, incidents, days, show, quick):
    rng, tally = random.Random(1), Counter()
    for day in range(days):
        week = quiet_week(rng, pool)
        quiet = summarise(week, until=END)
        tally.update(days=1, false=len(quiet.rising), false_segments=len(quiet.worsening))
        (name, wordings), route = incidents[day % len(incidents)], rng.choice(ROUTES)
        planted = plant(rng, model, pool, name, wordings, route)
        found = entries_of(summarise(week[25:] + planted, until=END), name)
        if found and found[0][0] < 3:
            entry = found[0][1]
            right = ("route", route) in [each[:2] for each in entry.segments]
            tally.update(top=1, right=right, split=len(found) > 1, gathered=entry.ids.count(name))
            tally.update(listed=entry.count)
        if show:
            print(f"  {name}:", [(e.phrase, e.ids.count(name), e.count) for _, e in found])
            print(*(f"  FALSE: {e.phrase} {e.count} {e.expected:.1f}\n" for e in quiet.rising), end="")
        if quick:
            continue
        bare = [
            each._replace(segments={"language": each.segments["language"]}) for each in week[25:] + planted
        ]
        tally.update(bare=any(rank < 3 for rank, _ in entries_of(summarise(bare, until=END), name)))
        # A second incident at once, on the same route every other day.
        other, wordings = rng.choice([each for each in incidents if each[0] != name])
        second = plant(rng, model, pool, other, wordings, route if day % 2 else rng.choice(ROUTES))
        both = summarise(week[50:] + planted + second, until=END).rising
        tally.update(joined=any(min(each.ids.count(name), each.ids.count(other)) >= 5 for each in both))
    return tally


def report(name, tally, quick):
    days, top = tally["days"], max(tally["top"], 1)
    cells = [name, days, f"{tally['right'] / days:.0%}"]
    cells += [f"{tally[key] / days:.2f}" for key in ("false", "false_segments")]
    cells += [f"{tally['gathered'] / top:.0f}", f"{tally['gathered'] / max(tally['listed'], 1):.0%}"]
    cells += [f"{tally['split'] / top:.0%}"]
    cells += ["" if quick else f"{tally[key] / days:.0%}" for key in ("bare", "joined")]
    print("", *cells, "", sep=" | ", flush=True)


def measure(group, days, show, quick):
    model, total = tonewire.load(), Counter()
    path = Path(__file__).with_name(f"incidents_{group.replace('-', '_')}.toml")
    incidents = tomllib.loads(path.read_text(encoding="utf-8"))
    print(
        "| reviews | days | top three, right route | entries on a quiet day "
        "| segments on a quiet day | of the 25 in the entry | of the entry planted | split "
        "| top three with no segments | two incidents joined |"
    )
    for name, patterns in POOLS[group].items():
        chosen = incidents.get(name, incidents)
        wordings = [(key, text.strip().splitlines()) for key, text in chosen.items() if isinstance(text, str)]
        tally = measure_pool(read_pool(patterns, model), model, wordings, days, show, quick)
        report(name, tally, quick)
        total += tally
    report("all", total, quick)


def write_events(path, pool, model, size):
    """Each text is the halves of two real ones, so that a million of them are not copies of a few.

    It has the verdict on the first of the two.
    """
    rng, texts = random.Random(2), [text for text, *_ in pool]
    verdicts = [orjson.loads(b"{%b}" % members) for members in model.predict(texts).to_json()]
    halves = [(" ".join(w[: (len(w) + 1) // 2]), " ".join(w[len(w) // 2 :])) for w in map(str.split, texts)]
    picks = (rng.choices(each, k=size) for each in (range(len(pool)), range(len(pool)), ROUTES, VERSIONS))
    with path.open("wb") as file:
        for number, (one, two, route, version) in enumerate(zip(*picks, strict=True)):
            rest = {
                "id": number,
                "source": {"line": number + 2, "timestamp": END - 8 * DAY + 8 * DAY * number // size},
                "segments": {"route": route, "version": version},
                "review": {"user_id": number + 1, "text": f"{halves[one][0]} {halves[two][1]}"},
            }
            file.write(orjson.dumps(verdicts[one] | rest, option=orjson.OPT_APPEND_NEWLINE))


def scale(largest):
    model = tonewire.load()
    print("| reviews | words each | file, MB | CPU seconds | peak memory, MB | entries |")
    for patterns, sizes in [
        (["unseen/*"], [10_000, largest // 4, largest]),
        (["train/tripadvisor_hotels"], [largest]),
    ]:
        pool = read_pool(patterns, model)
        words = sum(len(text.split()) for text, *_ in pool) / len(pool)
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "labelled.jsonl")
                write_events(path, pool, model, size)
                command = [sys.executable, "-m", "tonewire_worker", "digest", path, "--json"]
                done = subprocess.run(
                    [sys.executable, "-c", _MEASURE, *command], capture_output=True, check=True
                )
                entries = len(json.loads(done.stdout)["rising"])
                seconds, megabytes = map(float, done.stderr.split()[-2:])
                print(
                    f"| {size:,} | {words:.0f} | {path.stat().st_size / 1e6:.0f} "
                    f"| {seconds:.1f} | {megabytes:.0f} | {entries} |",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=[*POOLS, "scale"])
    parser.add_argument("--days", type=int, default=40, help="for each pool of reviews")
    parser.add_argument("--show", action="store_true", help="print each entry")
    parser.add_argument("--quick", action="store_true", help="leave out the last two columns")
    parser.add_argument("--largest", type=int, default=1_000_000, help="the most reviews, for scale")
    arguments = parser.parse_args()
    if arguments.what == "scale":
        scale(arguments.largest)
    else:
        measure(arguments.what, arguments.days, arguments.show, arguments.quick)
