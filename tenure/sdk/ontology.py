class Ontology:
    pass
