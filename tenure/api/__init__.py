"""GraphQL over HTTP. Thin: the rules live below."""
