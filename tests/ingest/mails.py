"""Mail written with the standard library, and Slack's export as Slack lays it out."""

import json
import mailbox
from email.message import EmailMessage

ANA, BO = "Ana Ruiz <ana@example.com>", "Bo Lind <bo@example.com>"
USERS = [
    {"id": "U01", "team_id": "T01", "name": "ana", "real_name": "Ana Ruiz", "profile": {"display_name": "ana"}},
    {"id": "U02", "team_id": "T01", "name": "bo", "deleted": True, "profile": {"real_name": "Bo Lind"}},
]
CHANNELS = [{"id": "C01", "name": "ops", "is_general": False, "members": ["U01", "U02"]}]


def mail(text, number=1, *, answers=(), sender=ANA, subject="Depot lease", subtype="plain"):
    message = EmailMessage()
    message["From"], message["To"] = sender, "Board <board@example.com>"
    message["Subject"] = f"Re: {subject}" if answers else subject
    message["Date"] = f"{number} Mar 2024 10:00:00 +0100"
    message["Message-ID"] = f"<{number}@example.com>"
    if answers:
        message["In-Reply-To"] = f"<{answers[-1]}@example.com>"
        message["References"] = " ".join(f"<{one}@example.com>" for one in answers)
    message.set_content(text, subtype=subtype)
    return message


def quoting(text, who=ANA, day=1):
    return f"On Fri, Mar {day}, 2024 at 10:00 AM {who} wrote:\n" + "\n".join(f"> {line}" for line in text.split("\n"))


def write_mbox(path, *messages):
    path.unlink(missing_ok=True)
    box = mailbox.mbox(path)
    for message in messages:
        box.add(message)
    box.close()
    return path.read_bytes()


def post(text, ts="1709283600.000100", user="U01", **more):
    return {"type": "message", "user": user, "text": text, "ts": ts, **more}


def slack_export(days):
    files = {"users.json": USERS, "channels.json": CHANNELS, "integration_logs.json": [], **days}
    return {key: json.dumps(entries, indent=4).encode() for key, entries in files.items()}
