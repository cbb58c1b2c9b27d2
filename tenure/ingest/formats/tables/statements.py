"""What the rows of a table state, by its mapping."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from tenure.errors import InvalidInput
from tenure.ingest.document import Named, Statement
from tenure.ingest.formats.tables.columns import find
from tenure.ingest.formats.tables.grid import Cell, Row, Table, letters
from tenure.ingest.formats.tables.lists import names_in
from tenure.ingest.formats.tables.mapping import Target, Written
from tenure.ingest.formats.tables.numbers import unit
from tenure.ingest.formats.tables.passages import Passages
from tenure.ingest.formats.tables.remarks import Remarks
from tenure.ingest.formats.tables.totals import totals
from tenure.ingest.formats.tables.values import BadValue, ColumnValues, text_of
from tenure.ontology.names import MAX_NAME
from tenure.ontology.rules import Ontology

T = TypeVar("T")

_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


class _Reported(Exception):
    """A cell could not be read, and the user has been told."""


class MappedTable:
    """A bad cell costs its own fact. A bad name, key or period costs all those of its row."""

    def __init__(self, table: Table, written: Written, ontology: Ontology, text: Passages, remarks: Remarks) -> None:
        self._table, self._mapping, self._ontology = table, written.mapping, ontology
        self._text, self._remarks = text, remarks
        self._type = written.mapping.type or ""
        self._datatypes = ontology.attributes(self._type)
        self._columns = {name: find(table.columns, name) for _, name in written.mapping.columns()}
        for path, name in written.mapping.columns():
            if len(self._columns[name]) > 1 and path[0] != "relations":
                found = " and ".join(map(self._describe, self._columns[name][:2]))
                raise InvalidInput(
                    f"{written.layout.place(path)}: {name!r:.80} could be {found}. Name one in full, or rename one."
                )
        summing = {id(row): certain for row, certain in totals(table.rows)}
        for row in (*table.below, *(row for row in table.rows if summing.get(id(row)) is False)):
            if self._columns[self._mapping.name or ""][0] in row.own:
                remarks.add(row, f"it was taken for a {'total' if id(row) in summing else 'note'}, and gives no facts")
        self._rows = [row for row in table.rows if not row.fault and id(row) not in summing and not _is_decoration(row)]
        self._values = {}
        for index, *_ in self._columns.values():
            cells = [row.cells[index] for row in self._rows if index in row.cells]
            self._values[index] = ColumnValues(cells, self._mapping, table.epoch)
        #: For each row, that its entity exists, in the period of the row's facts.
        self.subjects = list(self._subjects())

    def statements(self, keyed: dict[tuple[str, str], Named]) -> Iterator[tuple[Row, Statement]]:
        """`keyed` has the entities of the whole file, by family and key."""
        self._check_units()
        for row, subject in self.subjects:
            yield row, replace(subject, valid_from=None, valid_to=None)
            for predicate, column in self._mapping.attributes.items():
                index = self._columns[column][0]
                value = self._tried(row, index, partial(self._values[index].value, datatype=self._datatypes[predicate]))
                if value is not None:
                    yield row, replace(subject, predicate=predicate, value=value)
            for predicate, targets in self._mapping.relations.items():
                found = (one for target in targets for one in self._objects(row, predicate, target, keyed))
                for one in dict.fromkeys(found):
                    yield row, replace(subject, predicate=predicate, object=one)

    def _subjects(self) -> Iterator[tuple[Row, Statement]]:
        mapping = self._mapping
        named = self._columns[mapping.name or ""][0]
        for row in self._rows:
            try:
                name = self._read(row, named, _name)
                key = self._read(row, self._columns[mapping.key][0], _key) if mapping.key else None
                since, until = self._moment(row, mapping.valid_from, False), self._moment(row, mapping.valid_to, True)
            except _Reported:
                continue
            if name is None or (mapping.key and key is None):
                self._remarks.add(row, f"it has no {mapping.key if name else mapping.name}, so it gives no facts")
            elif since and until and until <= since:
                self._remarks.add(row, f"its {mapping.valid_to} is not after its {mapping.valid_from}")
            else:
                subject = Named(self._type, name, key)
                yield row, Statement(*self._text.span(row), subject, valid_from=since, valid_to=until)

    def _moment(self, row: Row, column: str | None, is_end: bool) -> datetime | None:
        if not column:
            return None
        index = self._columns[column][0]
        moment = self._read(row, index, partial(self._values[index].moment, may_go_on=is_end))
        # Databases export an open end as the last day that they can hold.
        return None if moment and moment.year == 9999 else moment

    def _objects(
        self, row: Row, predicate: str, target: Target, keyed: dict[tuple[str, str], Named]
    ) -> Iterator[Named]:
        type, holds_one = target.type or "", self._ontology.holds_one(predicate)

        def listed(column: str | None, check: Callable[[Cell], str | None]) -> list[tuple[int, str]]:
            def read(cell: Cell) -> list[str]:
                return [one for part in names_in(cell, target, holds_one, self._ontology) if (one := check(Cell(part)))]

            indexes = self._columns[column] if column else []
            return [(index, one) for index in indexes for one in self._tried(row, index, read) or ()]

        names, keys = listed(target.name, _name), listed(target.key, _key)
        if names and keys and len(names) != len(keys):
            self._remarks.add(row, f"{target.name} and {target.key} do not list the same number of entities")
        elif names:
            for at, (_, name) in enumerate(names):
                yield Named(type, name, keys[at][1] if keys else None)
        else:
            for index, key in keys:
                if known := keyed.get((self._ontology.family(type), key)):
                    yield known
                else:
                    fault = f"is the key of no {type} in this file. Give the relation a `name` column too"
                    self._remarks.add(row, fault, self._label(index), key)

    def _read(self, row: Row, index: int, read: Callable[[Cell], T]) -> T | None:
        cell = row.cells.get(index)
        try:
            return read(cell) if cell and not cell.spread else None
        except BadValue as fault:
            self._remarks.add(row, str(fault), self._label(index), row.cells[index].text)
            raise _Reported from None

    def _tried(self, row: Row, index: int, read: Callable[[Cell], T]) -> T | None:
        try:
            return self._read(row, index, read)
        except _Reported:
            return None

    def _check_units(self) -> None:
        for predicate, column in self._mapping.attributes.items():
            if self._datatypes[predicate] in ("number", "integer"):
                index = self._columns[column][0]
                units = {unit(row.cells[index].text): row for row in reversed(self._rows) if index in row.cells}
                if len(signs := sorted(filter(None, units))) > 1:
                    row = max((units[sign] for sign in signs), key=lambda one: one.number)
                    self._remarks.add(row, f"{column} mixes {' and '.join(signs)}, and the facts hold bare numbers")

    def _label(self, index: int) -> str:
        return self._table.columns[index].label or letters(index)

    def _describe(self, index: int) -> str:
        return f"{self._label(index)!r:.80}" + (f" (column {letters(index)})" if self._table.header else "")


def _is_decoration(row: Row) -> bool:
    """One cell merged across the table, which heads the rows below it, or a rule of dashes."""
    return len(row.own) == 1 < len(row.cells) or all(cell.says_nothing for cell in row.cells.values())


def _name(cell: Cell) -> str | None:
    if len(cell.text) > MAX_NAME:
        raise BadValue(f"is over {MAX_NAME} characters, too long for a name or a key")
    if isinstance(cell.value, tuple) and len(cell.value) > 1:
        raise BadValue("is a list, not one name or key")
    return " ".join(text.split()) if (text := text_of(cell)) else None


def _key(cell: Cell) -> str | None:
    if _ROUNDED.fullmatch(cell.text):
        raise BadValue("is a key that a spreadsheet has rounded. Format the column as text, and enter it again")
    return _name(cell)
