"""Gets and supervises what runs outside Python: Java, Neo4j and model files."""
