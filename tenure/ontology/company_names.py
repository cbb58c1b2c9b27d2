"""Reads an organisation's name as a core, its legal forms and whatever follows them."""

import re
from dataclasses import dataclass

from tenure.ontology.names import fold, name_words

# Forms are compared without their spaces and dots. Each long form maps to its usual short one.
_LONG_FORMS = {
    long.replace(" ", ""): short
    for short, longs in {
        "ab": "aktiebolag|aktiebolaget",
        "ag": "aktiengesellschaft",
        "as": "aksjeselskap|aktieselskab|anonim sirketi",
        "bv": "besloten vennootschap",
        "co": "company|cie|compagnie|cia",
        "corp": "corporation",
        "gmbh": "gesellschaft mit beschrankter haftung|gesellschaft mit beschraenkter haftung|ges mbh|mbh",
        "inc": "incorporated",
        "jsc": "joint stock company",
        "kg": "kommanditgesellschaft",
        "kk": "kabushiki kaisha|kabushiki gaisha|株式会社",
        "llc": "limited liability company",
        "llp": "limited liability partnership",
        "lp": "limited partnership",
        "ltd": "limited|limitada|limitee|ltda|ltee|private limited|pvt ltd|pvt limited|有限公司|股份有限公司|有限会社",
        "nv": "naamloze vennootschap",
        "oy": "osakeyhtio",
        "plc": "public limited company",
        "sa": "societe anonyme|sociedad anonima|sociedade anonima|spolka akcyjna|sa de cv|sab de cv",
        "sarl": "societe a responsabilite limitee",
        "sas": "societe par actions simplifiee",
        "sl": "sociedad limitada",
        "spa": "societa per azioni",
        "srl": "societa a responsabilita limitata|s de rl|s de rl de cv",
    }.items()
    for long in longs.split("|")
}
_SHORT_FORMS = re.compile(
    "ab|ag|bv|bvba|co|corp|gmbh|inc|kg|kk|llc|llp|lp|ltd|nv|oy|oyj|plc|pte|pty|sa|sarl|sas|se|spa|srl|vof"
    "|berhad|eurl|fze|jsc|kft|kgaa|oao|ohg|ojsc|ooo|pjsc|pllc|sasu|sdnbhd|sprl|spzoo|sro|zao|zrt"
)
# Undotted, these are as likely to be words or initials.
_DOTTED_FORMS = re.compile("aps|as|asa|cv|doo|ev|lda|pc|pt|sl|ug")
_SAFE_IN_FRONT = re.compile("gmbh|jsc|llc|oao|ojsc|ooo|pjsc|sarl|zao")
_LONGEST_FORM = 7

_ABBREVIATIONS = {
    short: long
    for long, shorts in {
        "associates": "assocs",
        "association": "assn",
        "brothers": "bros",
        "center": "centre ctr",
        "department": "dept",
        "engineering": "engg engrg",
        "equipment": "equip eqpt",
        "government": "govt",
        "group": "grp",
        "holdings": "hldg hldgs holding",
        "hospital": "hosp",
        "industries": "inds",
        "institute": "inst",
        "international": "intl",
        "laboratories": "lab labs laboratory",
        "management": "mgmt mgt",
        "manufacturing": "mfg",
        "marketing": "mktg",
        "national": "natl",
        "organization": "organisation",
        "pharmaceuticals": "pharmaceutical",
        "services": "svc svcs",
        "systems": "sys",
        "technologies": "tech technology",
        "university": "univ",
    }.items()
    for short in shorts.split()
}

_CYRILLIC = str.maketrans(
    dict(zip("абвгдеёзийклмнопрстуфыэіґ", "abvgdeeziyklmnoprstufyeig", strict=True))
    | {"ж": "zh", "х": "kh", "ц": "ts", "ч": "ch", "ш": "sh", "щ": "shch", "ю": "yu", "я": "ya", "ъ": "", "ь": ""}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

_CLAUSE = re.compile(
    r"[\s,(]+(?:c/o\b|attn\b|(?:an? (?:[\w-]+ ){1,5})?(?:organi[sz]ed|existing) (?:and existing )?under\b"
    r"|an? (?:[\w-]+ ){1,5}(?:incorporated|registered) (?:in|under)\b).*"
    r"|\s*[,(]\s*an? (?:[\w-]+ ){1,4}(?:corporation|company|partnership)(?: of [\w ]+)?[.)]*$"
)
_DOTTED = re.compile(r"\b[a-z](?:[./] ?[a-z]\b)+")
_APOSTROPHE = re.compile(r"(?<=\w)'(?=[a-z]\b)(?!s)")
_PART_OF = re.compile(
    r"\b(?:africa|americas?|apac|asia|emea|europe|latam|pacific|global|international|branch|business|campus|class"
    r"|department|div|division|foundation|fund|group|holdings|office|plan|plant|series|subsidiary|team|trust|unit)\b"
)
_STREET = re.compile(r"\b(?:ave|avenue|blvd|box|drive|lane|rd|road|rue|st|street|suite|via|way)\b|(?:strasse|straat)\b")
_POSTCODE = re.compile(r"\b\d{5,6}\b")


@dataclass(frozen=True)
class CompanyName:
    core: tuple[str, ...]
    forms: frozenset[str]
    # A short form in front ("AB Nordvik") may be initials, so it is still the first word of the core.
    doubtful_form: str | None
    # The words after the legal form and a comma.
    tail: tuple[str, ...]
    tail_is_address: bool


def romanise(name: str) -> str:
    return fold(name.lower().translate(_CYRILLIC))


def spell_out_umlauts(name: str) -> str:
    return name.lower().translate(_UMLAUTS)


def read_company(name: str) -> CompanyName:
    text = " ".join(romanise(name).split())
    text = _APOSTROPHE.sub("", _CLAUSE.sub("", text) or text)
    dotted = {_letters(found) for found in _DOTTED.findall(text)}
    text = _DOTTED.sub(lambda found: _letters(found[0]), text)
    parts = list(filter(None, map(name_words, text.split(","))))

    words: list[str] = []
    forms: set[str] = set()
    tail: list[str] = []
    for part in parts:
        if forms and (tail or _drop_forms([*words, *part], dotted)[0] != words):
            tail += part
        else:
            words, found = _drop_forms([*words, *part], dotted)
            forms |= found

    if len(words) > 1 and words[0] == "the":
        words = words[1:]
    words, leading = _drop_leading_form(words)
    doubtful = _form(words[:1], dotted) if len(words) > 1 else None
    return CompanyName(_expand(words), frozenset(forms | leading), doubtful, tuple(tail), _is_address(tail, dotted))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _expand(words: list[str]) -> tuple[str, ...]:
    return tuple(_ABBREVIATIONS.get(word, word) for word in words)


def _form(words: list[str], dotted: set[str]) -> str | None:
    glued = "".join(words)
    if _SHORT_FORMS.fullmatch(glued) or (glued in dotted and _DOTTED_FORMS.fullmatch(glued)):
        return glued
    return _LONG_FORMS.get(glued)


def _drop_forms(words: list[str], dotted: set[str]) -> tuple[list[str], set[str]]:
    """Take legal forms off the end, longest first, and never the whole name."""
    forms: set[str] = set()
    while True:
        for start in range(max(1, len(words) - _LONGEST_FORM), len(words)):
            if words[:start] != ["the"] and (form := _form(words[start:], dotted)):
                forms.add(form)
                joined = start > 1 and words[start - 1] in ("and", "et", "und")
                words = words[: start - 1 if joined else start]
                break
        else:
            return words, forms


def _drop_leading_form(words: list[str]) -> tuple[list[str], set[str]]:
    for end in range(min(_LONGEST_FORM, len(words) - 1), 0, -1):
        glued = "".join(words[:end])
        if _SAFE_IN_FRONT.fullmatch(glued):
            return words[end:], {glued}
        # In front, "Limited", "Compagnie" and their like are part of the name.
        if _LONG_FORMS.get(glued, "co") not in ("co", "corp", "inc", "ltd"):
            return words[end:], {_LONG_FORMS[glued]}
    return words, set()


def _is_address(tail: list[str], dotted: set[str]) -> bool:
    """False for a second company, a region, a division or a numbered part."""
    text = " ".join(_expand(tail))
    if not tail or _PART_OF.search(text) or any(_form([word], dotted) for word in tail):
        return False
    numbered = any(re.search(r"\d|^[ivx]+$", word) for word in tail)
    return bool(_STREET.search(text) or _POSTCODE.search(text)) if numbered else len(text) > 1
