"""A driver: one MCP server as a child process, with a timeout, an output cap, and a restart when it dies."""

import asyncio
import importlib
import json
import logging
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from tenure.errors import InvalidInput, Unavailable
from tenure.ontology.vocabulary import CallStatus

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult
    from pydantic import JsonValue

logger = logging.getLogger(__name__)

WORKSPACE_KEY = "tenure/workspace"

# Schema keywords by which a tool may take arguments that its `properties` do not name.
_OPEN_KEYWORDS = {"additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"}


@dataclass(frozen=True)
class Outcome:
    """FAILED: the tool said so, or was never reached. UNCERTAIN: it may have acted, so do not just retry."""

    status: CallStatus
    result: "JsonValue" = None
    error: str | None = None


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    input_schema: dict[str, Any]

    def validate(self, arguments: dict[str, Any]) -> None:
        """Raise InvalidInput unless the arguments fit as they are, so that what is recorded is what runs."""
        from jsonschema import Draft202012Validator, exceptions, validators
        from referencing import Registry

        if not isinstance(arguments, dict):
            raise InvalidInput(f"The arguments of {self.name} must be an object of names and values.")
        known = self.input_schema.get("properties", {})
        for name, value in arguments.items():
            if name not in known and _OPEN_KEYWORDS.isdisjoint(self.input_schema):
                takes = ", ".join(known) or "none"
                raise InvalidInput(f"{self.name} has no argument {name!r}. It takes: {takes}.")
            if not _is_json({name: value}):
                raise InvalidInput(f"Argument {name!r} of {self.name} is not valid JSON or Unicode.")
        schema = {"unevaluatedProperties": False, **self.input_schema}
        # With an empty registry, a `$ref` in a server's schema is never fetched.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        if error := exceptions.best_match(validator.iter_errors(arguments)):
            where = ".".join(map(str, error.absolute_path))
            subject = f"Argument {where!r} of {self.name} is" if where else f"The arguments of {self.name} are"
            # The message starts with the value, which may be huge, and ends with the rule that it broke.
            message = error.message if len(error.message) <= 200 else f"…{error.message[-200:]}"
            raise InvalidInput(f"{subject} invalid: {message}.")


class Driver:
    """Starts its server on first use. Any number of tasks on one event loop may share it and close it.

    `timeout` bounds the start, and then each call, in seconds. A result of more than `output_cap` bytes is
    replaced by `{"truncated": true, "bytes": <its size>, "text": <its start>}`. The server runs in an empty
    folder, so paths in `command` must be absolute.
    """

    def __init__(self, name: str, command: Sequence[str], *, timeout: float = 30, output_cap: int = 1_000_000) -> None:
        self.name = name
        self.command = tuple(command)
        self.timeout = timeout
        self.output_cap = output_cap
        self._specs: dict[str, ToolSpec] | None = None
        self._child: _Child | None = None
        self._running: dict[asyncio.Task[None], _Child] = {}
        self._closed = False

    async def tools(self) -> list[ToolSpec]:
        """The tools as the server last listed them. Raises Unavailable if it has to start and cannot."""
        specs = self._specs if self._specs is not None else (await self._started()).specs
        return list(specs.values())

    async def call(self, tool: str, arguments: dict[str, Any], workspace: Path) -> Outcome:
        """Run a tool by its prefixed name. Any failure is in the outcome; only cancellation raises."""
        try:
            child = await self._started()
            if tool not in child.specs:
                raise InvalidInput(f"There is no tool {tool!r}. This driver has: {', '.join(child.specs)}.")
            child.specs[tool].validate(arguments)
            folder = str(workspace.absolute())  # noqa: ASYNC240 (reads no file)
            if not _is_json(folder):
                raise InvalidInput("The workspace's path is not valid Unicode. Rename the folder.")
        except (InvalidInput, Unavailable) as error:
            return Outcome(CallStatus.FAILED, error=str(error))
        except Exception:
            logger.exception("The arguments of %s could not be checked", tool)
            return Outcome(CallStatus.FAILED, error=f"{tool} was not called: its schema cannot be applied.")
        child.calls += 1
        try:
            return await self._send(child, tool, arguments, folder)
        finally:
            child.calls -= 1
            if child.retired:
                child.retire()

    async def close(self) -> None:
        """Stop the server for good, and wait until it is gone. Calls in flight end as UNCERTAIN."""
        self._closed = True
        for child in self._running.values():
            child.stop("it was closed")
        if self._running:
            await asyncio.wait(list(self._running))

    async def _started(self) -> "_Child":
        if self._closed:
            raise Unavailable(f"The {self.name} driver is closed, as Tenure is stopping. Try again later.")
        if self._child is None or self._child.retired:
            self._child = _Child(self.name, self.command)
            task = asyncio.create_task(self._child.run(self.timeout), name=f"driver {self.name}")
            self._running[task] = self._child
            task.add_done_callback(self._running.pop)
        child = self._child
        await child.settled.wait()
        if child.retired:
            raise Unavailable(
                f"The {self.name} driver could not start: {child.reason}. Check its command and Tenure's log."
            )
        self._specs = child.specs
        return child

    async def _send(self, child: "_Child", tool: str, arguments: dict[str, Any], folder: str) -> Outcome:
        from mcp import MCPError, types

        name = tool.removeprefix(f"{self.name}.")
        meta: Any = {WORKSPACE_KEY: folder}
        try:
            async with asyncio.timeout(self.timeout):
                return self._outcome(name, await child.client.call_tool(name, arguments, meta=meta))
        except TimeoutError:
            child.retire()
            cause = f"timed out after {self.timeout:g} s"
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                child.retire()
                cause = "lost its driver before it answered"
            elif error.code == types.PARSE_ERROR:
                cause = "gave an answer that cannot be read"
            else:
                return Outcome(CallStatus.FAILED, error=self._cut(error.message))
        except Exception:
            logger.exception("The answer of %s could not be read", tool)
            cause = "gave an answer that cannot be read"
        advice = "It may have taken effect: check before you repeat it."
        return Outcome(CallStatus.UNCERTAIN, error=f"{tool} {cause}. {advice}")

    def _outcome(self, name: str, answer: "CallToolResult") -> Outcome:
        texts = [block.text for block in answer.content if block.type == "text"]
        if answer.is_error:
            message = "\n".join(texts).removeprefix(f"Error executing tool {name}: ")
            return Outcome(CallStatus.FAILED, error=self._cut(message) or "The tool failed and gave no reason.")
        result: Any = answer.structured_content
        if isinstance(result, dict) and result.keys() == {"result"}:
            result = result["result"]  # MCPServer's wrapper around a value that is not an object.
        elif result is None and len(texts) < len(answer.content):
            result = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in answer.content]
        elif result is None and texts:
            result = "\n".join(texts)
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        if (size := len(text.encode())) > self.output_cap:
            # Still a success: the tool did act, and a failure would invite a second try.
            result = {"truncated": True, "bytes": size, "text": self._cut(text)}
        return Outcome(CallStatus.SUCCEEDED, result)

    def _cut(self, text: str) -> str:
        return text.encode()[: self.output_cap].decode(errors="ignore")


class _Child:
    """One life of a server. `run` has its own task: only the task that entered an MCP client may leave it."""

    client: "Client"

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self.name = name
        self.command = command
        self.specs: dict[str, ToolSpec] = {}
        self.settled = asyncio.Event()  # The start has succeeded or failed.
        self.calls = 0
        self.retired = False
        self.reason: str | None = None
        # Unlike Task.cancel, a scope lets the transport's shielded shutdown finish killing the process.
        self._scope = anyio.CancelScope()

    def retire(self) -> None:
        """Take no more calls, and stop after the last: one timeout must not cut off other calls."""
        self.retired = True
        if not self.calls:
            self.stop("it exited")

    def stop(self, reason: str) -> None:
        self.retired = True
        self.reason = self.reason or reason
        self.settled.set()
        self._scope.cancel()

    async def run(self, start_within: float) -> None:
        try:
            with self._scope:
                for module in ("mcp", "jsonschema"):
                    await asyncio.to_thread(importlib.import_module, module)
                # `python -m` imports from the working directory, so the child gets an empty one.
                with tempfile.TemporaryDirectory(prefix="tenure-driver-", ignore_cleanup_errors=True) as cwd:
                    await self._serve(cwd, start_within)
        except OSError as error:
            self.stop(f"{Path(self.command[0]).name!r} cannot be run ({error.strerror})")
        except Exception:
            logger.exception("The %s driver broke down", self.name)
        finally:
            self.stop("it did not answer as an MCP server")

    async def _serve(self, cwd: str, start_within: float) -> None:
        from mcp import Client, StdioServerParameters, stdio_client

        # Given no `env`, the transport passes on only PATH, HOME and the like: none of Tenure's secrets.
        server = StdioServerParameters(command=self.command[0], args=list(self.command[1:]), cwd=cwd)
        async with (
            stdio_client(server, sys.__stderr__ or sys.stderr) as (output, requests),
            anyio.create_task_group() as tasks,
        ):
            sink, answers = anyio.create_memory_object_stream[Any]()

            # The client notices a death only in a call, which would then be UNCERTAIN though never sent.
            async def relay() -> None:
                with sink, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for message in output:
                        await sink.send(message)
                    self.retire()

            async def limit_start() -> None:
                with anyio.move_on_after(start_within):
                    await self.settled.wait()
                    return
                self.stop(f"it timed out after {start_within:g} s")

            tasks.start_soon(relay)
            tasks.start_soon(limit_start)
            with answers:
                async with Client(nullcontext((answers, requests)), validate_tool_results=False) as self.client:
                    await self._list_tools()
                    self.settled.set()
                    await anyio.sleep_forever()

    async def _list_tools(self) -> None:
        cursor = None
        while True:
            page = await self.client.list_tools(cursor=cursor)
            for tool in page.tools:
                name = f"{self.name}.{tool.name}"
                self.specs[name] = ToolSpec(name, tool.description or "", tool.input_schema)
            if not (cursor := page.next_cursor):
                return


def filesystem_driver() -> Driver:
    return Driver("fs", [sys.executable, "-P", "-m", "tenure.tools.filesystem"])


def _is_json(value: object) -> bool:
    """A value that the transport cannot encode would end the connection, for every caller."""
    from pydantic_core import from_json

    try:
        return bool(from_json(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()) == value)
    except (TypeError, ValueError, RecursionError):
        return False
