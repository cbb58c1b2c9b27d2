"""How right and how complete the facts and decisions found in prose are."""
