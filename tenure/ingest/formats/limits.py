"""How much of a file is read, and for how long. docs/formats.md states the same figures."""

MAX_FILE_BYTES = 100_000_000
#: Markdown, reStructuredText, plain text and transcripts, in which every byte is text to embed.
MAX_PROSE_BYTES = 20_000_000
#: The text that any one file may yield.
MAX_CHARACTERS = 100_000_000
MAX_EXPANDED_BYTES = 1_000_000_000
MAX_MEMBERS = 200_000
MAX_SECONDS = 120.0
MAX_MEMORY_BYTES = 3_000_000_000
