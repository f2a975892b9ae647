"""The picture of a tree as plain shapes, which svg.py and plot.py only have to copy out."""

from typing import Any, NamedTuple

from ..base.checks import BOOLEAN, check_option
from ..base.messages import named
from ..base.schema import Label
from ..base.text import printable
from ..model.model import Model
from ..model.printing import MAX_LEVELS_SHOWN, headline, note_text
from ..model.views import descend
from ..pruning.assessment import assess, on_validation
from ..pruning.held_out import held_out
from .cards import SMALL, WIDTH, Card, Cards
from .layout import centres, excerpt
from .samples import CHOOSING, Sample, samples_of
from .shapes import MUTED, PAPER, RULE, Box, Group, Link, Text, clipped, text_width, wrapped
from .style import Style

MARGIN, COLUMN, THICKEST_LINK, FOLD_LABEL = 16, WIDTH + 48, 12, 30
MIN_WIDTH = 440
LEAF_FILL, LEAF_STROKE = "#f6f8fa", "#7d8a98"
FOLDING_NOTE = "+n counts the leaves folded away."


class Drawing(NamedTuple):
    title: str
    width: float
    height: float
    links: list[Link]
    groups: list[Group]


def draw(
    tree: Model,
    max_leaves: int | None = None,
    max_depth: int | None = None,
    node: int = 0,
    event: Label | None = None,
    *,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    label: str | None = None,
    validation: bool = False,
) -> Drawing:
    shown, root, hidden = excerpt(tree, max_leaves, max_depth, node)
    style = Style(tree, event)
    samples, notice = _samples(tree, X, y, sample_weight, exposure, label, validation)
    maker = Cards(shown, style, tree, samples)
    parents, depths = shown.nodes.links["parent"].tolist(), shown.nodes.links["depth"].tolist()
    places: dict[int, int] = {}  # from a position to its place in these lists
    cards: list[Card] = []
    tooltips = []
    children: list[list[int]] = []
    for position, condition, _ in descend(shown):
        if parents[position] in places:
            children[places[parents[position]]].append(len(cards))
        elif position != root:
            continue
        places[position] = len(cards)
        cards.append(maker.card(position, condition))
        tooltips.append(f"Node {maker.ids[position]}: {condition.text(MAX_LEVELS_SHOWN) if condition else 'all rows'}")
        children.append([])

    xs = [MARGIN + COLUMN * (depths[position] - depths[root]) for position in places]
    right = max(x + WIDTH + FOLD_LABEL * (position in hidden) for x, position in zip(xs, places, strict=True))
    width = max(right + MARGIN, MIN_WIDTH)
    title = headline(tree, event) + (f", from node {node}" if node else "")
    folding = FOLDING_NOTE * any(position in hidden for position in places)
    notes = [note for note in (note_text(tree), notice, folding) if note]
    marked = samples[1:] if style.event is not None or not style.names else []
    key = maker.key() + [(one.colour, f"{one.name} {'rate' if style.names else style.observed_noun}") for one in marked]
    meaning = f"{style.target}: {printable(tree.target.label)}" if tree.target.label else ""
    heading, top = _heading(title, meaning, key, notes, width - 2 * MARGIN)
    ys = [top + centre for centre in centres(children, [card.height for card in cards])]

    links, groups = [], [heading]
    for position, (height, shapes), x, y, below, tooltip in zip(places, cards, xs, ys, children, tooltips, strict=True):
        is_leaf = not below and position not in hidden
        frame = Box(0, 0, WIDTH, height, *((LEAF_FILL, LEAF_STROKE) if is_leaf else (PAPER, RULE)), 5)
        shapes = [frame, *shapes]
        if position != root:
            parent = places[parents[position]]
            thickness = 1 + (THICKEST_LINK - 1) * maker.rows[position] / (maker.rows[root] or 1)
            links.append(Link(xs[parent] + WIDTH, ys[parent], x, y, thickness))
        if position in hidden:
            shapes += _fold_label(f"+{hidden[position]:,}", height / 2)
        groups.append(Group(x, y - height / 2, shapes, tooltip))
    bottom = max(y + card.height / 2 for y, card in zip(ys, cards, strict=True))
    return Drawing(title, width, bottom + MARGIN, links, groups)


def _samples(
    tree: Model, X: Any, y: Any, sample_weight: Any, exposure: Any, label: str | None, validation: bool
) -> tuple[list[Sample], str]:
    """The training rows and those to compare with them, or none if no others were asked for; and any notice."""
    check_option("validation", validation, BOOLEAN)
    if any(part is not None for part in (X, y, sample_weight, exposure, label)) and (X is None or y is None):
        raise ValueError("a picture with holdout rates needs both X and y: give both, or neither")
    if validation and tree.derived(on_validation) is None:
        raise ValueError(
            "the model was fitted without validation rows: give a holdout in place of " + named("validation")
        )
    if X is None and not validation:
        return [], ""
    given = None if X is None else assess(tree, held_out(X, y, sample_weight, exposure, tree.target, tree.criterion))
    samples, notice = samples_of(tree, given, label)
    return [sample for sample in samples if validation or sample.colour != CHOOSING], notice


def _fold_label(text: str, y: float) -> list[Box | Text]:
    pill = Box(WIDTH - 4, y - 8, text_width(text, SMALL) + 10, 16, MUTED, radius=8)
    return [pill, Text(WIDTH + 1, y + 3.7, text, SMALL, PAPER)]


def _heading(
    title: str, subtitle: str, key: list[tuple[str, str]], notes: list[str], width: float
) -> tuple[Group, float]:
    """The title, the key and any notes, and where the room below them begins."""
    shapes: list[Box | Text] = []
    x, y = 0.0, -6
    for text, size, bold in ((title, 14, True), (subtitle, 12, False)):
        for line in wrapped(text, width, 3, size, bold) if text else ():
            y += 18
            shapes.append(Text(0, y, line, size, bold=bold))
    y += 20
    for colour, meaning in key:
        meaning = clipped(meaning, MIN_WIDTH - 2 * MARGIN - 15)
        if x and x + 15 + text_width(meaning) > width:
            x, y = 0, y + 18
        shapes += [Box(x, y - 9, 10, 10, colour, radius=2), Text(x + 15, y, meaning)]
        x += 30 + text_width(meaning)
    for note in notes:
        for line in wrapped(note, width, 4, SMALL):
            y += 16
            shapes.append(Text(0, y, line, SMALL, MUTED))
    return Group(MARGIN, MARGIN, shapes), MARGIN + y + 16
