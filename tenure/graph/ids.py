"""Ids and digests. Equal content gets an equal id, which is how concurrent writers end up with one record."""

import hashlib
import json
import secrets


class Ids:
    """Hashes are keyed with the store's salt, so an id that outlives its record confirms no guess."""

    def __init__(self, salt: str) -> None:
        self._salt = bytes.fromhex(salt)

    def digest(self, *parts: object) -> str:
        content = json.dumps(parts, sort_keys=True).encode()
        return hashlib.blake2b(content, key=self._salt, digest_size=12).hexdigest()

    def of(self, prefix: str, *parts: object) -> str:
        return f"{prefix}_{self.digest(prefix, *parts)}"


def random_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"
