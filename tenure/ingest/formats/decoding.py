"""Bytes to text, for files that do not say how they are encoded."""

import codecs
import re

from tenure.errors import InvalidInput

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x1f\x8b": "a gzip archive",
}
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x19\x1c-\x1f]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_WESTERN_SIGNS = "‘’“”„–—…•€£¥©®™°±×·§«»¿¡ºª½¼µ\xa0"
_WESTERN_ALPHABETS = ("àâçéèêëîïôùûüœ", "äöüßé", "áéíóúñü", "áàâãçéêíóôõú", "àèéìòù", "åäæöøé", "áéíóúýþæðö")
# Below this many accented letters, statistics cannot tell one Latin code page from another.
_FEW_LETTERS = 20
_CODE_PAGES = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "iso8859_2"),
    *("koi8_r", "mac_roman", "cp850", "cp932", "euc_jp", "gb18030", "big5", "cp949"),
]


def decode(key: str, data: bytes) -> str:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InvalidInput(f"{key} is binary ({kind}), not text. Give it its real suffix, or leave it out.")
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding) if encoding else _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{key} is binary, or {error.encoding} text that is damaged at byte {error.start}. "
            "Save it as UTF-8, or leave it out."
        ) from error
    # DOS ends a file with Ctrl-Z, and some programs pad it with NUL.
    body = text.rstrip("\x00\x1a") or text
    if "\x00" in body:
        line = body.count("\n", 0, body.index("\x00")) + 1
        raise InvalidInput(f"{key} is binary: line {line} holds a NUL byte. Remove it, or leave the file out.")
    if len(_CONTROL.findall(body)) > 2 + len(body) // 50:
        raise InvalidInput(f"{key} is binary: it is full of control bytes. Save it as text, or leave it out.")
    return body.lstrip("\ufeff")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 10 + 1 and low.count(0) <= high.count(0) / 10:
            return encoding
    return None


def _decode_narrow(data: bytes) -> str:
    text = data.decode("utf-8", "surrogateescape")
    strays = len(_STRAY_BYTE.findall(text))
    if not strays or "\x00" in text.rstrip("\x00"):
        return text
    if strays * 2 <= len(_NON_ASCII.findall(text)):
        # UTF-8 into which someone pasted from a Windows program.
        return _STRAY_BYTE.sub(lambda stray: bytes([ord(stray[0]) & 0xFF]).decode("cp1252", "replace"), text)
    western = data.decode("cp1252", "replace")
    if _looks_western(western):
        return western

    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_CODE_PAGES).best()
    return str(best) if best else data.decode("cp1252")


def _looks_western(text: str) -> bool:
    if re.search(r"[À-ÿ]{4}", text):
        return False
    letters = [letter.lower() for letter in _NON_ASCII.findall(text) if letter not in _WESTERN_SIGNS]
    if len(letters) < _FEW_LETTERS:
        return all("ß" <= letter <= "ÿ" or letter in "œš²³" for letter in letters) and not re.search(r"[²³][a-z]", text)
    return any(sum(map(alphabet.count, letters)) >= 0.9 * len(letters) for alphabet in _WESTERN_ALPHABETS)
