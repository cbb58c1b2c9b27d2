"""The rules of remembering."""

from dataclasses import dataclass

from tenure.graph.ids import Ids
from tenure.graph.store import Store
from tenure.models.pool import Models
from tenure.ontology.rules import Ontology


@dataclass(frozen=True, slots=True)
class Memory:
    """An open store, with the ontology and the models that its records were made with."""

    store: Store
    ids: Ids
    ontology: Ontology
    models: Models
