import pytest

SUBJECTS = ["The warehouse", "Our newsletter", "The cafeteria", "The design team", "The parking garage", "Recruiting"]
REMARKS = [
    "is being repainted in spring",
    "needs a new supplier of paper",
    "holds a meeting about holidays",
    "has changed its opening hours",
    "ordered plants for the lobby",
    "reviews its budget each quarter",
    "is collecting old coats for charity",
    "will get brighter lamps",
]


@pytest.fixture
def office(own):
    """A client whose space already holds more unrelated notes than any search takes seeds."""
    sentences = [f"{subject} {remark}." for subject in SUBJECTS for remark in REMARKS]
    own.add_documents([{"key": f"office-{number}", "text": text} for number, text in enumerate(sentences)])
    return own
