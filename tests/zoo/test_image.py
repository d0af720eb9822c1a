import os

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
from scipy.io import loadmat

from beamzoo import Image, figures
from beamzoo.errors import BeamzooError, InputError

X, Z = np.linspace(-10e-3, 10e-3, 21), np.linspace(20e-3, 50e-3, 31)


def blob(x=X, z=Z, levels=(1.0,), **more):
    """Brightest at (5, 25) mm, on a background 30 dB below."""
    frame = np.where(np.hypot(x - 5e-3, z[:, None] - 25e-3) < 3e-3, 1, 10**-1.5)
    iq = np.squeeze([1e-25j * level * frame for level in levels]).astype(np.complex64)
    return Image(abs(iq), x, z, iq, **more)


def grey_at(picture, image, x_mm, z_mm):
    column, row = figures.bmode_figure([image]).axes[0].transData.transform((x_mm, z_mm))
    return picture.convert("L").getpixel((int(column), picture.height - int(row)))


@pytest.mark.parametrize(("x", "z"), [(X, Z), (X[::-1], Z[::-1]), (X, np.geomspace(20e-3, 50e-3, 40))])
def test_a_picture_has_true_axes_and_a_true_grey_scale(tmp_path, x, z):
    image = blob(x, z, beamformer="$not^maths_$")
    image.save(tmp_path / "new folder" / "a.PNG")
    with PIL.Image.open(tmp_path / "new folder" / "a.PNG") as picture:
        greys = [grey_at(picture, image, *point) for point in ((5, 25), (-5, 25), (5, 45))]
    assert greys == pytest.approx([255, 128, 128], abs=2)
    assert figures.bmode_figure([image]).axes[0].yaxis_inverted()


@pytest.mark.parametrize("suffix", [".gif", ".png"])
def test_an_animations_frames_share_one_scale(tmp_path, suffix):
    image = blob(levels=(0.1, 1.0, 0.01))
    image.save(tmp_path / f"a{suffix}")
    with PIL.Image.open(tmp_path / f"a{suffix}") as film:
        greys = [grey_at(frame, image, 5, 25) for frame in PIL.ImageSequence.Iterator(film)]
    assert greys == pytest.approx([170, 255, 85], abs=2)


@pytest.mark.parametrize(("suffix", "read"), [(".npz", np.load), (".mat", loadmat)])
def test_arrays_come_back_exactly(tmp_path, suffix, read):
    image = blob(levels=(1, 2), validated=False)
    image.save(tmp_path / f"a{suffix}")
    stored = dict(read(tmp_path / f"a{suffix}"))
    for name in ("envelope", "iq", "x", "z", "validated"):
        np.testing.assert_array_equal(np.squeeze(stored[name]), getattr(image, name))


def test_only_an_unvalidated_panel_is_marked():
    first, second, _ = figures.bmode_figure([blob(), blob(validated=False)]).axes
    assert not first.texts
    assert "UNVALIDATED" in second.texts[0].get_text()


@pytest.mark.filterwarnings("error")
def test_a_blank_single_line_can_be_drawn(tmp_path):
    Image(np.zeros((Z.size, 1)), X[:1], Z).save(tmp_path / "a.svg")
    assert b"<svg" in (tmp_path / "a.svg").read_bytes()


def test_a_pipe_is_not_replaced_by_a_picture(tmp_path):
    os.mkfifo(tmp_path / "a.png")
    with pytest.raises(BeamzooError, match="not an ordinary file"):
        blob().save(tmp_path / "a.png")
    assert (tmp_path / "a.png").is_fifo()


def test_a_failed_write_loses_nothing(tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.npz"
    path.write_bytes(b"earlier work")
    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.raises(BeamzooError, match=r"a\.npz: No space left"):
        blob().save(path)
    with pytest.raises(InputError, match=r"\.npz"):
        blob().save(tmp_path / "a.npy")
    with pytest.raises(InputError, match="2 frames"):
        blob(levels=(1, 2)).save(tmp_path / "a.pdf")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"earlier work"
