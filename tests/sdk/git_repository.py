"""A repository made with git itself."""

import os
import subprocess

ANA, BO = "Ana Ruiz <ana@example.com>", "Bo Lind <bo@example.com>"


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(exist_ok=True)
        self.git("init", "-b", "main")

    def git(self, *arguments, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **variables}
        command = ["git", "-c", "user.name=Committer", "-c", "user.email=ci@example.com", *map(str, arguments)]
        return subprocess.run(command, cwd=self.path, env=env, check=True, capture_output=True).stdout.decode().strip()

    def commit(self, message, day, files=None, author=ANA):
        """`files` maps a path to its text, or to None to delete it."""
        for name, text in (files or {}).items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message, "--author", author, "--date", f"{day}T12:00:00Z")
        return self.git("rev-parse", "HEAD")
