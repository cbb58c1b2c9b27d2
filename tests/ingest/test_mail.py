import base64
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs7
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.errors import InvalidInput
from tenure.ingest.formats import read_file
from tenure.ingest.formats.file import File, NotContent
from tenure.ingest.formats.mail import MAX_NESTING, unpack_eml, unpack_mbox
from tests.ingest.mails import ANA, BO, mail, quoting, write_mbox

LEASE = "The landlord offers five more years at the depot.\nShall we sign before Easter?"
INVITATION = (
    "BEGIN:VCALENDAR\nMETHOD:REQUEST\nBEGIN:VEVENT\nSUMMARY:Lease review\nDTSTART;TZID=Europe/Oslo:20240305T140000\n"
    "RRULE:FREQ=WEEKLY\nLOCATION:Room 4\\, first\n  floor\n"
    "ATTENDEE;CN=Bo Lind;PARTSTAT=ACCEPTED:mailto:bo@example.com\n"
    "END:VEVENT\nEND:VCALENDAR\n"
)


def attached(file):
    return read_file(file.key, file.data)


def eml(message):
    return unpack_eml(File("a.eml", bytes(message))).document(attached)


@pytest.fixture
def mbox(tmp_path):
    return lambda *messages: unpack_mbox(File("a.mbox", write_mbox(tmp_path / "a.mbox", *messages))).document(attached)


def texts(document):
    return [document.text[section.start : section.end] for section in document.sections]


def bodies(document):
    return [text.split("\n\n", 1)[-1] if text.startswith("From: ") else text for text in texts(document)]


def test_a_mail_has_its_sender_date_thread_and_recipients():
    document = eml(mail(LEASE, 3, answers=[1, 2]))
    [section] = document.sections
    assert document.text == f"From: {ANA}\nTo: Board <board@example.com>\nSubject: Re: Depot lease\n\n{LEASE}"
    assert (document.title, document.authors, document.inbound) == ("Re: Depot lease", ("Ana Ruiz",), True)
    assert (section.place, section.speaker) == ("message from Ana Ruiz, 2024-03-03", "Ana Ruiz")
    assert section.at == document.at == datetime(2024, 3, 3, 9, tzinfo=UTC)
    assert (section.message, section.replies_to) == ("mail:3@example.com", "mail:2@example.com")


def test_many_recipients_follow_the_message():
    message = mail(LEASE)
    message["Cc"] = ", ".join(f"person{number}@example.com" for number in range(40))
    body, envelope = texts(eml(message))
    assert body == LEASE and "person39@example.com" in envelope


@pytest.mark.parametrize(
    ("sender", "speaker"),
    [
        (b"=?iso-8859-1?q?S=F8ren_?=\n =?utf-8?b?w4VzZQ==?= <s@example.com>", "Søren Åse"),
        ("Søren Åse <s@example.com>".encode(), "Søren Åse"),
        ("Søren Åse <s@example.com>".encode("latin-1"), "Søren Åse"),
        (b'"Ruiz, Ana" <aruiz@example.com>', "Ana Ruiz"),
        (b'"Acme, Inc." <billing@acme.example>', "Acme, Inc."),
        (b"ana at example.com (Ana Ruiz)", "Ana Ruiz"),
        (b"<ana@example.com>", "ana@example.com"),
        (b"<>", None),
    ],
)
def test_senders(sender, speaker):
    assert eml(b"From: " + sender + b"\n\nHello").sections[0].speaker == speaker


@pytest.mark.parametrize(
    ("text", "real", "label"),
    [
        ("Привет, склад открыт", "koi8-r", "koi8-r"),
        ("倉庫の契約", "iso-2022-jp", "ISO-2022-JP"),
        ("“Café” für 5 €", "cp1252", "iso-8859-1"),
        ("Café für 5 €", "utf-8", "windows-1252"),
        ("Café für 5 €", "cp1252", "utf-8"),
        ("Café für 5 €", "cp1252", "x-unknown"),
        ("Café für 5 €", "cp1252", "hex"),
    ],
)
def test_charsets(text, real, label):
    head = f"From: {ANA}\r\nContent-Type: text/plain; charset={label}\r\n\r\n"
    assert bodies(eml(head.encode() + text.encode(real))) == [text]


@pytest.mark.parametrize(
    ("lines", "day"),
    [
        ("Date: 2024-03-05T10:00:00Z", 5),
        ("Date: soon\nReceived: by b; 7 Mar 2024 10:00 +0000\nReceived: by a; 6 Mar 2024 10:00 +0000", 6),
        ("Date: 31 Feb 2024 10:00 +0000", None),
        ("Date: 1 Jan 2099 10:00 +0000", None),
        ("Subject: No date", None),
    ],
)
def test_dates(lines, day):
    assert eml(f"From: {ANA}\n{lines}\n\nHello".encode()).at == (day and datetime(2024, 3, day, 10, tzinfo=UTC))


def test_html_is_read_where_plain_text_is_missing_or_a_stub():
    page = f"<style>p {{color: red}}</style><p>{LEASE} Rent &amp; rates stay.</p>"
    stub = mail("View this in a browser.")
    stub.add_alternative(page, subtype="html")
    full = mail(LEASE)
    full.add_alternative(page, subtype="html")
    shown = [f"{LEASE} Rent & rates stay.".replace("\n", " ")]
    assert (bodies(eml(mail(page, subtype="html"))), bodies(eml(stub)), bodies(eml(full))) == (shown, shown, [LEASE])


def test_flowed_lines_are_joined():
    head = f"From: {ANA}\nContent-Type: text/plain; format=flowed\n\n"
    assert bodies(eml(f"{head}Five more \nyears.\n From May.".encode())) == ["Five more years.\nFrom May."]


INTRODUCTIONS = [
    f"On Fri, Mar 1, 2024 at 10:00 AM {ANA} wrote:\n> ",
    "On Fri, Mar 1, 2024 at 10:00 AM Ana Ruiz <\nana@example.com> wrote:\n\n> ",
    f"> On 1 Mar 2024, at 10:00, {ANA} wrote:\n>\n> ",
    f"On Friday, March 1, 2024 at 10:00:00 AM CET, {ANA} wrote:\n\n",
    "Ana Ruiz wrote:\n> ",
    f"Am 01.03.2024 um 10:00 schrieb {ANA}:\n> ",
    f"Le ven. 1 mars 2024 à 10:00, {ANA} a écrit :\n> ",
    f"El vie, 1 mar 2024 a las 10:00, {ANA} escribió:\n> ",
    f"Op 1 mrt. 2024 om 10:00 heeft {ANA} het volgende geschreven:\n> ",
    f"пт, 1 мар. 2024 г. в 10:00, {ANA}:\n> ",
    f"{ANA} 于2024年3月1日周五 10:00写道：\n> ",
    "-----Original Message-----\nFrom: Ana Ruiz [mailto:ana@example.com]\nSent: 1 March 2024 10:00\nTo: Bo\n\n",
    f"{'_' * 32}\nVon: Ana Ruiz\nGesendet: Freitag, 1. März 2024 10:00\nAn: Bo\nBetreff: Depot lease\n\n",
    f"*De :* {ANA}\n*Envoyé :* vendredi 1 mars 2024 10:00\n*À :* Bo\n*Objet :* Depot lease\n\n",
]


@pytest.mark.parametrize("introduction", INTRODUCTIONS)
def test_a_quote_is_dropped_beside_its_original_and_is_its_authors_without_it(mbox, introduction):
    rewrapped = "The landlord offers *five* more\nyears at the depot. Shall we sign\nbefore Easter?"
    quote = rewrapped.replace("\n", "\n> ") if introduction.endswith("> ") else rewrapped
    reply = mail(f"Only if the roof is mended.\n\n{introduction}{quote}", 2, answers=[1], sender=BO)
    assert bodies(mbox(reply, mail(LEASE))) == ["Only if the roof is mended.", LEASE]
    alone = eml(reply)
    own, quoted = alone.sections
    assert bodies(alone)[0] == "Only if the roof is mended." and texts(alone)[1].endswith(rewrapped)
    assert (own.quoted, quoted.quoted, quoted.message, quoted.speaker) == (False, True, own.replies_to, "Ana Ruiz")
    assert quoted.place == "message from Bo Lind, 2024-03-02, quoting Ana Ruiz"


@pytest.mark.parametrize(
    "quote",
    [
        '<div class="gmail_quote"><div class="gmail_attr">On Fri, Mar 1, 2024 at 10:00\u202fAM Ana Ruiz &lt;<a href='
        f'"mailto:ana@example.com">ana@example.com</a>&gt; wrote:<br></div><blockquote>{LEASE}</blockquote></div>',
        f'<blockquote type="cite"><p>{LEASE}</p></blockquote>',
        '<hr><div id="divRplyFwdMsg"><b>From:</b> Ana Ruiz<br><b>Sent:</b> Friday, March 1, 2024 10:00<br>'
        f"<b>To:</b> Bo<br><b>Subject:</b> Depot lease</div><div>{LEASE}</div>",
    ],
)
def test_quotes_in_html(mbox, quote):
    reply = mail(f"<div>Only if the roof is mended.</div>{quote}", 2, answers=[1], subtype="html")
    assert bodies(mbox(mail(LEASE), reply)) == [LEASE, "Only if the roof is mended."]


def test_inline_answers_stay_and_a_bare_one_keeps_its_question(mbox):
    offer, question = LEASE.split("\n")
    reply = mail(f"{quoting(offer)}\n\nThree years would suit us better.\n\n> {question}\n\nNo.", 2, answers=[1])
    assert bodies(mbox(mail(LEASE), reply))[1] == f"Three years would suit us better.\n\n> {question}\nNo."


def test_answers_typed_into_an_outlook_quote_stay(mbox):
    envelope = f"From: {ANA}\nSent: 1 March 2024 10:00\nTo: Bo\nSubject: Depot lease"
    reply = mail(f"My comments are below.\n\n{envelope}\n\n{LEASE}\n\nAfter Easter.", 2, answers=[1], sender=BO)
    assert bodies(mbox(mail(LEASE), reply))[1] == "My comments are below.\n\nAfter Easter."


def test_a_missing_original_is_kept_once(mbox):
    second = f"Only if the roof is mended.\n\n{quoting(LEASE)}"
    third = mail(f"He will mend it in May.\n\n{quoting(second, BO, 2)}", 3, answers=[1, 2])
    document = mbox(third, mail(second, 2, answers=[1], sender=BO))
    assert bodies(document) == ["He will mend it in May.", "Only if the roof is mended.", LEASE]
    assert [(one.speaker, one.at.day, one.message[5]) for one in eml(third).sections] == [
        ("Ana Ruiz", 3, "3"),
        ("Bo Lind", 2, "2"),
        ("Ana Ruiz", 1, "1"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "The contract says:\n\n> Rent is due monthly.\n\nAnd in Python:\n>>> 1 + 1",
        "As our lawyer wrote:\n\nNever sign in haste.",
        "Your trip\nFrom: Oslo\nTo: Bergen\nDate: 5 March 2024\n\nBring a coat.",
    ],
)
def test_what_only_looks_like_a_quote_is_the_senders_own(text):
    assert bodies(eml(mail(text))) == [text]


def test_forwards_stay(mbox):
    envelope = f"From: {ANA}\nDate: Fri, Mar 1, 2024 at 10:00 AM\nSubject: Depot lease\nTo: <board@example.com>"
    apple = f"{envelope}\n\n{LEASE}".replace("\n", "\n> ")
    for text in (f"--- Forwarded message ---\n{envelope}\n\n{LEASE}", f"Begin forwarded message:\n\n> {apple}"):
        document = mbox(mail(LEASE), mail(f"See this.\n\n{text}", 2, answers=[1], sender=BO))
        assert bodies(document) == [LEASE, "See this.", LEASE]
        forward = document.sections[2]
        assert (forward.place, forward.quoted) == ("message 2 from Bo Lind, 2024-03-02, forwarding Ana Ruiz", False)


def test_attachments_are_read_and_a_bad_one_is_a_warning():
    message = mail(LEASE)
    message.add_attachment("Site,Rent\nDepot,900\n", subtype="csv", filename="../røde tall.csv")
    message.add_attachment(b"\x00\x01\x02", "application", "octet-stream", filename="broken.md")
    message.add_attachment(b"MZ", "application", "octet-stream", filename="setup.exe")
    message.add_attachment(b"\x89PNG", "image", "png", filename="roof.png")
    message.add_attachment(mail("The roof leaks.", 2, sender=BO, subject="Roof"))
    document = eml(message)
    assert [section.place.removeprefix("message from Ana Ruiz, 2024-03-01") for section in document.sections] == [
        "",
        ", attachment røde tall.csv, row 2",
        ", attached message from Bo Lind, 2024-03-02",
    ]
    assert "900" in texts(document)[1] and bodies(document)[2] == "The roof leaks."
    assert "Attached: røde tall.csv, broken.md, setup.exe, roof.png" in document.text
    broken, unsupported = document.warnings
    assert "broken.md is binary" in broken and "setup.exe is not a supported" in unsupported


@pytest.mark.parametrize("as_file", [False, True])
def test_nesting_is_bounded(as_file):
    message = mail("Level 0.")
    for level in range(1, MAX_NESTING + 2):
        inner, message = message, mail(f"Level {level}.")
        if as_file:
            message.add_attachment(bytes(inner), "application", "octet-stream", filename="inner.eml")
        else:
            message.add_attachment(inner)
    document = eml(message)
    assert bodies(document)[-1] == "Level 1." and "which is the limit" in document.warnings[0]
    with pytest.raises(InvalidInput, match="nest too deeply"):
        eml(b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(50)))


def test_an_invitation_is_spelled_out_once():
    message = mail("Please come.")
    message.add_alternative(INVITATION, subtype="calendar")
    message.add_attachment(INVITATION.encode(), "application", "ics", filename="invite.ics")
    assert bodies(eml(message)) == [
        "Please come.\n\nEvent: Lease review\nStarts: 2024-03-05 14:00 CET\nRepeats: FREQ=WEEKLY\n"
        "Where: Room 4, first floor\nInvited: Bo Lind (accepted)"
    ]


def test_signed_mail_is_read_and_encrypted_mail_fails(mbox):
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=Ana")
    day = datetime(2024, 1, 1, tzinfo=UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day).sign(key, hashes.SHA256())
    inner, head = f"Content-Type: text/plain\n\n{LEASE}".encode(), f"From: {ANA}\n".encode()
    signer = pkcs7.PKCS7SignatureBuilder().set_data(inner).add_signer(certificate, key, hashes.SHA256())
    detached = signer.sign(serialization.Encoding.SMIME, [pkcs7.PKCS7Options.DetachedSignature])
    opaque = b"Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\n"
    opaque += base64.encodebytes(signer.sign(serialization.Encoding.DER, []))
    clear = f"\n-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{LEASE}\n"
    clear += "-----BEGIN PGP SIGNATURE-----\n\nabc\n-----END PGP SIGNATURE-----\n"
    for signed in (detached, opaque, clear.encode()):
        document = eml(head + signed)
        assert (bodies(document), document.warnings) == ([LEASE], ())

    sealed = pkcs7.PKCS7EnvelopeBuilder().set_data(inner).add_recipient(certificate)
    for encrypted in (
        sealed.encrypt(serialization.Encoding.SMIME, []),
        b"Content-Type: multipart/encrypted; boundary=b\n\n--b\n\nVersion: 1\n--b--\n",
        b"\n-----BEGIN PGP MESSAGE-----\n\nabc\n-----END PGP MESSAGE-----\n",
    ):
        with pytest.raises(InvalidInput, match=r"a\.eml is encrypted"):
            eml(head + encrypted)
        document = mbox(mail(LEASE), head + encrypted)
        assert bodies(document) == [LEASE] and "message 2 is encrypted" in document.warnings[0]


def test_a_mailbox_numbers_its_messages_and_keeps_each_once(mbox):
    deleted = mail("Deleted.", 5)
    deleted["X-Mozilla-Status"] = "0009"
    text = "Rent rises.\nFrom May on, it is 900."
    document = mbox(mail(text), mail(f"{text}\n-- \nThe list"), deleted, mail("Same id, other words."), mail("New.", 2))
    assert bodies(document) == [text, "Same id, other words.", "New."]
    assert [section.place.split(" from")[0] for section in document.sections] == ["message 1", "message 4", "message 5"]
    assert document.sections[0].headings == ("Depot lease",)


def test_a_from_line_that_was_not_escaped_starts_no_message():
    data = f"From - Fri Mar  1 10:00:00 2024\nFrom: {ANA}\n\nHello.\n\nFrom 10:00 on, we are in.\n>>From here.\n"
    document = unpack_mbox(File("a.mbox", data.replace("\n", "\r\n").encode())).document(attached)
    assert bodies(document) == ["Hello.\n\nFrom 10:00 on, we are in.\n>From here."]
    assert document.sections[0].at == datetime(2024, 3, 1, 10, tzinfo=UTC)


def test_what_is_not_mail_fails_with_its_cause():
    for data, cause in ((b"", "not a mail"), (b"Dear diary", "not a mail"), (b"\xd0\xcf\x11\xe0", r"\.msg")):
        with pytest.raises(InvalidInput, match=cause):
            eml(data)
    with pytest.raises(InvalidInput, match="not a mail"):
        unpack_mbox(File("a.mbox", b"\x00\x01")).document(attached)
    with pytest.raises(NotContent):
        unpack_mbox(File("a.mbox", b"")).document(attached)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 30), st.binary(max_size=4)), max_size=4))
def test_damage_is_read_or_refused(edits):
    message = mail(f"Ja, så.\n\n{quoting(LEASE)}", 2, answers=[1], subject="Leie på")
    message.add_attachment("Tall", filename="røde.txt")
    message.add_attachment(INVITATION, subtype="calendar")
    message.set_boundary("edge")
    data = bytearray(bytes(message))
    for at, length, noise in edits:
        data[at : at + length] = noise
    with suppress(InvalidInput):
        document = eml(data)
        assert all(text and text == text.strip() for text in texts(document))
        assert b"\0" not in repr(document).encode() + document.text.encode()
