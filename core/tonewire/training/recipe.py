"""Each algorithm's defaults, and how a user's options change them."""

from dataclasses import dataclass, fields, replace

from tonewire.errors import TonewireError
from tonewire.linear.parameters import Parameters
from tonewire.text.settings import PipelineSettings
from tonewire.training.options import ALGORITHMS, DEFAULT_ALGORITHM, Algorithm, TrainingOptions


@dataclass(frozen=True)
class Recipe:
    algorithm: Algorithm
    name: str
    pipeline: PipelineSettings
    min_reviews: int = 1
    max_features: int | None = None
    regularisation: float = 1.0
    calibrate: bool = False
    check_language: bool = False


_LOGISTIC = PipelineSettings(
    punctuation=True,
    negation=True,
    conceded_weight=0.85,
    opening_weight=2.2,
    ngrams=3,
    stems=True,
    edges=True,
    weighting="presence",
    normalise=True,
)
_NBSVM = PipelineSettings(punctuation=True, negation=True, ngrams=2, weighting="presence")

_DEFAULTS = {
    "lexicon": Recipe("lexicon", "lexicon", PipelineSettings()),
    "naive-bayes": Recipe("naive-bayes", "naive-bayes", PipelineSettings()),
    "logistic": Recipe("logistic", "logistic", _LOGISTIC, calibrate=True, check_language=True),
    "nbsvm": Recipe("nbsvm", "nbsvm", _NBSVM, calibrate=True, check_language=True),
}

# Features that one review alone has are most of a large vocabulary, and help only a small one.
_PRUNES_FROM_CHARACTERS = 300_000


def choose_recipe(options: TrainingOptions, earlier: Parameters | None, characters: int) -> Recipe:
    chosen = options.model_dump(exclude_none=True)
    stages = {name: chosen[name] for name in PipelineSettings.model_fields if name in chosen}
    if earlier:
        base = earlier.header
        if base.algorithm not in ALGORITHMS or base.algorithm == "lexicon":
            raise TonewireError(f"a {base.algorithm} model cannot be continued; train a new one")
        fixed = {"algorithm": base.algorithm, **base.pipeline.model_dump()}
        for name, value in fixed.items():
            if chosen.get(name, value) != value:
                raise TonewireError(
                    f"the model to continue has {name} {value}, which cannot change; "
                    "leave that option out, or train a new model"
                )
        recipe = replace(_DEFAULTS[base.algorithm], name=base.name, pipeline=base.pipeline)
        recipe = replace(recipe, check_language=len(earlier.words) > 0)
    else:
        recipe = _DEFAULTS[options.algorithm or ("lexicon" if options.lexicon else DEFAULT_ALGORITHM)]
        recipe = replace(recipe, pipeline=recipe.pipeline.model_copy(update=stages))
    if recipe.algorithm in ("logistic", "nbsvm") and characters > _PRUNES_FROM_CHARACTERS:
        recipe = replace(recipe, min_reviews=2)
    recipe = replace(
        recipe, **{field.name: chosen[field.name] for field in fields(recipe) if field.name in chosen}
    )
    if recipe.algorithm == "naive-bayes" and (
        recipe.pipeline.weighting == "tfidf" or recipe.pipeline.normalise
    ):
        raise TonewireError("Naive Bayes is a model of counts, so it takes neither TF-IDF nor normalising")
    if options.lexicon and recipe.algorithm != "lexicon":
        raise TonewireError(
            f"a word list is for the algorithm lexicon, and {recipe.algorithm} has no use for it"
        )
    return recipe
