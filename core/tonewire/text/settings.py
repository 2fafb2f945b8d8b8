"""How a model turns text into features. Saved with the model."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")]
Weighting = Literal["counts", "presence", "tfidf"]
NgramOrder = Annotated[int, Field(ge=1, le=3)]
ClauseWeight = Annotated[float, Field(gt=0, le=10)]

ONE_FEATURE_A_TOKEN = {"ngrams": 1, "stems": False, "edges": False}


class PipelineSettings(BaseModel):
    """The defaults are the plainest pipeline: counts of lower-case words."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    lowercase: bool = True
    punctuation: bool = False
    drop_stop_words: bool = False
    negation: bool = False
    conceded_weight: ClauseWeight = 1.0
    stressed_weight: ClauseWeight = 1.0
    opening_weight: ClauseWeight = 1.0
    ngrams: NgramOrder = 1
    stems: bool = False
    edges: bool = False
    weighting: Weighting = "counts"
    normalise: bool = False
