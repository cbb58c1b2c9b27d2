"""What a record relied on: receipts and evidence."""

from collections.abc import Sequence

from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.grants import Agent
from tenure.ontology.records import Receipt


async def create_receipt(graph: Reader, receipt: Receipt, asked_in: str | None) -> None:
    """`asked_in` is the space with which the task is to be forgotten."""
    await graph.column(
        "REPEATABLE MERGE (r:Receipt {id: $id}) ON CREATE SET r = @receipt",
        id=receipt.id,
        receipt=receipt.model_dump() | {"asked_in": asked_in},
    )


async def receipts(graph: Reader, view: View, reader: Agent, ids: Sequence[str]) -> dict[str, Receipt]:
    """A receipt is for whoever asked, for operators, and for the readers of its run or of a record that cites it.

    Its task is in no space, so one scope or run of an agent does not count as having asked what another did.
    """
    found = await graph.column(
        """
        MATCH (r:Receipt)
        WHERE r.id IN $ids AND ($audiences IS NULL OR all(drawn IN r.drew_on WHERE drawn IN $audiences))
          AND ($operator OR (r.author = $reader AND ($scope IS NULL OR r.scope = $scope)
                             AND (@run IS NULL OR r.run_id = @run))
               OR EXISTS { MATCH (run:Run {id: r.run_id}) WHERE READABLE(run) }
               OR (@run IS NOT NULL AND (EXISTS { (:Run {id: @run, receipt_id: r.id}) }
                                         OR EXISTS { (:Message {to_id: @run, receipt_id: r.id}) }))
               OR EXISTS { (r)<-[:CITES]-(citing) WHERE READABLE(citing) })
        RETURN properties(r)
        """,
        view,
        ids=ids,
        reader=reader.name,
        scope=reader.scope,
        run=reader.run_id,
        operator=reader.operator,
    )
    return {fields["id"]: Receipt.model_validate(fields) for fields in found}


async def cite(tx: Transaction, record_id: str, receipt_id: str) -> None:
    """Link a call, fact or decision version to its receipt, and the receipt to what it showed."""
    await tx.column(
        """
        MATCH (r:Receipt {id: $receipt}) SET r.id = r.id
        WITH r, NOT EXISTS { (r)<-[:CITES]-() } AS first
        CALL () { MATCH (n:Searchable {id: $id}) RETURN n UNION MATCH (n:ToolCall {id: $id}) RETURN n }
        MERGE (n)-[:CITES]->(r)
        WITH r, first WHERE first
        MATCH (shown:Searchable) WHERE shown.id IN r.shown
        WITH r, shown ORDER BY shown.id
        CREATE (r)-[:SHOWED]->(shown)
        """,
        id=record_id,
        receipt=receipt_id,
    )


async def add_evidence(tx: Transaction, pairs: Sequence[tuple[str, str]]) -> None:
    """Link each fact or decision version to a revision or passage."""
    await tx.column(
        """
        UNWIND $pairs AS pair
        MATCH (n:Searchable {id: pair[0]})
        CALL (pair) { MATCH (e:Revision {id: pair[1]}) RETURN e UNION MATCH (e:Searchable {id: pair[1]}) RETURN e }
        MERGE (n)-[:EVIDENCE]->(e)
        """,
        pairs=pairs,
    )


async def evidence(graph: Reader, view: View, ids: Sequence[str]) -> dict[str, list[str]]:
    """The ids of the readable revisions and passages behind each record."""
    found = await graph.column(
        """
        MATCH (n:Searchable)-[:EVIDENCE]->(e) WHERE n.id IN $ids AND READABLE(n) AND READABLE(e)
        WITH n, e ORDER BY e.id
        WITH n, collect(e.id) AS behind
        RETURN [n.id, behind]
        """,
        view,
        ids=ids,
    )
    return dict(found)
