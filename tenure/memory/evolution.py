from tenure.memory import Memory


async def with_ontology(memory: Memory, version: int) -> Memory:
    """`memory` under the store's ontology, whose version has just been read."""
    return memory
