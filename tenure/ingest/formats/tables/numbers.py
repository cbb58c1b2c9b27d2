"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

_SIGN = r"[A-Z]{0,3}[$¢£¤¥฿\u20a0-\u20c0]|[A-Z]{3}|(?i:kr\.?|zł|kč|ft|lei|fr\.|rs\.?|euros?)|円|元"
_AMOUNT = re.compile(
    rf"(?P<minus>-)?\+? ?(?P<before>{_SIGN})? ?(?P<inner>-)?(?P<digits>[\d.,][\d.,' _]*?)"
    rf"(?P<exponent>[eE][-+]?\d{{1,2}})?(?:[.,]-)? ?(?:(?P<percent>%)|(?P<after>{_SIGN}))?(?P<last>-)?",
    re.ASCII,
)
_BRACKETED = re.compile(rf"({_SIGN})? ?\((.+)\) ?(%|{_SIGN})?")
# Thousands come in threes, or in twos before the last three as in India.
_BY_MARK = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}' _])(?:(?:\d{{3}}(?P=gap))*|(?:\d\d(?P=gap))+)\d{{3}})"
        rf"(?:[{mark}](?P<part>\d*))?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = str.maketrans("−–’", "--'")
_LONGEST = 60


def number_readings(text: str) -> dict[str, Decimal]:
    """What it stands for under each decimal mark that it can be read with. 12% is 0.12, and (12) is -12."""
    if not (found := _amount(text)):
        return {}
    readings = {}
    for mark, pattern in _BY_MARK.items():
        if (parts := pattern.fullmatch(found["digits"])) and (parts["whole"] or parts["part"]):
            whole = re.sub(r"\D", "", parts["whole"])
            sign = "-" if found["minus"] or found["inner"] or found["last"] else ""
            number = Decimal(f"{sign}{whole}.{parts['part'] or ''}{found['exponent'] or ''}")
            readings[mark] = number / 100 if found["percent"] else number
    return readings


def unit(text: str) -> str | None:
    """The currency or percent sign that it is written with."""
    found = _amount(text)
    return (found["before"] or found["after"] or found["percent"]) if found else None


def _amount(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        # Not NFKC as a whole, which would make 102 of 10 with a footnote's ².
        text = "".join(unicodedata.normalize("NFKC", one) if one >= "！" else one for one in text).translate(_PLAIN)
    if bracketed := _BRACKETED.fullmatch(text):
        text = "-" + "".join(bracketed.groups(""))
    found = _AMOUNT.fullmatch(text.removeprefix("'"))
    code = (found["before"] or found["after"] or "") if found else ""
    return None if re.fullmatch("[A-Z]{3}", code) and code not in _currencies() else found


@cache
def _currencies() -> set[str]:
    from babel.numbers import list_currencies

    return list_currencies()
