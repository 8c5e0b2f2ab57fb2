"""bundle.py OUTPUT SOURCE...: joins the page's HTML, CSS and JavaScript into two C strings.

The page's security policy names the style and the script by their hashes, so nothing else can run.
"""

import base64
import hashlib
import sys
from pathlib import Path


def joined(sources: list[Path], suffix: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in sources if path.suffix == suffix)


def policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def c_string(name: str, text: str) -> str:
    lines = ("".join(f"\\{byte:o}" for byte in line) for line in text.encode().splitlines(True))
    return f"const char {name}[] =\n" + "".join(f'    "{line}"\n' for line in lines) + ";\n"


def main() -> None:
    output, *sources = map(Path, sys.argv[1:])
    page = joined(sources, ".html")
    for element, suffix in [("style", ".css"), ("script", ".js")]:
        text = joined(sources, suffix)
        if f"</{element}" in text or "<!--" in text:
            sys.exit(f"a {suffix} file holds text that would end its element")
        page = page.replace(f"@{element}_hash@", policy_hash(text)).replace(f"@{element}@", text)
    before, after = page.split("@data@")
    output.write_text(c_string("page_before_data", before) + c_string("page_after_data", after))


main()
