"""Feeds the kernel awkward text. `test_compiling` runs it with bounds checks on."""

import json
import random

import numba

import tonewire
from tonewire.explanation import explain
from tonewire.limits import MAX_TEXT_BYTES
from tonewire.text.clean import cleaned
from tonewire.training import TrainingOptions, train

PIECES = [
    *"aAsw1 '’&#;<>:=/.,!)(-\n\0\"\\é好😀…\ud800\U0010ffff\u200d",
    *[
        "not ",
        "but ",
        "although ",
        "and ",
        "good ",
        "awful ",
        "app ",
        "value for ",
        "money ",
        "www",
        "www.",
        "http:",
    ],
    *[
        "&#",
        "&#x",
        "&amp",
        "&#1114111;",
        "&#xd800;",
        "&lt;",
        "&#58;",
        "<br",
        "</",
        "<a b=",
        "<3",
        ":-",
        "ooo",
    ],
    *[
        "do ",
        "n't",
        " t",
        "nt",
        "â€",
        "Ã©",
        "‚Äô",
        "ﬃ",
        "\ufb2c",
        "e\u0301",
        "\u1100\u1161",
        "\r",
        "<style>",
        "<!-",
    ],
    "a line that is long enough to have been wrapped by a program\n",
]
# Each is repeated up to the limit on a text's size.
LONGEST = ["!?", "a,", "好", "x", "app not good but awful and ", "sehr schlechtigkeiten aber ", "ﬃ\u200b "]


def main():
    assert numba.config.BOUNDSCHECK
    rng = random.Random(0)
    model, aspects = tonewire.load(), tonewire.read_aspects("example")
    texts = ["".join(rng.choices(PIECES, k=rng.choice([1, 2, 3, 5, 20, 80]))) for _ in range(15_000)]
    texts += [first + second for first in PIECES for second in PIECES]
    texts += [piece * 3000 for piece in [*PIECES, "a.", "a,b", "www.a ", "good" + "\t" * 50]]
    # Alone, a text has the least working memory around it.
    for batch in [texts, [], *([text] for text in texts)]:
        for members in model.predict(batch, aspects).to_json():
            json.loads("{" + members.decode() + "}")
    longest = [
        (piece * MAX_TEXT_BYTES).encode()[:MAX_TEXT_BYTES].decode(errors="ignore") for piece in LONGEST
    ]
    for each in (model, tonewire.load("linear")):
        verdicts = each.predict(longest + texts[:3000], aspects)
        assert len(verdicts.to_json()) == len(verdicts.to_dict()["evidence"]) == len(longest) + 3000
    for text in texts[:3000] + texts[-100:] + longest:
        cleaned([text])
    sample = texts[:400] + texts[-4:]
    train(sample, rng.choices(model.labels, k=len(sample)), TrainingOptions(calibrate=False), base=model)
    for text in texts[14_500:15_500] + texts[-4:]:
        explain(model, text)
    print(len(texts))


if __name__ == "__main__":
    main()
