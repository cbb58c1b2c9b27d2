"""Tools: the MCP drivers, and the one path by which an agent's call reaches them."""
