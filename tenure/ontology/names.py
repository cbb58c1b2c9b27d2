"""When two spellings are one name. Entity ids are hashes of these forms, so a change needs a migration."""

import re
import unicodedata

MAX_NAME = 500
# Folding can turn one character into eighteen, and Neo4j's index refuses a value of more than about 8 kB.
_MAX_FORM = 2000

# Chinese and Japanese put no spaces between words, so each character stands alone.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
# Python's \w leaves out the vowel signs of Indic and South-East Asian scripts.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0eff])"

_ACCENTS = re.compile("[\u0300-\u036f\u200b-\u200d\ufe0e\ufe0f\u00ad]")
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "’": "'"})
_POSSESSIVE = re.compile(r"(?<=\w)'s\b")
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+(?:[+#]+(?!\w))?")
_PLAIN = re.compile("[a-z0-9 ]*")
_INITIALS = re.compile(r"(?<=\b[a-z]) (?=[a-z]\b)")
_LEGAL_FORM = re.compile(
    r"(?: (?:and co|ab|ag|bv|bvba|co|company|corp|corporation|gmbh|inc|incorporated|kg|kk|limited|llc|llp|lp"
    r"|ltd|nv|oy|oyj|plc|pte|pty|sa|sarl|sas|se|spa|srl|vof))+$"
)


def fold(text: str) -> str:
    """Remove case, accents and typographic variants."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNACCENTED)


def name_words(text: str) -> list[str]:
    folded = fold(text).replace("&", " and ")
    return folded.split() if _PLAIN.fullmatch(folded) else _WORD.findall(_POSSESSIVE.sub("", folded))


def normalise(name: str) -> str:
    """Words without case, accents or punctuation. "C++" and "C#" keep their signs."""
    return (" ".join(name_words(name)) or fold(name).strip())[:_MAX_FORM]


def normalise_organisation(name: str) -> str:
    """Also without a leading article and a trailing legal form: "The Acme Co., Ltd." is "acme"."""
    words = _INITIALS.sub("", normalise(name))
    bare = _LEGAL_FORM.sub("", words)
    return words if bare == "the" else bare.removeprefix("the ")
