"""For MkDocs: the README is the home page, linked sources are served, and doctests are code."""

import re
from pathlib import Path

from griffe import Extension
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./([^)]+)\)")


class FencedDoctests(Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            fenced = r"```pycon\n\g<0>\n```"
            obj.docstring.value = re.sub(r"(?m)^>>>.*(\n.+)*", fenced, obj.docstring.value)


def on_files(files, config):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    home = readme.replace("](docs/", "](")
    home = re.sub(r"\]\((?=CHANGELOG|CITATION)", "](../", home)
    files.append(File.generated(config, "index.md", content=home))
    pages = "".join(page.content_string for page in files.documentation_pages())
    for name in set(SOURCE_LINK.findall(pages)):
        path = ROOT / name
        listing = path.is_dir() and "\n".join(sorted(file.name for file in path.glob("*.py")))
        text = listing or path.read_text(encoding="utf-8")
        files.append(File.generated(config, f"source/{name}.txt", content="\ufeff" + text))
    return files


def on_page_markdown(markdown, **_):
    return SOURCE_LINK.sub(r"](source/\1.txt)", markdown)
