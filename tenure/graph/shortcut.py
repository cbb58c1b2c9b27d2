"""Sends single statements straight over Bolt. The driver's sessions would take a quarter of a context's time in Python.

It knows only the way of success. After a refusal or a lost connection the driver tries, and says what is wrong.
"""

import asyncio
import io
import logging
import time
from typing import Any, cast
from urllib.parse import urlsplit

# The driver does not promise these names, which is why pyproject.toml holds it to one minor version.
from neo4j._codec.packstream import Structure
from neo4j._codec.packstream._common import UnpackableBuffer
from neo4j._codec.packstream.v1 import Packer, Unpacker
from neo4j.exceptions import ServiceUnavailable

from tenure.runtime.neo4j_server import Endpoint

log = logging.getLogger(__name__)

USER_AGENT = "tenure-shortcut"
MOST_CONNECTIONS = 16

# Bolt's greeting, and an offer of its versions 5.8 down to 5.4.
_HANDSHAKE = bytes.fromhex("6060b017 00040805") + bytes(12)
_HELLO, _LOGON, _RUN, _PULL, _SUCCESS, _RECORD = b"\x01", b"\x6a", b"\x10", b"\x3f", b"\x70", b"\x71"
_LARGEST_CHUNK = 0xFFFF
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120
# A firewall may drop a connection that has been idle for longer, and tell no one.
_IDLE_SECONDS = 60
# Neo4j locks a user out after three wrong passwords, so a refused greeting is not soon repeated.
_PAUSE_SECONDS = 60


class _Refused(ConnectionError):
    pass


class Shortcut:
    """For statements that may run twice, and take and give JSON's types. TLS and routing are left to the driver."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._address = endpoint, urlsplit(endpoint.uri)
        self._usable = self._address.scheme == "bolt"
        self._idle: list[tuple[_Connection, float]] = []
        self._busy = 0
        self._paused_until = 0.0

    async def column(self, cypher: str, parameters: dict[str, Any]) -> list[Any] | None:
        """The first column, or None if the driver must fetch it."""
        if not self._usable or self._busy >= MOST_CONNECTIONS or time.monotonic() < self._paused_until:
            return None
        request = _message(_RUN, cypher, parameters, {"db": self._endpoint.database}) + _message(_PULL, {"n": -1})
        self._busy += 1
        try:
            connection = self._reused() or await self._opened()
            async with asyncio.timeout(_ANSWER_SECONDS):
                rows = await connection.exchange(request, summaries=2)
        except ConnectionError as error:
            log.debug("The driver takes a statement over: %s", error)
            return None
        except TimeoutError as error:
            raise ServiceUnavailable(f"no answer in {_ANSWER_SECONDS} s") from error
        finally:
            self._busy -= 1
        self._idle.append((connection, time.monotonic()))
        if not self._usable:
            self.close()
        return rows

    def close(self) -> None:
        """A connection that is in use closes once it has its answer."""
        self._usable = False
        while self._idle:
            self._idle.pop()[0].close()

    def _reused(self) -> "_Connection | None":
        while self._idle:
            connection, since = self._idle.pop()
            if connection.is_open and time.monotonic() - since < _IDLE_SECONDS:
                return connection
            connection.close()
        return None

    async def _opened(self) -> "_Connection":
        host, port = self._address.hostname or "localhost", self._address.port or 7687
        hello = {"user_agent": USER_AGENT, "bolt_agent": {"product": USER_AGENT}}
        logon = {"scheme": "basic", "principal": self._endpoint.user, "credentials": self._endpoint.password}
        greeting = _message(_HELLO, hello | {"notifications_minimum_severity": "OFF"}) + _message(_LOGON, logon)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, connection = await asyncio.get_running_loop().create_connection(_Connection, host, port)
                await connection.exchange(_HANDSHAKE, summaries=1)
                await connection.exchange(greeting, summaries=2)
        except _Refused:
            log.info("Neo4j refused a direct connection. The driver runs all statements for %d s.", _PAUSE_SECONDS)
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            raise
        except OSError as error:
            raise ConnectionError(f"no connection ({type(error).__name__})") from error
        return connection


class _Connection(asyncio.Protocol):
    """One exchange at a time. One that does not succeed closes it, so that no later one can get its answer."""

    _transport: asyncio.Transport
    _answer: asyncio.Future[list[Any]] | None = None

    def __init__(self) -> None:
        self._received, self._chunks = bytearray(), bytearray()
        self._rows: list[Any] = []
        self._summaries = 0
        self._has_version = False

    async def exchange(self, request: bytes, *, summaries: int) -> list[Any]:
        """The first value of each record, once that many of the request's messages have succeeded."""
        if not self.is_open:
            raise ConnectionError("the connection has closed")
        self._rows, self._summaries = [], summaries
        self._answer = asyncio.get_running_loop().create_future()
        try:
            self._transport.write(request)
            return await self._answer
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(ConnectionError("the connection was lost"))

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        if not self._has_version:
            if len(received) >= 4:
                self._has_version = True
                self._on(_SUCCESS if len(received) == 4 and received[3] == 5 else b"", [])
                received.clear()
            return
        # A message comes in chunks, each after its size, and ends with an empty one. One more is only a sign of life.
        while len(received) >= 2 and len(received) >= (end := 2 + int.from_bytes(received[:2])):
            self._chunks += received[2:end]
            del received[:end]
            if end == 2 and self._chunks:
                message = Unpacker(UnpackableBuffer(self._chunks)).unpack()
                self._chunks.clear()
                self._on(message.tag, message.fields)

    def _on(self, tag: bytes, fields: list[Any]) -> None:
        if tag == _RECORD:
            self._rows.append(fields[0][0])
        elif tag != _SUCCESS:
            self._fail(_Refused("Neo4j refused"))
        else:
            self._summaries -= 1
            if not self._summaries and self._answer and not self._answer.done():
                self._answer.set_result(self._rows)

    def _fail(self, error: ConnectionError) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(error)


def _message(tag: bytes, *fields: object) -> bytes:
    stream = io.BytesIO()
    Packer(stream).pack(Structure(tag, *fields))
    packed = stream.getvalue()
    chunks = (packed[start : start + _LARGEST_CHUNK] for start in range(0, len(packed), _LARGEST_CHUNK))
    return b"".join(len(chunk).to_bytes(2) + chunk for chunk in (*chunks, b""))
