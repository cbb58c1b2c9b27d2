"""The ontology in other notations."""

import json
from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import yaml

from tenure.ontology.pack import ROOT, Datatype
from tenure.ontology.rules import Ontology

NAMESPACE = "urn:tenure:ontology#"
_XSD = {"text": "string", "integer": "integer", "number": "decimal", "boolean": "boolean", "date": "date"}
_JSON = {"text": {"type": "string"}, "date": {"type": "string", "format": "date"}}


class OntologyFormat(StrEnum):
    OWL = "owl"
    JSON_SCHEMA = "json_schema"
    YAML = "yaml"


def export(ontology: Ontology, version: int, format: OntologyFormat) -> str:
    if format is OntologyFormat.OWL:
        return _owl(ontology, version)
    if format is OntologyFormat.JSON_SCHEMA:
        return json.dumps(_json_schema(ontology, version), indent=2, ensure_ascii=False) + "\n"
    return _yaml(ontology)


def _yaml(ontology: Ontology) -> str:
    packs = [pack.model_dump(exclude_defaults=True) for pack in ontology.packs]
    for pack in packs:
        for declared in (*pack.get("types", {}).values(), *pack.get("extend", {}).values()):
            attributes = declared.get("attributes", {})
            attributes |= {name: one["type"] for name, one in attributes.items() if len(one) == 1}
    return yaml.safe_dump_all(packs, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _owl(ontology: Ontology, version: int) -> str:
    from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, Namespace, URIRef
    from rdflib.collection import Collection

    graph, own = Graph(), Namespace(NAMESPACE)
    graph.bind("", own)

    def listed(members: Sequence[URIRef]) -> BNode:
        head = BNode()
        Collection(graph, head, list(members))
        return head

    def any_of(members: Sequence[URIRef], kind: URIRef = OWL.Class) -> BNode | URIRef:
        """Several domains would mean all of them at once."""
        if len(members) == 1:
            return members[0]
        union = BNode()
        graph.add((union, RDF.type, kind))
        graph.add((union, OWL.unionOf, listed(members)))
        return union

    def declare(name: str, kind: URIRef, label: str, *descriptions: str) -> None:
        graph.add((own[name], RDF.type, kind))
        graph.add((own[name], RDFS.label, Literal(label)))
        for description in filter(None, descriptions):
            graph.add((own[name], RDFS.comment, Literal(description)))

    graph.add((URIRef(NAMESPACE[:-1]), RDF.type, OWL.Ontology))
    graph.add((URIRef(NAMESPACE[:-1]), OWL.versionInfo, Literal(str(version))))
    holders: dict[str, list[str]] = defaultdict(list)
    for name, type in ontology.types.items():
        declare(name, OWL.Class, name, type.description)
        if name != ROOT:
            graph.add((own[name], RDFS.subClassOf, own[type.parent or ROOT]))
        for key in type.keys:
            graph.add((own[name], OWL.hasKey, listed([own[key]])))
        for attribute in type.attributes:
            holders[attribute].append(name)
    for name, types in holders.items():
        uses = [ontology.types[one].attributes[name] for one in types]
        declare(name, OWL.DatatypeProperty, name.replace("_", " "), *(one.description for one in uses))
        graph.add((own[name], RDF.type, OWL.FunctionalProperty))
        graph.add((own[name], RDFS.domain, any_of([own[one] for one in types])))
        graph.add((own[name], RDFS.range, any_of(sorted({XSD[_XSD[one.type]] for one in uses}), RDFS.Datatype)))
    for name, relation in ontology.relations.items():
        declare(name, OWL.ObjectProperty, relation.phrase or name.replace("_", " "), relation.description)
        graph.add((own[name], RDFS.domain, any_of([own[one] for one in relation.domain])))
        graph.add((own[name], RDFS.range, any_of([own[one] for one in relation.range])))
        if ontology.holds_one(name):
            graph.add((own[name], RDF.type, OWL.FunctionalProperty))
    return graph.serialize(format="turtle")


def _json_schema(ontology: Ontology, version: int) -> dict[str, Any]:
    """An entity has the arguments of `add_entity`, and a fact those of `assert_fact`."""
    text = {"type": "string", "minLength": 1}

    def value(datatype: Datatype) -> dict[str, str]:
        return _JSON.get(datatype, {"type": datatype})

    def one_of(types: Sequence[str]) -> dict[str, Any]:
        return _object({"type": {"enum": ontology.concrete(*types)}, "name": text})

    definitions = {}
    for name in ontology.concrete(ROOT):
        attributes = {attribute: value(datatype) for attribute, datatype in ontology.attributes(name).items()}
        optional = {"key": text, "aliases": {"type": "array", "items": text}, "attributes": _object({}, attributes)}
        definitions[name] = _object({"type": {"const": name}, "name": text}, optional, ontology.types[name].description)
    for name, relation in ontology.relations.items():
        parts = {"subject": one_of(relation.domain), "predicate": {"const": name}, "object": one_of(relation.range)}
        definitions[name] = _object(parts, {"valid_from": text, "valid_to": text}, relation.description)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"An entity or a fact, by version {version} of the ontology",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in definitions],
        "$defs": definitions,
    }


def _object(required: dict[str, Any], optional: dict[str, Any] | None = None, description: str = "") -> dict[str, Any]:
    return {
        **({"description": description} if description else {}),
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }
