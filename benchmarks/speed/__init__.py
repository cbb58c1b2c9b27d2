"""Times `context` beside the searches of Graphiti and neo4j-graphrag."""
