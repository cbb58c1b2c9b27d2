"""Gives a call its workspace, and says afterwards what the call left there."""

import asyncio
import json
import logging
import os
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path, PurePath
from typing import Any

from tenure.errors import Conflict, SetupError, TenureError
from tenure.graph import audit, requests
from tenure.graph import workspaces as stored
from tenure.graph.ids import random_id
from tenure.graph.requests import Request
from tenure.graph.store import Transaction
from tenure.memory import Memory
from tenure.memory.writing import check_same_request
from tenure.ontology.audit import SYSTEM, EventKind, event
from tenure.ontology.grants import Agent
from tenure.ontology.records import Call
from tenure.ontology.times import now
from tenure.ontology.vocabulary import Trust
from tenure.ontology.workspaces import Artifact, UnsavedWork, Workspace, WorkspaceStatus
from tenure.tools import worktrees
from tenure.tools.artifacts import State, compared, paths_at_stake, surveyed
from tenure.tools.secrets import Scrubber
from tenure.tools.sites import Site

log = logging.getLogger(__name__)

_SHELL = "shell.run"
_KIND_AND_RULE = {"repository", "ref", "idle_days", "unsaved"}
# Unless its agent's workspace has a rule. Runs are too many to be cleaned up by hand, and an archive loses nothing.
_RULE_OF_RUNS = {"idle_days": 7, "unsaved": UnsavedWork.ARCHIVE}
_MOST_REMEMBERED = 10_000


@dataclass(eq=False)
class Use:
    """One call's stay in a workspace. `before` is None for a call that changes nothing."""

    workspace_id: str
    folder: Path
    tool: str
    paths: list[str] | None = None
    before: dict[str, State] | None = None
    #: The states in which overlapping calls left files, and which are therefore not this call's doing.
    others: dict[str, State | None] = field(default_factory=dict)
    company: list["Use"] = field(default_factory=list)

    async def artifacts(self, call: Call, scrubber: Scrubber) -> list[Artifact]:
        """Ask once, when the tool has ended, however it ended."""
        if (before := self.before) is None:
            return []
        # An outside tool seldom knows the workspace: a command that is still running is the likelier maker.
        if self.paths is None and self.tool != _SHELL and any(other.tool == _SHELL for other in self.company):
            return []
        after = await surveyed(self.folder, self.paths)
        changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        if self.paths is None:
            named = {PurePath(path).as_posix() for other in self.company for path in other.paths or ()}
            changed = {path for path in changed - named if self.others.get(path, False) != after.get(path)}
        if not changed:
            return []
        for other in self.company:
            other.others.update({path: after.get(path) for path in changed})
        old, new = ({path: states[path] for path in changed & states.keys()} for states in (before, after))
        changes = await compared(self.folder, old, new)
        changes = [replace(change, path=scrubber.text(change.path)) for change in changes]
        stamp = call.model_dump(include={"space", "audience", "author"})
        stamp |= {"trust": Trust.UNTRUSTED, "known_from": now(), "workspace_id": self.workspace_id, "call_id": call.id}
        # Ids that count up keep one call's artifacts in the order of their paths.
        prefix = random_id("art")[:-4]
        return [Artifact(id=f"{prefix}{n:04x}", **stamp, **asdict(change)) for n, change in enumerate(changes)]


async def register(tx: Transaction, new: Workspace, **audited: Any) -> Workspace:
    """Store the workspace, or return the one that already has its id."""
    if (found := await stored.create(tx, new)) == new:
        details = new.model_dump(include={"agent", "repository", "commit", "idle_days", "unsaved"}) | audited
        await audit.record(tx, event(EventKind.WORKSPACE, "created", new.author, subject=new.id, **details))
    return found


async def note_request(tx: Transaction, request: Request | None, workspace_id: str) -> None:
    """For a change that touches files first, and so has looked for an earlier use of its key by itself."""
    if request is not None:
        check_same_request((await requests.claim(tx, request)).digest, request.digest)
        await requests.answer(tx, request.id, json.dumps(workspace_id))


class Workspaces:
    """The workspaces below `root`. `repositories` are those of which one may be a worktree, by name."""

    def __init__(self, memory: Memory, root: Path, repositories: Mapping[str, Path] | None = None) -> None:
        self.memory = memory
        self.root = root
        self.repositories = repositories or {}
        self._uses: dict[str, list[Use]] = {}
        self._on_record: set[str] = set()

    def site(self, holder: str) -> Site:
        return Site(self.root / holder)

    def archive(self, workspace_id: str) -> Path:
        return self.root / "archives" / f"{workspace_id}.tar.gz"

    def place_of(self, workspace: Workspace) -> Path | None:
        if workspace.status is WorkspaceStatus.ARCHIVED:
            return self.archive(workspace.id)
        return None if workspace.removed_at else self.site(workspace.holder).folder

    @asynccontextmanager
    async def alone(self, holder: str) -> AsyncIterator[None]:
        """Keep calls out of the holder's workspace, after a short wait for those that are in it."""
        for _ in range(100):
            with self.site(holder).held(alone=True) as held:
                if held:
                    yield
                    return
            await asyncio.sleep(0.05)
        raise Conflict("The workspace is in use. Try again when its calls have ended.")

    @asynccontextmanager
    async def using(
        self, agent: Agent, tool: str, arguments: Mapping[str, object], *, changing: bool, holder: str | None = None
    ) -> AsyncIterator[Use]:
        """Keep the workspace from clean-up while a tool runs. Only a workspace's first use asks the database.

        It is that of the agent, of its scope or of its run, unless `holder` is the id of something else.
        """
        site = self.site(holder or agent.id)
        async with self._ready(site, agent) as id:
            company = self._uses.setdefault(id, [])
            use = Use(id, site.folder, tool, paths_at_stake(tool, arguments) if changing else [], company=company)
            company.append(use)
            try:
                if use.paths != []:
                    use.before = await surveyed(site.folder, use.paths)
                yield use
            finally:
                company.remove(use)
                if not company:
                    del self._uses[id]
                with suppress(OSError):
                    os.utime(site.marker)

    async def prepare(self, agent: Agent) -> None:
        """Make a run's workspace before its call is started, or a kill meanwhile would leave the call uncertain.

        What goes wrong is left for `using` to meet, which makes it the call's outcome.
        """
        with suppress(TenureError, OSError):
            if agent.run and (site := self.site(agent.id)).workspace_id() not in self._on_record:
                async with self._ready(site, agent):
                    pass

    @asynccontextmanager
    async def _ready(self, site: Site, agent: Agent) -> AsyncIterator[str]:
        while True:
            with site.held(alone=False) as held:
                if held and (id := await self._recorded_id(site)):
                    yield id
                    return
            with site.held(alone=True) as held:
                if held and not await self._recorded_id(site):
                    await self.adopt(site, agent)
                    await self.lay_out(await self._current(site.folder.name, agent))
                    continue
            await asyncio.sleep(0.02)

    async def _recorded_id(self, site: Site) -> str | None:
        if (id := site.workspace_id()) and id not in self._on_record:
            if len(self._on_record) >= _MOST_REMEMBERED:
                self._on_record.clear()
            self._on_record.update(await stored.by_id(self.memory.store, [id]))
        return id if id in self._on_record else None

    async def adopt(self, site: Site, agent: Agent) -> None:
        """Put on record a folder that the graph does not know, as after an import. The caller holds the site alone."""
        if not site.folder.is_dir():
            return
        earlier, noted = await stored.held_by(self.memory.store, site.folder.name), site.noted()
        if noted is None and not earlier:
            await self.lay_out(await self._current(site.folder.name, agent))
        elif noted and noted.id not in {one.id for one in earlier}:

            async def work(tx: Transaction) -> None:
                # A database that was restored may know an older one, whose folder has long gone.
                for one in earlier:
                    await stored.update(tx, one.id, status=WorkspaceStatus.REMOVED, removed_at=now(), removed_by=SYSTEM)
                await register(tx, noted.model_copy(update={"known_from": now()}))

            await self.memory.store.transact(work)

    async def _current(self, holder: str, agent: Agent) -> Workspace:
        """After a clean-up, the holder's next workspace is of the same kind and has the same rule."""
        earlier = await stored.held_by(self.memory.store, holder)
        if earlier and earlier[-1].removed_at is None:
            return earlier[-1]
        kept = earlier[-1].model_dump(include=_KIND_AND_RULE) if earlier else await self._inherited(agent)
        fields = await self.plan(holder, earlier, kept.pop("repository", None), kept.pop("ref", None))
        new = Workspace(agent=agent.name, run_id=agent.run_id, author=agent.name, **fields, **kept)
        return await self.memory.store.transact(lambda tx: register(tx, new, **agent.audited))

    async def _inherited(self, agent: Agent) -> dict[str, Any]:
        """A run's is of the same kind as its agent's, so an agent that has a worktree gives each run one."""
        if agent.run is None:
            return {}
        own = await stored.held_by(self.memory.store, self.memory.ids.of("agt", agent.name.casefold()))
        kept = own[-1].model_dump(include=_KIND_AND_RULE) if own else {}
        return kept if kept.get("idle_days") else kept | _RULE_OF_RUNS

    async def plan(
        self, holder: str, earlier: Sequence[Workspace], repository: str | None, ref: str | None
    ) -> dict[str, Any]:
        """The fields of the holder's next workspace. Two servers that make it at once give it one id."""
        taken = {one.id for one in earlier}
        id = next(id for n in count(len(earlier)) if (id := self.memory.ids.of("wsp", holder, n)) not in taken)
        fields = {"id": id, "holder": holder, "known_from": now()}
        if repository is None:
            return fields
        commit = await asyncio.to_thread(worktrees.commit_of, repository, self._path_of(repository), ref or "HEAD")
        return fields | {"repository": repository, "ref": ref, "commit": commit, "branch": f"tenure/{id}"}

    async def lay_out(self, workspace: Workspace) -> None:
        """Make the folder. The caller holds the site alone."""
        site = self.site(workspace.holder)
        try:
            checkout = worktrees.Checkout.at(site)
            if workspace.repository and workspace.branch and workspace.commit:
                if not (checkout and checkout.branch == workspace.branch and site.folder.is_dir()):
                    self._set_aside(site)
                    repository = self._path_of(workspace.repository)
                    await asyncio.to_thread(worktrees.add, site, repository, workspace.branch, workspace.commit)
            else:
                if checkout:
                    self._set_aside(site)
                site.folder.mkdir(parents=True, exist_ok=True)
            site.mark(workspace)
        except OSError as error:
            raise SetupError(f"The workspace of {workspace.agent} cannot be made: {error.strerror}.") from error

    def _set_aside(self, site: Site) -> None:
        """What is in the way may be half a checkout, or someone's files."""
        shutil.rmtree(site.notes, ignore_errors=True)
        if site.folder.is_dir() and any(site.folder.iterdir()):
            aside = site.folder.rename(site.folder.with_name(random_id(f"{site.folder.name}.aside")))
            log.warning("Files that were in the way of a workspace are now in %s", aside)

    def _path_of(self, repository: str) -> Path:
        if repository not in self.repositories:
            raise SetupError(f"The server's configuration no longer names the repository {repository!r}.")
        return self.repositories[repository]
