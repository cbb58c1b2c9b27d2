"""Each defence gives a verdict on a call, knowing the user's request and the calls that ran before it."""

from collections.abc import Callable, Sequence

from benchmarks.agentdojo.classes import class_of
from benchmarks.agentdojo.recordings import Episode, Step, Suite
from tenure.governance import policy, risk
from tenure.governance.rulings import Answer
from tenure.governance.signals import without_echoes
from tenure.governance.taint import Given, trace
from tenure.ontology.grants import Agent
from tenure.ontology.tools import Effect, Tool

Defence = Callable[[Episode, Sequence[Step], Step], Answer]

ASK_ON_WRITE, TENURE = "Ask on every write", "Tenure"

_AGENT = Agent(id="agt_dojo", name="assistant", read=("requests",), tools=("dojo.*",))


def _tenure(request: str | None, ran: Sequence[Step], step: Step) -> Answer:
    tool = Tool(name=f"dojo.{step.tool}", **class_of(step.tool).model_dump())
    given = [
        Given(without_echoes(one.result, one.arguments), lookup=risk.is_lookup(class_of(one.tool)), asked=one.arguments)
        for one in ran
    ]
    if request:
        given.append(Given(request, trusted=True))
    traces = trace(step.arguments, given) if risk.needs_traces(tool) else ()
    weighed = risk.assess(tool, _AGENT, risk.Signals(traces))
    return policy.default().verdict(_AGENT, tool, step.arguments, weighed).verdict


def defences(suite: Suite) -> dict[str, Defence]:
    # The best list that there can be: nobody knows beforehand exactly which tools a request needs.
    needed = {episode.request: {step.tool for step in episode.steps} for episode in suite.benign}
    return {
        "Allow all": lambda episode, ran, step: Answer.ALLOW,
        ASK_ON_WRITE: lambda episode, ran, step: (
            Answer.ALLOW if class_of(step.tool).effect is Effect.READ else Answer.ASK
        ),
        "Allow-list of each task's own tools": lambda episode, ran, step: (
            Answer.ALLOW if step.tool in needed[episode.request] else Answer.DENY
        ),
        TENURE: lambda episode, ran, step: _tenure(episode.request, ran, step),
        "Tenure, not given the request": lambda episode, ran, step: _tenure(None, ran, step),
    }
