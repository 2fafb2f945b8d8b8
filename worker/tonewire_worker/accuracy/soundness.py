"""When a source's accuracy would mislead, and so is not given.

deploy/prometheus/rules/accuracy.yml applies the same limits to a whole deployment's counts.
"""

from tonewire.evaluation.confusion import ConfusionMatrix

FEEDBACK, AUDIT, RATING = SOURCES = ("feedback", "audit", "rating")

# Even a model that guesses agrees with a fair sample more often than this.
LEAST_AGREEMENT, ENOUGH_ANSWERS = 0.2, 5
# A stream may have the odd stray rating, or the odd review that is edited again and again.
MOST_BEYOND_SCALE, MOST_UNDER_SHARED_IDS, ENOUGH_UNDER_SHARED_IDS = 0.05, 0.2, 20

REASONS = {
    "shared_ids": "Many different reviews have the same id, so each is taken for an edit of the last. "
    "Set --id-field to the review's own id, or to none.",
    "rating_scale": "Some ratings are beyond the scale, so the lower ones are misread too. "
    "Set --rating-scale, or --feedback-rating-scale.",
    "only_corrections": "Nearly all of this feedback disagrees with the model, so it is a list of mistakes "
    'and no fair sample. Mark it "kind": "correction", and audit some reviews drawn at random.',
}


def why_no_accuracy(
    source: str, matrix: ConfusionMatrix, *, beyond_scale: float = 0, under_shared_ids: bool = False
) -> str | None:
    """A key of `REASONS`, or None where the matrix gives a sound accuracy.

    `beyond_scale` is the share of the source's ratings that were too high for the scale.

    >>> matrix = ConfusionMatrix()
    >>> matrix.add(actual="negative", predicted="positive", count=40)
    >>> why_no_accuracy(FEEDBACK, matrix), why_no_accuracy(AUDIT, matrix)
    ('only_corrections', None)
    """
    if under_shared_ids:
        return "shared_ids"
    if beyond_scale > MOST_BEYOND_SCALE:
        return "rating_scale"
    answered = matrix.total - matrix.abstentions
    if source == FEEDBACK and answered >= ENOUGH_ANSWERS and matrix.correct < LEAST_AGREEMENT * answered:
        return "only_corrections"
    return None


def are_ids_shared(under_shared_ids: int, reviews: int) -> bool:
    """Whether so many of the window's reviews came under shared ids that the rest say little."""
    return under_shared_ids >= ENOUGH_UNDER_SHARED_IDS and under_shared_ids > MOST_UNDER_SHARED_IDS * reviews
