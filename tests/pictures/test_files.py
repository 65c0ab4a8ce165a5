"""Each format is valid and keeps labels as text, and saving never costs the old file."""

import os
import shutil
import subprocess
import sys

import matplotlib
import pytest
from PIL import Image

import catoptics as co
from catoptics.pictures import PictureError
from tests.pictures import gallery
from tests.pictures.gallery import AWKWARD_NAMES, X
from tests.pictures.test_diagrams import labels

FORMATS = ["svg", "png", "pdf", "tex"]


def named(name):
    return co.draw(co.Set.arrow(X, X, abs, name))


def test_labels_are_text_in_svg():
    assert set(labels(co.draw(gallery.awkward()))) == {*AWKWARD_NAMES, "<θ̇ & ẏ_1>"}
    assert "</text><script>" in labels(named("</text><script>"))
    assert r"a b\x00\ud800" in labels(named("a\nb\0\ud800"))
    assert max(map(len, labels(named("x" * 10_000)))) == 60


def test_a_png_does_not_read_labels_as_mathematics(tmp_path):
    named(r"$\no such^^ maths$").save(tmp_path / "x.PNG")
    with Image.open(tmp_path / "x.PNG") as image:
        assert image.format == "PNG"
        assert image.getpixel((image.width // 2, 5)) == (255, 255, 255, 255)  # Also on a dark page.


def test_tikz_escapes_labels():
    tikz = co.draw(gallery.awkward()).tikz
    for escaped in r"{a\_b \& ", r"{\$5 or \$6}", r"{50\% \#1 \{", r"\ensuremath{\lambda}":
        assert escaped in tikz
    assert tikz.isascii()


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no TeX")
@pytest.mark.parametrize(
    ("example", "expected"),
    [(gallery.awkward, AWKWARD_NAMES), (gallery.horizon, ["π", "× 0.9", "992 more"])],
)
def test_the_tikz_compiles_to_the_same_labels(tmp_path, example, expected):
    co.draw(example()).save(tmp_path / "x.tex")
    for command in "pdflatex -halt-on-error -interaction=nonstopmode x.tex", "pdftotext x.pdf":
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, timeout=120)
    printed = (tmp_path / "x.txt").read_text(encoding="utf-8").replace(" ", "")
    for name in expected:
        assert name.replace(" ", "") in printed


@pytest.mark.parametrize("format", FORMATS)
def test_the_file_depends_on_the_arrow_alone(tmp_path, format):
    one, two = tmp_path / f"one.{format}", tmp_path / f"two.{format}"
    co.draw(gallery.lens()).save(one)
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "figure.dpi": 30}):
        co.draw(gallery.lens()).save(str(two))
    assert one.read_bytes() == two.read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, format):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / f"x.{format}").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        named("f").save(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_bad_paths(tmp_path):
    (path := tmp_path / "notes.txt").write_text("old")
    with pytest.raises(PictureError, match=r"\.svg, \.png"):
        named("f").save(path)
    assert path.read_text() == "old"
    with pytest.raises(FileNotFoundError, match=r"x\.svg"):
        named("f").save(tmp_path / "nowhere" / "x.svg")


def test_a_notebook_shows_the_svg():
    assert "<svg" in named("f")._repr_svg_()
    assert repr(named("f")) == "<diagram of f: X -> X>"


def test_without_matplotlib_a_picture_gives_the_install_command():
    script = """
import sys
sys.modules["matplotlib"] = None
from catoptics import MissingExtraError, R, Set, draw
from catoptics.pictures import plot_value
for picture in lambda: draw(Set.id(R)), lambda: plot_value(abs, [1, 2, 3]):
    try:
        picture()
    except MissingExtraError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.count('pip install ".[plot]"') == 2
