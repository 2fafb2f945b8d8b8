"""Runs a transformer over many short texts, in bfloat16 and in batches of one length."""

import random

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from bench.model.vocabulary import ENCODER, SMALL_ENCODER

_FEATURES_OF_OUTPUT, _FEATURES_OF_INPUT, _FEATURES_OF_SMALL = 224, 96, 160


def batches(ids, tokenizer, size=2048):
    """Each batch's rows, and the model's arguments. A batch has about `size` tokens."""
    rng, groups = random.Random(0), [[]]
    for row in sorted(range(len(ids)), key=lambda row: (len(ids[row]), rng.random())):
        if groups[-1] and (len(groups[-1]) + 1) * len(ids[row]) > size:
            groups.append([])
        groups[-1].append(row)
    rng.shuffle(groups)
    return [
        (rows, tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt"))
        for rows in groups
    ]


def entry_ids(spellings, tokenizer):
    """A spelling is a text, or a list of one of the tokenizer's own pieces."""
    texts = [each if isinstance(each, str) else "" for each in spellings]
    return [
        ids if isinstance(each, str) else [ids[0], *tokenizer.convert_tokens_to_ids(each), ids[-1]]
        for each, ids in zip(
            spellings, tokenizer(texts, truncation=True, max_length=10)["input_ids"], strict=True
        )
    ]


@torch.inference_mode()
def probabilities(model, tokenizer, ids):
    scores = np.zeros((len(ids), 3), np.float32)
    for rows, arguments in batches(ids, tokenizer):
        scores[rows] = model(**arguments).logits.float().softmax(-1).numpy()
    return scores


def features_of(spellings):
    """What two multilingual encoders make of each entry read alone, and its pieces' own embeddings.

    An encoder gives a word and its translations much the same output. That lets the reader judge words,
    and whole languages, that its training reviews lack.
    """
    outputs, inputs = encode(ENCODER, spellings)
    parts = [_main_components(outputs, _FEATURES_OF_OUTPUT), _main_components(inputs, _FEATURES_OF_INPUT)]
    parts.append(_main_components(encode(SMALL_ENCODER, spellings)[0], _FEATURES_OF_SMALL))
    return np.hstack(parts).astype(np.float16)


@torch.inference_mode()
def encode(name, spellings):
    """The direction of each entry's outputs, and of its pieces' embeddings."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.bfloat16)
    outputs, inputs = np.zeros((2, len(spellings), model.config.hidden_size), np.float32)
    for rows, arguments in batches(entry_ids(spellings, tokenizer), tokenizer):
        ids, is_token = arguments["input_ids"], arguments["attention_mask"][..., None]
        is_piece = (ids > tokenizer.unk_token_id)[..., None]
        outputs[rows] = _direction(model(**arguments).last_hidden_state.float() * is_token)
        inputs[rows] = _direction(model.embeddings.word_embeddings(ids).float() * is_piece)
    return outputs, inputs


def _direction(vectors):
    return torch.nn.functional.normalize(vectors.sum(1), dim=1).numpy()


def _main_components(vectors, count):
    """A PCA, with the components' sizes partly evened out."""
    vectors = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    components = vectors @ (axes[:, -count:] / variances[-count:] ** 0.35)
    return components / components.std()
