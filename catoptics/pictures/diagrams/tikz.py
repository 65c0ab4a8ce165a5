r"""A scene as TikZ.

>>> print(escaped("a_b & λ"))
a\_b \& \ensuremath{\lambda}
"""

import re
import unicodedata
from typing import Any

from matplotlib.path import Path
from pylatexenc.latexencode import UnicodeToLatexEncoder

from catoptics.pictures.diagrams.scene import Caption, Scene, Shape

_encoded = UnicodeToLatexEncoder(unknown_char_warning=False).unicode_to_latex
# What TeX would curl, or join with its neighbour.
_LITERAL = {
    '"': r"{\textquotedbl}",
    "'": r"{\textquotesingle}",
    "`": r"{\textasciigrave}",
    "-": "-{}",
    ",": ",{}",
}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot", "\u0308": "ddot"}


def escaped(text: str) -> str:
    """LaTeX that prints `text` as it is."""
    return "".join(map(_letter, re.findall(f".[{''.join(_ACCENTS)}]?", text)))


def _letter(letter: str) -> str:
    latex: str = _LITERAL.get(letter) or _encoded(letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    is_unknown = latex == letter or len(letter) > 1
    if is_unknown and len(marks) == 1 and marks[0] in _ACCENTS:  # Such as ẏ and θ̇.
        return rf"\ensuremath{{\{_ACCENTS[marks[0]]}{{\mbox{{{_letter(base)}}}}}}}"
    return latex


def picture(scene: Scene) -> str:
    """One `tikzpicture`."""
    lines = [*map(_shape, scene.shapes), *map(_text, scene.texts)]
    options = r"x=1bp, y=-1bp, line cap=round, inner sep=0, anchor=base"
    return "\n  ".join([rf"\begin{{tikzpicture}}[{options}]", *lines]) + "\n\\end{tikzpicture}\n"


def _colour(code: str) -> str:
    red, green, blue = bytes.fromhex(code[1:])
    return f"{{rgb,255:red,{red};green,{green};blue,{blue}}}"


def _shape(shape: Shape) -> str:
    options = [f"fill={_colour(shape.fill)}"] if shape.fill else []
    if shape.stroke:
        options += f"draw={_colour(shape.stroke)}", f"line width={shape.thickness}bp"
    if shape.is_dashed:
        options.append("dashed")
    moves = []
    segments: Any = shape.path.iter_bezier(simplify=False)  # Its stub leaves out the codes.
    for curve, code in segments:
        points = curve.control_points
        if code == Path.CURVE3:  # TikZ has only cubics.
            start, control, end = points
            points = [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end]
        *controls, target = (f"({x:.2f},{y:.2f})" for x, y in points)
        if code == Path.MOVETO:
            moves.append(f"\n    {target}")
        elif len(controls) == 3:
            moves.append(f" .. controls {controls[1]} and {controls[2]} .. {target}")
        else:
            moves.append(" -- cycle" if code == Path.CLOSEPOLY else f" -- {target}")
    return rf"\path[{', '.join(options)}]{''.join(moves)};"


def _text(text: Caption) -> str:
    font = rf"\fontsize{{{text.size}}}{{{text.size}}}\sffamily"
    at = f"({text.x:.2f},{text.y:.2f})"
    return rf"\node[text={_colour(text.colour)}, font={font}] at {at} {{{escaped(text.text)}}};"
