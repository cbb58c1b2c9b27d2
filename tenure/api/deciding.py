import strawberry


@strawberry.type
class DecidingQueries:
    pass


@strawberry.type
class DecidingMutations:
    pass
