import strawberry


@strawberry.type
class ExploringQueries:
    pass


@strawberry.type
class ExploringMutations:
    pass
