"""Finding tokens, logins and local paths in text that is about to be published."""

import getpass
import os
import re
import socket
from pathlib import Path

from huggingface_hub import get_token

from beamzoo.errors import InputError

_TOKEN = re.compile(
    r"\b(hf_[A-Za-z0-9]{30,}|(AKIA|ASIA)[0-9A-Z]{16}\b|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"
    r"|PRIVATE KEY-----|://[^/\s:@]+:[^/\s@]+@|[?&](X-Amz-Signature|token)="
)
_SECRET_VARIABLE = re.compile(r"(TOKEN|SECRET|PASSWORD|_KEY|_KEY_ID)$")
_SHORTEST_SECRET = 12
_PLAIN_PATH = re.compile(r"file://|(?<![\w/])~([a-z]\w*)?/|\b[A-Z]:[\\/](?!/)\S|(?<!\S)\\\\[\w.-]+\\\w")
_ROOTED_PATH = re.compile(r"(?<![\w./<*-])/([\w.-]+)/\S")
# A card may have been written on another machine than the one that publishes it.
_USUAL_ROOTS = {"Users", "Volumes", "data", "gpfs", "home", "lustre", "mnt", "root", "scratch", "tmp", "var"}


def check_shareable(text: str, source: object) -> None:
    """Refuse `text`, naming the line but never repeating what it holds."""
    secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
    secrets = [secret for secret in (*secrets, get_token() or "") if len(secret) >= _SHORTEST_SECRET]
    login = f"{getpass.getuser()}@{socket.gethostname().partition('.')[0]}"
    for number, line in enumerate(text.splitlines(), 1):
        found = {
            "an access token or password": _TOKEN.search(line) or any(secret in line for secret in secrets),
            "a local path": _PLAIN_PATH.search(line) or any(map(_is_root, _ROOTED_PATH.findall(line))),
            "your login name": login in line,
        }
        for kind in filter(found.get, found):
            raise InputError(f"Line {number} of {source} holds {kind}. Remove it; nothing was published.")


def _is_root(name: str) -> bool:
    return name in _USUAL_ROOTS or name in {path.name for path in Path("/").iterdir()}
