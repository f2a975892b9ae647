"""Reading a column of text as the type that its cells, the user or a model's input call for."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import joined, named
from ..base.quoting import quoted
from ..base.schema import Input, Label
from ..base.text import labels_text
from . import cells as parsers
from .cells import Cells, n_matching, n_present
from .options import ReadOptions

# Cells from all over a column that choose its parser. The parser then has to account for every cell.
_SAMPLE_SIZE = 1000
_NUMBER_LIKE = r"^[-+(\x{2212}]?\p{Sc}? ?[.,]?\d"
_ONE_NUMBER = r"^\D{0,3}[\d.,]+\D{0,8}$"
_RANK = r"(?i)^\d+(st|nd|rd|th)\b"
_POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_DATE_LIKE = (
    r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T:]\d.*)?$"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(19|20)\d\d"
_MONTH_LIKE = rf"(?i)^({_YEAR}([-/m](0[1-9]|1[0-2])|[- ]{_MONTH})|({_MONTH}[- ]?|(0?[1-9]|1[0-2])[-/]){_YEAR})$"
_SHORT_MONTH = rf"(?i)^({_MONTH}[- ]\d\d|\d\d?[- ]{_MONTH})$"
_CLOCK_LIKE = r"(?i)^(\d+ days?,? )?\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$"
#: The reason of a column that the user's format has read.
BY_DATE_FORMAT = "dates, by " + named("date_format")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_NOTATIONS = [(",", None), (".", ","), (",", "."), (",", " "), (".", " "), (".", "'")]


class Typed(NamedTuple):
    values: Cells
    #: Why the column has this type.
    reason: str
    #: What the user should look at.
    warning: str | None = None
    #: Whether padding was taken off its text.
    trimmed: bool = False


@dataclass(frozen=True)
class TextColumn:
    """A column of text on its way to a type."""

    name: str
    raw: Cells
    options: ReadOptions
    #: The rows that earlier batches held.
    offset: int = 0

    def infer(self) -> Typed:
        """Type the column by its cells, and refuse it if they leave the type in doubt."""
        numbers = self._plain_numbers()
        if numbers is not None and not self.options.date_format and n_present(numbers) > parsers.n_nan(numbers):
            return self._infer_numbers(numbers)  # no sample could say otherwise
        sample = self._tidy(_spread(self.raw)).drop_null()
        if len(sample) < 20:  # a sparse column
            sample = self._tidy(self.raw).drop_null()[:_SAMPLE_SIZE]
        if len(sample) == 0:
            text = self.text("text")
            return text if n_present(text.values) else Typed(pa.nulls(len(self.raw), pa.float64()), "empty")

        def mostly(pattern: str) -> bool:
            return 2 * n_matching(sample, pattern) > len(sample)

        are_numbers = parsers.plain_numbers(sample) is not None
        # Plain numbers may fit a format by chance, so all of them must.
        if self._n_in_format(sample) > (len(sample) - 1 if are_numbers else len(sample) // 2):
            return self._infer_times(self._parse_dates, "dates", BY_DATE_FORMAT)
        if are_numbers:
            return self._infer_numbers(numbers)
        if n_matching(sample, "(?i)^(true|false)$") == len(sample):
            cells = self._tidy(self.raw)
            if n_present(booleans := parsers.parse_booleans(cells)) == n_present(cells):
                return Typed(booleans, "true or false")
        elif mostly(_DATE_LIKE) or (mostly(_MONTH_LIKE) and not _are_seasons(sample)):
            return self._infer_times(self._parse_dates, "dates")
        elif mostly(_SHORT_MONTH):
            remedy = "give " + named("date_format") + ", such as %b-%y"
            return self.text("text", f"if cells such as {quoted(sample[0].as_py())} are months, " + remedy)
        elif mostly(_CLOCK_LIKE):
            return self._infer_times(parsers.parse_clock_times, "times")
        elif mostly(_RANK):
            return self.text("text")
        elif mostly(_NUMBER_LIKE + "|(?i)^[-+]?inf") or n_matching(pc.unique(sample), r"^-?[\d.]+$") >= 10:
            return self._infer_numbers(numbers)
        return self.text("text")

    def declared(self, declared: str) -> Typed:
        """Read numbers or dates at the user's word. The cells that are neither become missing."""
        cells = self._tidy(self.raw)
        if declared == "date" or 2 * n_matching(cells, f"{_DATE_LIKE}|{_MONTH_LIKE}") > n_present(cells):
            values, what = self._parse_dates(cells), "dates"
        elif 2 * n_matching(cells, _CLOCK_LIKE) > n_present(cells):
            values, what = parsers.parse_clock_times(cells), "times"
        else:
            cells, _ = parsers.without_unit(cells)
            values, what = self._parse_numbers(cells), "numbers"
        n_lost = n_present(cells) - n_present(values)
        if n_lost and not n_present(values):
            raise self._stray_error(cells, values, what)
        warning = (
            f"{n_lost:,} cells such as {quoted(self._strays(cells, values)[0])} became missing" if n_lost else None
        )
        return Typed(values, BY_DATE_FORMAT if what == "dates" and self._n_in_format(cells) else what, warning)

    def _n_in_format(self, cells: Cells) -> int:
        return parsers.n_in_format(cells, self.options.date_format) if self.options.date_format else 0

    def as_input(self, described: Input, *, lenient: bool = False, is_target: bool = False) -> Cells:
        """Read the column as a model's input. Unless `lenient`, a cell of another type is refused."""
        if described.value_type == "text":
            return self._as_levels_of(described)
        cells = self._tidy(self.raw)
        if described.value_type == "boolean":
            values, what = parsers.parse_booleans(cells, digits=True), "true or false"
        elif described.value_type == "duration":
            parse = parsers.parse_clock_times if described.origin == "time_of_day" else parsers.parse_durations
            values, what = parse(cells), "times"
        elif described.unit is not None:
            values, what = self._parse_dates(cells), "dates"
        else:
            cells, _ = parsers.without_unit(cells)
            values, what = self._parse_numbers(cells), "numbers"
            if described.numbers and not lenient and pa.types.is_floating(values.type):
                self._refuse_points_in_whole_numbers(cells, values)
        if n_present(values) < n_present(cells) and not lenient:
            if is_target and not n_present(values):
                known = f"the classes {labels_text(described.levels, 5)}" if described.levels else what
                strays = ", ".join(f"{quoted(cell)}" for cell in self._strays(cells, values)[:5])
                raise ValueError(f"target {self.name!r} holds {strays}, but the model was fitted on {known}: recode it")
            raise self._stray_error(cells, values, what, scoring=True)
        return values

    def _refuse_points_in_whole_numbers(self, cells: Cells, values: Cells) -> None:
        """Where training had only whole numbers, 1.745 is more likely 1745, if every fraction looks like that."""
        fractions = cells.filter(pc.not_equal(pc.floor(values), values))
        if len(fractions) and self.options.decimal == "." and n_matching(fractions, _POINT_GROUPS) == len(fractions):
            raise ValueError(
                f"column {self.name!r} held whole numbers in training, and has cells such as "
                f"{quoted(fractions[0].as_py())}. If the point parts thousands, give "
                + named("decimal", ",")
                + " "
                + named("thousands", ".")
                + "; if they are fractions, "
                + self._as_type("interval")
            )

    def _as_levels_of(self, described: Input) -> Cells:
        """Other readers take an empty cell for a level, or NA for a gap. The input shows what its own reader did."""
        if described.complete:
            column = replace(self, raw=self.raw.fill_null("")) if "" in described.levels else self
        else:
            missing = [*self.options.missing, *(word for word in parsers.MISSING_WORDS if word not in described.levels)]
            column = replace(self, options=replace(self.options, missing=missing))
        return column.as_text(described.levels)

    @cached_property
    def _encoded(self) -> Cells:
        return parsers.in_one_piece(self.raw.dictionary_encode())

    def as_text(self, levels: Sequence[Label] = ()) -> Cells:
        """Dictionary-encoded text, unpadded and with accents composed, or spelled as the matching level is."""
        encoded = self._encoded
        labels = self._canonical(encoded.dictionary)
        if levels:
            known = pa.array(levels, labels.type)
            exact = parsers.keep(encoded.dictionary, pc.is_in(encoded.dictionary, known))
            labels = pc.coalesce(
                exact, known.take(pc.index_in(labels, self._canonical(known), skip_nulls=True)), labels
            )
        return encoded if labels.equals(encoded.dictionary) else labels.dictionary_encode().take(encoded.indices)

    def text(self, reason: str, warning: str | None = None) -> Typed:
        values = self.as_text()
        if warning is None and len(values.dictionary) <= _SAMPLE_SIZE:
            spellings: dict[str, str] = {}
            for label in values.dictionary.to_pylist():
                key = unicodedata.normalize("NFKC", label).translate(_TYPOGRAPHY).casefold().rstrip(".")
                other = spellings.setdefault(key, label)
                if other != label:
                    warning = f"{quoted(other)} and {quoted(label)} are separate levels"
        warnings = [warning, self._missing_word_warning(values.dictionary), self._respelling_warning()]
        cells = self._encoded.dictionary
        trimmed = not cells.equals(pc.utf8_trim(cells, " "))
        return Typed(values, reason, joined("; ", filter(None, warnings)) or None, trimmed)

    def _missing_word_warning(self, levels: Cells) -> str | None:
        words = levels.filter(pc.is_in(levels, pa.array(parsers.MISSING_WORDS, levels.type))).to_pylist()
        remark = " is read as a level: if it means missing, give "
        return joined("; ", (repr(word) + remark + named("ReadOptions.missing", [word]) for word in words))

    def _respelling_warning(self) -> str | None:
        """Models and their exports ignore spaces at the ends of text, but undo no other change."""
        cells = pc.utf8_trim(self._encoded.dictionary, " ")
        plain = replace(self, options=replace(self.options, missing=()))._canonical(cells).fill_null("")
        if not len(changed := cells.filter(pc.not_equal(cells, plain))):
            return None
        cell = changed[0].as_py()
        done = "were trimmed" if unicodedata.is_normalized("NFC", cell) else "were trimmed, with accents composed (NFC)"
        escaped = quoted(cell).encode("ascii", "backslashreplace").decode()
        return f"cells such as {escaped} {done}, so exported SQL and other readers need them so too"

    def _canonical(self, labels: Cells) -> Cells:
        labels = parsers.tidy(labels, list(self.options.missing))
        if pc.all(pc.string_is_ascii(labels), min_count=0).as_py():
            return labels
        return pa.array([label and unicodedata.normalize("NFC", label) for label in labels.to_pylist()], labels.type)

    def _tidy(self, cells: Cells) -> Cells:
        return parsers.tidy(cells, [*parsers.MISSING_WORDS, *self.options.missing])

    def _plain_numbers(self) -> Cells | None:
        plain = not self.options.missing and self.options.decimal == "." and not self.options.thousands
        return parsers.plain_numbers(self.raw) if plain else None

    def _infer_numbers(self, numbers: Cells | None) -> Typed:
        """`numbers` are the plain ones, if the column has nothing else."""
        cells, unit = self.raw, ""
        if numbers is None:
            cells, unit = parsers.without_unit(self._tidy(cells))
        sample = _spread(cells)  # it speaks for a column of fractions, half of which may start with a zero
        is_telling = len(sample) == len(cells) or n_matching(sample, r"\d[.,]\d")
        if parsers.has_leading_zeros(sample if is_telling else cells):
            return self.text("codes with leading zeros")
        if numbers is None:
            numbers = self._parse_numbers(cells)
        if n_present(numbers) == n_present(cells):
            if _too_long_for_integers(cells, numbers):
                return self.text("codes too long for 64-bit integers")
            return Typed(numbers, f"numbers marked {unit!r}" if unit else "numbers")
        return self._settle_strays(cells, numbers, "numbers")

    def _infer_times(self, parse: Callable[[Cells], Cells], what: str, reason: str | None = None) -> Typed:
        cells = self._tidy(self.raw)
        times = parse(cells)
        if n_present(times) == n_present(cells):
            return Typed(times, reason or what)
        return self._settle_strays(cells, times, what)

    def _settle_strays(self, cells: Cells, values: Cells, what: str) -> Typed:
        """Refuse a column that a few words keep from its type; take one with many as text, and say so."""
        share = n_present(values) / n_present(cells)
        n_words = len(self._strays(cells, values))
        if (
            share >= 0.9
            or (share >= 0.5 and n_words <= 5)
            or (n_words <= 2 and pc.count_distinct(values).as_py() >= 10)
        ):
            raise self._stray_error(cells, values, what)
        if what == "numbers" and share == 0 and 2 * n_matching(cells, _ONE_NUMBER) < n_present(cells):
            return self.text("text")  # bands such as 18-25, addresses and the like
        return self.text("text", f"it looks like {what}, but {self._first_stray(cells, values)} is not one")

    def _parse_numbers(self, cells: Cells) -> Cells:
        numbers = parsers.parse_numbers(cells, self.options.decimal, self.options.thousands)
        if n_present(numbers) == n_present(cells):
            return numbers
        if n_present(booleans := parsers.parse_booleans(cells)) == n_present(cells):
            return booleans.cast(pa.int8())
        distinct = pc.unique(cells.filter(numbers.is_null())).drop_null()[:_SAMPLE_SIZE]
        counts = {notation: n_present(parsers.parse_numbers(distinct, *notation)) for notation in _NOTATIONS}
        if 2 * (best := max(counts.values())) >= len(distinct):
            fitting = [notation for notation, count in counts.items() if count == best]
            remedies = [
                named("decimal", decimal) + (" " + named("thousands", thousands) if thousands else "")
                for decimal, thousands in fitting
                if not thousands or (decimal, None) not in fitting
            ]
            raise ValueError(
                f"column {self.name!r} has numbers with a decimal comma or a thousands separator, such as "
                f"{self._first_stray(cells, numbers)}: give "
                + joined(" or ", remedies)
                + ", or keep it as levels with "
                + self._as_type("text")
            )
        return numbers

    def _parse_dates(self, cells: Cells) -> Cells:
        if not self.options.date_format and (times := parsers.iso_times(cells)) is not None:
            return times
        day_first = parsers.parse_dates(cells, self.options, parsers.DAY_FIRST)
        if self.options.date_format:
            times = None if n_present(day_first) == n_present(cells) else parsers.iso_times(cells)
            return day_first if times is None else times
        month_first = parsers.parse_dates(cells, self.options, parsers.MONTH_FIRST)
        if n_present(day_first) == n_present(month_first) and not day_first.equals(month_first):
            agreed = parsers.keep(cells, pc.equal(day_first, month_first).fill_null(True))
            raise ValueError(
                f"column {self.name!r} has dates that can be read day first or month first, such as "
                f"{self._first_stray(cells, agreed)}: give their format, such as "
                + named("date_format", "%d/%m/%Y")
                + " or %m/%d/%Y"
            )
        return max(day_first, month_first, key=n_present)

    def _strays(self, cells: Cells, values: Cells) -> list[Any]:
        """The first few distinct cells that did not parse."""
        return pc.unique(cells.filter(values.is_null())).drop_null()[:6].to_pylist()

    def _first_stray(self, cells: Cells, values: Cells) -> str:
        row = pc.index(pc.and_(cells.is_valid(), values.is_null()), True).as_py()
        return f"{quoted(self.raw[row].as_py())} in data row {self.offset + row + 1:,}"

    def _as_type(self, declared: str) -> str:
        return named("types", {self.name: declared})

    def _stray_error(self, cells: Cells, values: Cells, what: str, *, scoring: bool = False) -> ValueError:
        others = "".join(f", {quoted(cell)}" for cell in self._strays(cells, values)[1:5])
        remedies: list[str] = ["give " + named("date_format")] * (what == "dates")
        remedies.append("name such cells with " + named("ReadOptions.missing"))
        if n_present(values) or scoring:
            remedies.append("make them all missing with " + self._as_type("date" if what == "dates" else "interval"))
        if not scoring:
            remedies.append("keep them as levels with " + self._as_type("nominal"))
        return ValueError(
            f"column {self.name!r} should hold {what}, but {n_present(cells) - n_present(values):,} of its cells do "
            f"not: {self._first_stray(cells, values)}{others}. Mend the file, or " + joined(", or ", remedies)
        )


def _spread(cells: Cells) -> Cells:
    """Runs of cells from all over a column. Taking single cells would copy the whole column first."""
    if len(cells) <= _SAMPLE_SIZE:
        return parsers.in_one_piece(cells)
    step = max(len(cells) // 20, _SAMPLE_SIZE // 20)
    runs = [cells[start : start + _SAMPLE_SIZE // 20] for start in range(0, len(cells), step)]
    return pa.concat_arrays([chunk for run in runs for chunk in run.chunks])


def _are_seasons(sample: Cells) -> bool:
    """Such as 2010-11 and 2011-12, where the second part is always the next year."""
    cells = pc.unique(sample).to_pylist()
    return len(cells) > 1 and all(cell[:4].isdecimal() and cell[5:] == str(int(cell[:4]) + 1)[2:] for cell in cells)


def _too_long_for_integers(cells: Cells, numbers: Cells) -> bool:
    if not pa.types.is_floating(numbers.type) or "." in (cells[0].as_py() or "") or n_matching(cells[:100], "[.,eE]"):
        return False
    return (pc.max(pc.abs(numbers)).as_py() or 0) >= 2**63 and n_matching(cells, r"^[-+]?\d+$") == n_present(cells)
