"""A throw-away git repository."""

import subprocess


class Repository:
    def __init__(self, root):
        self.root = root
        self.git("init", "-b", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-m", "edit")
