"""The tree in the forms that a user takes out of the editor, each as text with a file name."""

import re

from ...base.text import count_text
from ...modelfile.write import to_json
from ...report.description import rules_text
from ...report.page import report_html
from ..steering import Steering


def takeaway(session: Steering, kind: str, dialect: str = "duckdb", table: str = "data") -> dict[str, str]:
    """`about` describes a text that is not for reading."""
    tree = session.tree
    stem, size = re.sub(r"\W+", "-", tree.target.name).strip("-") or "tree", count_text(tree.n_leaves, "leaf", "leaves")
    match kind:
        case "rules":
            return {"name": f"{stem}-rules.txt", "text": rules_text(tree) + "\n"}
        case "sql":
            return {"name": f"{stem}.sql", "text": tree.to_sql(table.split("."), dialect)}
        case "script":
            return {"name": f"{stem}-steps.py", "text": session.script()}
        case "report":
            about = f"One HTML page on the tree of {size}, which works offline."
            return {"name": f"{stem}-report.html", "text": report_html(tree), "about": about}
        case "model":
            about = f"The model of {size}, for arbor.load and the arbor command."
            return {"name": f"{stem}.json", "text": to_json(tree).decode(), "about": about}
    raise LookupError(kind)
