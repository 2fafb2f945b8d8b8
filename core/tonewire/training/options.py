"""What a user can choose about training, and each algorithm's defaults. It is light enough for `--help`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tonewire.errors import TonewireError
from tonewire.text.settings import ClauseWeight, ModelName, NgramOrder, PipelineSettings, Weighting

Algorithm = Literal["lexicon", "naive-bayes", "logistic", "nbsvm", "reader", "transformer"]
ALGORITHMS: tuple[Algorithm, ...] = ("lexicon", "naive-bayes", "logistic", "nbsvm")
"""Those that train a linear model, in seconds, and so can be compared on a user's reviews."""
DEFAULT_ALGORITHM: Algorithm = "logistic"


class TrainingOptions(BaseModel):
    """How to train a model. Whatever is left unset takes the algorithm's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    algorithm: Algorithm | None = None
    """How to learn the weights. Default: logistic."""
    ngrams: NgramOrder | None = None
    """The longest run of words that is a feature, from 1 to 3."""
    weighting: Weighting | None = None
    """The value of a feature in a review."""
    lowercase: bool | None = None
    """Ignore letter case."""
    punctuation: bool | None = None
    """Keep punctuation marks as tokens."""
    drop_stop_words: bool | None = None
    """Leave out words such as `the` and `was`, and never a negation or contrast word."""
    negation: bool | None = None
    """Mark the words from a cue such as `not` to the end of the clause."""
    conceded_weight: ClauseWeight | None = None
    """The weight of the clause before `but`, or after `although`."""
    stressed_weight: ClauseWeight | None = None
    """The weight of the clause after `but`, or beside `although`."""
    opening_weight: ClauseWeight | None = None
    """The weight of a review's first word. It fades to 1 over the next twenty or so."""
    stems: bool | None = None
    """Also count each word's first four letters, which a misspelling or another form often shares."""
    edges: bool | None = None
    """Also count which token opens a review and which ends it."""
    normalise: bool | None = None
    """Divide each review's vector by its length."""
    min_reviews: Annotated[int, Field(ge=1)] | None = None
    """Leave out the features that fewer reviews have."""
    max_features: Annotated[int, Field(ge=1)] | None = None
    """Keep only so many features, the most telling ones."""
    regularisation: Annotated[float, Field(ge=1e-4, le=1e4)] | None = None
    """Above 1 holds the weights back more than usual, and below 1 less. For logistic and nbsvm."""
    calibrate: bool | None = None
    """Fit the confidence to held-out reviews."""
    check_language: bool | None = None
    """Abstain on texts in another language than the training data's."""
    epochs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Passes over the reviews by a reader or a transformer. Default: 2, or 5 for a reader's new labels."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """The size of a transformer's steps, at their greatest. Default: 0.00003."""
    lexicon: dict[str, str] | Path | None = None
    """For the word counter: the label of each word, or a file of them. Default: a small built-in list."""
    name: ModelName | None = None
    """The first part of the model's id. Default: the algorithm, or the continued model's name."""

    def pipeline(self) -> PipelineSettings:
        """The options that say how text is read, which are saved with the model."""
        stages = self.model_dump(include=set(PipelineSettings.model_fields), exclude_none=True)
        return PipelineSettings(**stages)

    @property
    def chosen_algorithm(self) -> Algorithm:
        """For a new model. A word list by itself asks for the word counter."""
        return self.algorithm or ("lexicon" if self.lexicon else DEFAULT_ALGORITHM)

    def over(self, defaults: "TrainingOptions") -> "TrainingOptions":
        """These options, with each that is unset taken from `defaults`."""
        return defaults.model_copy(update=self.model_dump(exclude_none=True))


_NBSVM = TrainingOptions(
    punctuation=True, negation=True, ngrams=2, weighting="presence", calibrate=True, check_language=True
)
_LOGISTIC = TrainingOptions(
    conceded_weight=0.85, opening_weight=2.2, ngrams=3, stems=True, edges=True, normalise=True
).over(_NBSVM)
_DEFAULTS = {"logistic": _LOGISTIC, "nbsvm": _NBSVM}

# Features that one review alone has are most of a large vocabulary, and help only a small one.
_PRUNES_FROM_CHARACTERS = 300_000


def with_defaults(options: TrainingOptions, characters: int) -> TrainingOptions:
    """The options for a linear model that learns from so much text. Refuses those that do not go together."""
    algorithm = options.chosen_algorithm
    prunes = algorithm in _DEFAULTS and characters > _PRUNES_FROM_CHARACTERS
    common = TrainingOptions(algorithm=algorithm, name=algorithm, min_reviews=2 if prunes else 1)
    options = options.over(_DEFAULTS.get(algorithm, common)).over(common)
    if algorithm == "naive-bayes" and (options.weighting == "tfidf" or options.normalise):
        raise TonewireError("Naive Bayes is a model of counts, so it takes neither TF-IDF nor normalising")
    if options.lexicon and algorithm != "lexicon":
        raise TonewireError(f"a word list is for the algorithm lexicon, and {algorithm} has no use for it")
    refuse_unused(options, {*TrainingOptions.model_fields} - {"epochs", "learning_rate"})
    return options


def refuse_unused(options: TrainingOptions, used: Collection[str]) -> None:
    """An option that the algorithm would ignore is more likely a mistake than not."""
    for name in options.model_dump(exclude_none=True):
        if name not in ("algorithm", "name", *used):
            raise TonewireError(
                f"the algorithm {options.algorithm} has no use for one of the options.",
                hint=f"Leave out {{{name}}}.",
            )


def refuse_changes(options: TrainingOptions, fixed: dict[str, Any]) -> None:
    """A model that is continued keeps its algorithm and its way of reading text."""
    for name, value in fixed.items():
        if getattr(options, name) not in (None, value):
            raise TonewireError(
                f"the model to continue has {name} {value}, which cannot change.",
                hint=f"Leave out {{{name}}}, or train a new model.",
            )
