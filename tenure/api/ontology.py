import strawberry


@strawberry.type
class OntologyQueries:
    pass


@strawberry.type
class OntologyMutations:
    pass
