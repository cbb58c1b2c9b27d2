import base64
import json
import random
import string
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenure.ingest.credentials import redact, redact_text
from tenure.ingest.document import Document, Named, Section, Statement
from tenure.ingest.formats import read_text


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Made here, so that no scanner finds a key in this file."""
    return "".join(random.Random(length).choices(alphabet, k=length - 1)) + "7"


TOKEN = "ghp_" + noise(36)
PEM = (
    ec.generate_private_key(ec.SECP256R1())
    .private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    .decode()
    .strip()
)


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("Use {} for now.", TOKEN),
        ("id {}", "AKIA" + noise(16, string.ascii_uppercase)),
        ("({})", "sk-proj-" + noise(60)),
        ("`{}`", "xoxb-1234-5678-" + noise(24)),
        ("Mine is {}.", "tnr_" + noise(43)),
        ("Cookie: s={}; Path=/", f"eyJ{noise(17)}.eyJ{noise(40)}.{noise(43)}"),
        ("https://hooks.slack.com/services/{} posts", f"T01/B02/{noise(24)}"),
        ("Key:\n{}\nThanks", PEM),
        ('{{"private_key": "{}"}}', json.dumps(PEM)[1:-1]),
        ("> {}\n\nBye", PEM.replace("\n", "\n> ")),
        ("{}\n\nIt was cut short.", "\n".join(PEM.split("\n")[:2])),
        ("postgres://app:{}@db.internal:5432/main", "s3@cret"),
        ("redis://:{}@cache", "tulips"),
        ("Authorization: Bearer {}", noise(32)),
        ("Authorization: Basic {}", base64.b64encode(b"ana:tulips-9").decode()),
        ("export DB_PASSWORD={}", "tulipfield"),
        ("password: {}", "hunter2"),
        ("İİİ **Password:** {}", "Tr0ub4dor&3"),
        ("The password is {}.", "Winter2024!"),
        ("The password for the admin panel is `{}`", "Winter2024"),
        ("| Password | {} |", "Winter2024"),
        ('login(password="{}")', "correct horse battery"),
        ("Server=db;Pwd={};Database=main", "Winter2024"),
        ("aws_secret_access_key = {}", f"{noise(20)}/{noise(19)}"),
        ('{{"clientSecret": "{}"}}', noise(30)),
        ("API key: {}", "0b1f6c1e-8a53-4c7e-9d41-6f2a7be01c55"),
        ("https://example.com/?token={}&page=2", noise(32, "0123456789abcdef")),
    ],
    ids=lambda value: value[:14],
)
def test_a_credential_is_redacted(sentence, secret):
    redacted = sentence.format("[redacted]")
    assert redact_text(sentence.format(secret)) == redacted
    assert redact_text(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, request 0b1f6c1e-8a53-4c7e-9d41-6f2a7be01c55",
        "password = get_password(user1)",
        "token = self.tokens[0]; secret = os.environ['S3_SECRET']; api_key = settings.oauth2_key",
        "def login(password: str, token: Optional[bytes] = None)",
        "PASSWORD=${DB_PASSWORD} API_KEY=<your key> SECRET=changeme TOKEN=$CI_JOB_TOKEN api_key='YOUR_API_KEY_123'",
        "password: ******** or ghp_" + "x" * 36,
        "postgres://user:password@host and https://example.com:8080/a@b and ssh://git@example.com:22",
        "The password is required. The secret is well-documented. Password: minimum 12 characters.",
        '{"password": "Enter your password", "max_tokens": 4096, "token": "punctuation"}',
        f"next_page_token={noise(30)} sort_key={noise(30)}",
        "secret: billing-db-credentials-v2",
        "password: vault://kv/db1, secret: /run/secrets/db1",
        "PWD=/home/ana2",
        "private_key: Ed25519PrivateKey",
        "| User | Password | Notes |",
        "The bearer instruments-of-debt need basic understanding of task-management-and-planning-tools.",
        "A key begins with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
    ],
)
def test_what_only_resembles_one_stays(text):
    assert redact_text(text) == text


def test_a_document_reads_as_if_it_had_never_held_them():
    template = (
        "---\ntitle: Key {0}\ndb:\n  password: '{1}'\n---\nFirst {0}.\n\n## Use {0}\n\n```\n{2}\n```\n\n"
        "See [[Rota]].\n\n## Last\n\nEnd.\n"
    )
    document = redact(read_text(template.format(TOKEN, "Winter2024", PEM)))
    expected = read_text(template.format(*["[redacted]"] * 3))
    assert document.warnings == ("Credentials were redacted: 1 password, 1 private key, 1 token.",)
    assert vars(document) == vars(expected) | {"warnings": document.warnings}


def test_statements_and_metadata_that_the_text_does_not_show():
    statement = Statement(0, 7, Named("Service", "billing"), "db_password", value="Winter2024")
    document = redact(Document("billing", statements=(statement,), metadata={"urls": [f"/?key={TOKEN}"], "n": 1}))
    assert document.statements[0].value == "[redacted]"
    assert document.metadata == {"urls": ["/?key=[redacted]"], "n": 1}


def test_sections_that_divide_a_credential_do_not_overlap():
    text = f"Before {PEM} after"
    sections = tuple(Section(start, end, ()) for start, end in pairwise([0, 50, 100, len(text)]))
    document = redact(Document(text, sections=sections))
    assert [document.text[s.start : s.end] for s in document.sections] == ["Before [redacted]", " after"]


def test_a_clean_document_is_untouched():
    document = read_text("# Rota\n\nAna opens.")
    assert redact(document) is document
