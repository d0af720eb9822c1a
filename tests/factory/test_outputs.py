import errno
import os

import pytest

from beamfactory.reporting.outputs import write_together
from beamfactory.storage import locate

NAMES = ("hub/a/model.safetensors", "hub/a/config.json", "results.csv")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("room", range(len(NAMES)))
def test_a_full_disk_leaves_the_earlier_outputs_whole(tmp_path, monkeypatch, room):
    old, new, flushed = dict.fromkeys((*NAMES, "hub/a/notes.txt"), b"old"), dict.fromkeys(NAMES, b"new"), []
    write_together(locate(tmp_path), old)

    def fill_up(file):
        if len(flushed) == room:
            raise OSError(errno.ENOSPC, "No space left on device")
        flushed.append(file)

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match=f"No space left.*{NAMES[room]}"):
            write_together(locate(tmp_path), new)
    assert contents(tmp_path) == old
    write_together(locate(tmp_path), new)
    assert contents(tmp_path) == old | new
