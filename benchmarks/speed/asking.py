"""Times `context` as a user meets it: through the SDK, against a `tenure serve` process."""

import secrets

from benchmarks.servers import serving
from benchmarks.speed.loading import SPACE
from benchmarks.speed.timing import Ask, Tasks, Timing, measure
from tenure import Client
from tenure.runtime.neo4j_server import Endpoint

OWNER, AGENT = "Tenure `context`, owner", "Tenure `context`, agent"


def time_context(endpoint: Endpoint, tasks: Tasks) -> dict[str, Timing]:
    with serving(endpoint) as (url, token), Client(url, token=token) as owner:
        granted = owner.add_agent(f"reader-{secrets.token_hex(4)}", read=[SPACE])
        with Client(url, token=granted.token) as agent:
            return measure({OWNER: _asking(owner), AGENT: _asking(agent)}, tasks)


def _asking(client: Client) -> Ask:
    return lambda task: client.context(task).items
