"""The note on a tree that is only a root, without the names of options."""

from ..base.notes import GAINS_MIN_WORTH, KEEP_EVERY_SPLIT, LOWER_SIZES, NO_DEPTH, NOT_WORTH_ALPHA

_PLAIN_WORDS = {
    NO_DEPTH: "the depth was limited to 0",
    LOWER_SIZES: "allow smaller leaves",
    GAINS_MIN_WORTH: "gains the least worth that was asked for",
    NOT_WORTH_ALPHA: "no split is worth the price that was set on a leaf",
    KEEP_EVERY_SPLIT: "allow leaves of one row and do not prune",
    "at this alpha": "at the level that was set",
    "squared_error": "squared error",
    "absolute_error": "absolute error",
    "log_loss": "log loss",
    "lift_profit": "profit of the best rows",
    "'s brier": "'s Brier score",
    "subtree=": "a leaf count of ",
}


def in_plain_words(note: str) -> str:
    """A saved note, for a reader who knows neither Python nor the command."""
    for phrase, words in _PLAIN_WORDS.items():
        note = note.replace(phrase, words)
    return note
