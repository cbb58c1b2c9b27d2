"""ZIP archives, and the Office files that are made of them, opened under the limits on expansion."""

import io
import lzma
import zipfile
import zlib

from tenure.errors import InvalidInput
from tenure.ingest.formats.file import File
from tenure.ingest.formats.limits import MAX_EXPANDED_BYTES, MAX_MEMBERS

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, NotImplementedError)


def open_zip(file: File) -> zipfile.ZipFile:
    """Nothing is expanded to check the limits: `zipfile` never yields more of a member than its stated size."""
    if file.data.startswith(_COMPOUND_FILE):
        # Office wraps an encrypted document in the container of its old formats.
        if "EncryptedPackage".encode("utf-16-le") in file.data:
            raise _encrypted(file)
        raise InvalidInput(f"{file.key} is in the binary format of Office 97-2003. Save it in the current format.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))
    except _DAMAGE as error:
        cause = "it is cut short or damaged" if file.data.startswith(b"PK") else "it is not what its suffix says"
        raise InvalidInput(f"{file.key} is corrupt: {cause if file.data else 'it is empty'}. Save it again.") from error
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise InvalidInput(f"{file.key} holds {len(members):,} files, and the limit is {MAX_MEMBERS:,}. Split it.")
    if (size := sum(member.file_size for member in members)) > MAX_EXPANDED_BYTES:
        raise InvalidInput(f"{file.key} expands to {size:,} bytes, and the limit is {MAX_EXPANDED_BYTES:,}. Split it.")
    if any(member.flag_bits & 1 for member in members):
        raise _encrypted(file)
    return archive


def read_member(file: File, archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        with archive.open(name) as member:
            # Without a size, all that is there is inflated before it is cut to what was stated.
            return member.read(archive.getinfo(name).file_size + 1)
    except KeyError as error:
        raise InvalidInput(f"{file.key} is corrupt: it lacks {name}. Save it again.") from error
    except _DAMAGE as error:
        raise InvalidInput(f"{file.key} is corrupt: {name} in it is damaged. Save it again.") from error


def _encrypted(file: File) -> InvalidInput:
    return InvalidInput(f"{file.key} is encrypted. Save a copy without the password.")
