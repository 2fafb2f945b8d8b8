"""Adapts a model as `tonewire learn` does, on 1,000 reviews of each set.

`python bench/adapting.py [MODEL] [SETS]`. Choose settings with a model from `-m bench.model --leave-out` and
the sets that it left out, and never on `unseen/`.
"""

import random
import sys
from statistics import mean

from review_sets import name_of, paths

import tonewire
from tonewire.evaluation.answers import ask, measure
from tonewire.files import read_labelled
from tonewire.learning import learn
from tonewire.training import train

EXAMPLES = 1000


def main():
    base = tonewire.load(sys.argv[1] if sys.argv[1:] else None)
    print("| set | before | after `learn` | errors fall by | with `train --from` | on the 1,000 alone |")
    print("|---" * 6 + "|")
    falls = []
    for path in (path for pattern in sys.argv[2:] or ["unseen/*"] for path in paths(pattern)):
        data = read_labelled(path)
        if len(data) < 2 * EXAMPLES:
            continue
        order = random.Random(0).sample(range(len(data)), len(data))
        examples = [[column[index] for index in order[:EXAMPLES]] for column in (data.texts, data.labels)]
        learned = learn(base, *examples).model
        before, after, continued, alone = (
            measure(ask(model, data.texts, data.labels, order[EXAMPLES:])).matrix.accuracy
            for model in (base, learned or base, train(*examples, base=base), train(*examples))
        )
        falls.append([(accuracy - before) / (1 - before) for accuracy in (after, continued)])
        outcome = f"{after:.1%} | {falls[-1][0]:.0%}" if learned else "not written | 0%"
        print(f"| {name_of(path)} | {before:.1%} | {outcome} | {continued:.1%} | {alone:.1%} |", flush=True)
    print("| mean fall in errors | | | {:.1%} | {:.1%} | |".format(*map(mean, zip(*falls, strict=True))))


if __name__ == "__main__":
    main()
