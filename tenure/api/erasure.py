import strawberry


@strawberry.type
class ErasureQueries:
    pass


@strawberry.type
class ErasureMutations:
    pass
