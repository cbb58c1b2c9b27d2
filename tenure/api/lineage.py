import strawberry


@strawberry.type
class LineageQueries:
    pass


@strawberry.type
class LineageMutations:
    pass
