"""Seals audit events in the background, and moves this home's checkpoint along behind them."""

import asyncio
import logging
import time
from contextlib import suppress

from tenure.errors import InvalidInput, TenureError
from tenure.governance.checkpoints import Notary, store_id
from tenure.governance.verifying import Fault, Walk, contradiction
from tenure.graph import chain
from tenure.graph.chain import Head
from tenure.graph.store import Reader
from tenure.memory import Memory

log = logging.getLogger(__name__)

# Seconds between looks. Asking the database also finds the events of a server that died before sealing them.
INTERVAL = 0.5
_LAST_ROUND = 3.0
WAY_OUT = "`tenure audit verify` says more. If this is a restore that you made, run `tenure audit accept`."


async def keep_sealing(memory: Memory) -> None:
    """Runs until it is cancelled, and then seals once more."""
    rounds, began = _Rounds(memory), time.monotonic()
    try:
        while True:
            await asyncio.sleep(max(began + INTERVAL - time.monotonic(), INTERVAL / 10))
            began = time.monotonic()
            await rounds.run()
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(rounds.run(), _LAST_ROUND)


class _Rounds:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        # The head's hash and the checkpoint at the last look. A request can sign a later head between two rounds.
        self._seen: tuple[str, str] | None = None
        self._trouble: str | None = None

    async def run(self) -> None:
        try:
            await self._round()
        except TenureError as error:
            self._warn(error.code, f"Audit events wait to be sealed or signed. {error}")
        except Exception as error:
            # Nobody awaits the sealer, so a fault would end it for good and unseen.
            if self._trouble != type(error).__name__:
                log.exception("Sealing failed")
            self._trouble = type(error).__name__

    async def _round(self) -> None:
        memory = self._memory
        waiting, hash = await chain.glance(memory.store)
        if waiting:
            await chain.seal(memory.store)
        if not memory.home:
            return
        notary = Notary(memory.home)
        kept = await asyncio.to_thread(notary.kept)
        if waiting or (hash, kept) != self._seen:
            head, fault = await advance(memory.store, store_id(memory.ids), notary)
            self._seen = head.hash, kept
            if fault:
                self._warn("contradicted", f"The audit checkpoint is kept as it is. {fault.message} {WAY_OUT}")
            else:
                self._trouble = None

    def _warn(self, trouble: str, message: str) -> None:
        if trouble != self._trouble:
            log.warning("%s", message)
        self._trouble = trouble


async def advance(graph: Reader, store: str, notary: Notary) -> tuple[Head, Fault | None]:
    """Sign the head, unless it does not grow from the checkpoint. A home without one takes the chain as it finds it."""
    kept = await asyncio.to_thread(notary.kept)
    head = await chain.head(graph)
    if kept and (fault := await obstacle(graph, store, notary, kept, head)):
        return head, fault
    if head.length and head.hash not in kept:
        await asyncio.to_thread(notary.sign, store, head.length, head.hash, replacing=kept)
    return head, None


async def obstacle(graph: Reader, store: str, notary: Notary, kept: str, head: Head) -> Fault | None:
    """Why a checkpoint of `head` would not vouch for all that `kept` does.

    Every link between the two is worked out again. Finding the old hash in its place proves nothing: it may have been
    left there, in front of a chain that grows from another past.
    """
    try:
        checkpoint = await asyncio.to_thread(notary.check, kept)
    except InvalidInput as error:
        return Fault("checkpoint", f"{notary.file}: {error}")
    if fault := await contradiction(graph, store, checkpoint, head.last):
        return fault
    walk = Walk(checkpoint.position, checkpoint.hash)
    async for batch in chain.between(graph, checkpoint.position, head.length):
        if fault := next((fault for event in batch for fault in walk.step(event)), None):
            return fault
    if (walk.position, walk.hash) != (head.length, head.hash):
        return Fault("rewritten", f"The chain's head, at position {head.length:,}, does not follow from its events.")
    return None
