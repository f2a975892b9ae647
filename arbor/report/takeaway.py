"""The exact rules and the SQL of a subtree, packed for the report's copy buttons."""

import base64
import zlib

from ..base.text import label_text
from ..export.sql import to_sql
from ..model.model import Model
from ..model.printing import node_figures
from ..model.views import Node, leaf_rules
from .rivals import surrogate_text

SQL_TABLE = "my_table"


def takeaways(tree: Model) -> dict[str, str]:
    try:
        sql, refusal = _packed(to_sql(tree, SQL_TABLE)), ""
    except ValueError as error:
        sql, refusal = "", f"{error}."
    return {"rules": _packed(_rules(tree)), "sql": sql, "refusal": refusal}


def _rules(tree: Model) -> str:
    figures = node_figures(tree)
    lines = [f"[{rule.id}] {rule.text(exact=True)}: {figures[rule.position]}" for rule in leaf_rules(tree)]
    for position in tree.nodes.links["n_surrogates"].nonzero()[0].tolist():
        node = Node(tree, position)
        assert node.rule is not None
        children = [child.id for child in node.children]
        lines += ["", f"At node {node.id}, a row without {node.rule.input!r} follows the first of these that it meets:"]
        lines += [f"  {surrogate_text(rule, children, '; ', None, exact=True)}" for rule in node.surrogates]
        if isinstance(last := node.rule.missing, int):
            lines.append(f"  otherwise to node {children[last]}")
    for position in tree.nodes.distributing.nonzero()[0].tolist() if tree.actions else ():
        id, action = tree.nodes.ids[position], label_text(tree.prediction_labels[tree.node_choices[position]])
        lines += ["", f"At node {id}, a row that goes down every branch gets the action {action}"]
    return "\n".join(lines)


def _packed(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode(errors="backslashreplace"))).decode()
