"""Turns the bytes of a text file into UTF-8 with plain line ends."""

import codecs
import re
import unicodedata

from swaygraph.core.errors import InputError
from swaygraph.notices import warn

_SAMPLE_BYTES = 1 << 16
# One Windows code page for each script: a few names cannot tell the Latin ones apart.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)


def as_utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    if encoding is not None or not data.isascii() or b"\0" in data[:4]:
        data = _recoded(name, data, encoding)
    data = data.removeprefix(codecs.BOM_UTF8)
    if re.search(rb"\r[^\n]", data[:_SAMPLE_BYTES]):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _recoded(name: str, data: bytes, given: str | None) -> bytes:
    encoding = given or _detected(data)
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        line = data.count(b"\n", 0, start) + 1
        raise InputError(
            f"{name} line {line}: {data[max(start - 10, 0) : start + 10]!r} is not {encoding} text. "
            "Save the file as UTF-8, or name its encoding, like --encoding cp1250 or --encoding edges=cp1250."
        ) from error
    if given is None and not encoding.lower().startswith("utf"):
        example = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
        warn(
            "not UTF-8: if the example is garbled, give --encoding",
            file=name,
            read_as=encoding,
            example=example and example[0],
        )
    if not unicodedata.is_normalized("NFC", text):
        warn("some accents are separate characters: ids match only if spelled alike everywhere", file=name)
    return text.encode()


def _detected(data: bytes) -> str:
    import chardet

    blocks = (data[start : start + _SAMPLE_BYTES] for start in range(0, len(data), _SAMPLE_BYTES))
    telling = next((block for block in blocks if not block.isascii() or b"\0" in block[:4]), b"")
    return chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
