"""What the user is told about rows: by number, with like faults together, and bounded."""

from tenure.ingest.formats.tables.grid import Row

MAX_REMARKS = 50
_ROWS_NAMED = 20


class Remarks:
    def __init__(self) -> None:
        #: About the file as a whole.
        self.general: list[str] = []
        self._by_fault: dict[tuple[str | None, str], tuple[str, dict[str, None]]] = {}

    def add(self, row: Row, fault: str, column: str | None = None, value: str | None = None) -> None:
        place = row.place[0].upper() + row.place[1:]
        sentence = f"{place}, column {column:.80}: {value!r:.80} {fault}." if column else f"{place}: {fault}."
        self._by_fault.setdefault((column, fault.partition(". ")[0]), (sentence, {}))[1][row.place] = None

    def sentences(self) -> tuple[str, ...]:
        found = list(dict.fromkeys(self.general))
        for sentence, (first, *others) in self._by_fault.values():
            sheet = first[: first.rfind("row ")] if "row " in first else ""
            named = ", ".join(place.removeprefix(sheet) for place in others[:_ROWS_NAMED])
            more = f" and {len(others) - _ROWS_NAMED:,} more" if len(others) > _ROWS_NAMED else ""
            found.append(f"{sentence} Likewise {named}{more}." if others else sentence)
        if len(found) > MAX_REMARKS:
            found[MAX_REMARKS:] = [f"And {len(found) - MAX_REMARKS:,} more warnings."]
        return tuple(found)
