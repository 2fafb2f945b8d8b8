"""The model card's figures: `python bench/quality.py [MODEL] [--english] [--rows N]`.

MODEL is anything that `--model` takes, so other models are measured on the same rows. The sets that have a
label `mixed` count it as neutral.
"""

import argparse
from statistics import mean

import numpy as np
from review_sets import name_of, paths

from tonewire import load
from tonewire.evaluation.answers import ask, measure
from tonewire.files import read_labelled


def figures(model, path, most):
    data = read_labelled(path)
    labels = [label.replace("mixed", "neutral") for label in data.labels]
    rows = np.linspace(0, len(data) - 1, min(most or len(data), len(data))).astype(int).tolist()
    answers = ask(model, data.texts, labels, rows)
    measures = measure(answers)
    matrix = measures.matrix
    name = name_of(path)
    language = name[5:] if name.startswith("lang_") else name[:2] if name[2] == "_" else "en"
    # Chinese has no spaces, and about two characters a word.
    size = (lambda text: len(text) / 2) if language == "zh" else (lambda text: len(text.split()))
    named = [answer.verdict.language == language for answer in answers if size(data.texts[answer.index]) >= 5]
    abstains = matrix.abstentions / matrix.total
    return (
        matrix.accuracy,
        matrix.macro_f1,
        measures.polarity,
        measures.calibration_error or 0,
        abstains,
        mean(named),
    )


def table(model, patterns, most):
    print(
        f"\n| set | accuracy | macro-F1 | polarity | calibration error | abstains | language |\n|{'---|' * 7}"
    )
    rows = {name_of(path): figures(model, path, most) for pattern in patterns for path in paths(pattern)}
    rows["mean"] = tuple(map(mean, zip(*rows.values(), strict=True)))
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join(f"{100 * value:.1f}" for value in row) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--english", action="store_true", help="leave out the other languages")
    parser.add_argument("--rows", type=int, help="so many evenly spread rows of each set, for a slow model")
    arguments = parser.parse_args()
    model = load(arguments.model)
    print(model.id)
    table(model, ["unseen/*"], arguments.rows)
    table(model, ["benchmarks/dynasent*"], arguments.rows)
    if not arguments.english:
        table(model, ["languages/*", "unseen-languages/*"], arguments.rows)


if __name__ == "__main__":
    main()
