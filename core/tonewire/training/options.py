"""What a user can choose about training. Light enough for `--help`."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from tonewire.text.settings import ClauseWeight, ModelName, NgramOrder, Weighting

Algorithm = Literal["lexicon", "naive-bayes", "logistic", "nbsvm"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
DEFAULT_ALGORITHM: Algorithm = "logistic"


class TrainingChoices(BaseModel):
    """The options that are also flags. Whatever is left unset takes the algorithm's default."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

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


class TrainingOptions(TrainingChoices):
    model_config = ConfigDict(extra="forbid")

    name: ModelName | None = None
    """The first part of the model's id. Default: the algorithm, or the continued model's name."""
    lexicon: dict[str, str] | None = None
    """The label of each word, for the word counter. Default: a small built-in list."""
