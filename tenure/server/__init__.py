"""Settings, and the one place that wires the parts together, starts them and stops them."""
