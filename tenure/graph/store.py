"""The connection to Neo4j, and the one place where its errors become ours."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from neo4j import AsyncGraphDatabase, AsyncManagedTransaction, exceptions

from tenure.errors import SetupError, Unavailable
from tenure.graph.shortcut import Shortcut
from tenure.graph.view import REPEATABLE, VERSION, View, expand
from tenure.ontology.records import EntityName
from tenure.runtime.neo4j_server import Endpoint

T = TypeVar("T")
log = logging.getLogger(__name__)

_WRONG_LOGIN = "Neo4j refused the user name or password. Check TENURE_NEO4J_USER and TENURE_NEO4J_PASSWORD."
_SIGNS_OF_A_HALT = ("TransactionLogError", "needs to be restarted", "No space left on device")


class Halted(Unavailable):
    """Neo4j could not write, and answers nothing more until it is restarted."""


class Reader(Protocol):
    async def column(self, statement: str, view: View | None = None, /, **parameters: object) -> list[Any]:
        """Run a statement and return its first column. A view fills the parameters of its macros."""


class Transaction:
    def __init__(self, transaction: AsyncManagedTransaction) -> None:
        self._transaction = transaction
        # The names that it has stated, and that have yet to be looked for in what was stored before.
        self.learned: list[EntityName] = []

    async def column(self, statement: str, view: View | None = None, /, **parameters: object) -> list[Any]:
        cypher, values = _bound(statement, view, parameters)
        result = await self._transaction.run(cypher, _unprinted(values))
        return await result.value()


class Store:
    """Every statement goes to a cluster's writer, so that a read sees what another server wrote."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._database = endpoint.database
        with _translated():
            _check_address(endpoint.uri)
            self._driver = AsyncGraphDatabase.driver(
                endpoint.uri,
                auth=(endpoint.user, endpoint.password),
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                connection_timeout=10,
                max_transaction_retry_time=15,
                initial_retry_delay=0.05,
            )
        self._shortcut = Shortcut(endpoint)
        self._needless = ""

    async def column(self, statement: str, view: View | None = None, /, **parameters: object) -> list[Any]:
        """One statement in a transaction of its own: one round trip."""
        cypher, values = _bound(statement, view, parameters)
        with _translated():
            if statement.startswith(REPEATABLE):
                found = await self._shortcut.column(cypher.removeprefix(self._needless), values)
                if found is not None:
                    return found
            async with self._driver.session(database=self._database, fetch_size=-1) as session:
                result = await session.run(cypher, _unprinted(values))
                return await result.value()

    async def transact(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Commit all of `work` or none of it. After a deadlock, `work` runs again."""
        with _translated():
            async with self._driver.session(database=self._database, fetch_size=-1) as session:
                return await session.execute_write(lambda transaction: work(Transaction(transaction)))

    async def learn_language(self) -> None:
        """If Cypher 25 is the default, the shortcut stops naming it: Neo4j parses a statement's options each time."""
        with suppress(exceptions.ClientError):
            await self.column("ANY VERSION LET one = 1 RETURN one")
            self._needless = VERSION

    async def close(self) -> None:
        self._shortcut.close()
        await self._driver.close()


def _check_address(uri: str) -> None:
    """The driver lets these faults through as a ValueError, and a bad port only once it connects."""
    try:
        _ = urlsplit(uri).port
    except ValueError as error:
        raise exceptions.ConfigurationError(str(error)) from error


class _Unprinted(list[Any]):
    """The driver prints every parameter for its debug log, even with that off. For vectors that is slow."""

    def __repr__(self) -> str:
        return "[…]"


class _UnprintedMap(dict[str, Any]):
    def __repr__(self) -> str:
        return "{…}"


def _unprinted(parameters: dict[str, Any]) -> dict[str, Any]:
    def wrapped(value: object) -> object:
        if isinstance(value, list):
            return _Unprinted(value)
        return _UnprintedMap(value) if isinstance(value, dict) else value

    return {name: wrapped(value) for name, value in parameters.items()}


def _bound(statement: str, view: View | None, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    cypher, named, opaque = expand(statement)
    if view is not None:
        values = {"audiences": view.audiences, "as_of": view.as_of, "known_at": view.known_at, **values}
    # Even a parameter that the statement does not use is part of the key under which its plan is kept.
    parameters = {name: value for name, value in values.items() if name in named}
    return cypher, parameters | {"opaque": {name: values[name] for name in opaque}}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exceptions.AuthError as error:
        raise SetupError(_WRONG_LOGIN) from error
    except exceptions.ConfigurationError as error:
        raise SetupError(f"TENURE_NEO4J_URI is not a Neo4j address, such as bolt://host:7687: {error}") from error
    except (
        exceptions.ServiceUnavailable,
        exceptions.SessionExpired,
        exceptions.TransientError,
        exceptions.ConnectionPoolError,
    ) as error:
        cause = error.code if isinstance(error, exceptions.TransientError) else type(error).__name__
        log.warning("Neo4j is unavailable: %s", cause)
        raise Unavailable("The database did not answer. Try again shortly.") from error
    except exceptions.DatabaseError as error:
        if any(sign in f"{error.code} {error.message}" for sign in _SIGNS_OF_A_HALT):
            raise Halted("The database has halted, as it does when its disk is full. Try again later.") from error
        raise
    except exceptions.ClientError as error:
        if error.code == "Neo.ClientError.Security.AuthenticationRateLimit":
            raise SetupError(_WRONG_LOGIN) from error
        if error.code == "Neo.ClientError.Database.DatabaseNotFound":
            raise SetupError("Neo4j has no database of that name. Check TENURE_NEO4J_DATABASE.") from error
        raise
