"""From bytes to memory: files become documents, passages and decisions."""
