"""A transformer small enough to make and train in a test."""

import random
import string

PRAISE, COMPLAINTS = ["great", "lovely", "superb"], ["awful", "dirty", "rude"]
THINGS = ["the room", "the staff", "the food", "our seats"]
WINDOW = 32


def reviews(count, seed=0):
    """Texts of one or two sentences, and their labels."""
    rng = random.Random(seed)
    labels = rng.choices(["negative", "positive"], k=count)

    def sentence(label):
        opinion = rng.choice(PRAISE if label == "positive" else COMPLAINTS)
        return f"{rng.choice(THINGS)} was {opinion}{rng.choice(['.', '', '!'])}"

    return [" ".join(sentence(label) for _ in range(rng.choice([1, 1, 2, 6]))) for label in labels], labels


def make_transformer(folder, classes=None, family="Bert", **shape):
    """An untrained one. Without `classes` it is an encoder with no head."""
    import torch
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "was", *".,!", *PRAISE, *COMPLAINTS]
    words += [
        *" ".join(THINGS).split(),
        *string.ascii_lowercase,
        *(f"##{each}" for each in string.ascii_lowercase),
    ]
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(words))}
    shape = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    } | shape
    names = {"id2label": dict(enumerate(classes))} if classes else {}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(vocabulary), max_position_embeddings=WINDOW + 2, pad_token_id=0, **shape, **names
    )
    torch.manual_seed(0)
    kind = "ForSequenceClassification" if classes else "Model"
    getattr(transformers, family + kind)(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)
