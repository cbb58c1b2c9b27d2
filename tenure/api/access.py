import strawberry


@strawberry.type
class AccessQueries:
    pass


@strawberry.type
class AccessMutations:
    pass
