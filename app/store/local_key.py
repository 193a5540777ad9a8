"""The master key of a private cluster, made on first use."""

import os
import tempfile
from base64 import b64encode
from contextlib import suppress
from pathlib import Path


def local_master_key(data_dir: Path) -> str:
    """In base64, as AGENT_MASTER_KEY takes it."""
    path = data_dir / "master.key"
    if not path.exists():
        # Written whole and then linked: no crash leaves half a key, and of two processes one wins.
        with tempfile.NamedTemporaryFile(dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(b64encode(os.urandom(32)) + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
        folder = os.open(data_dir, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    return path.read_text("utf-8-sig", errors="replace")
