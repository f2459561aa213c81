"""Parses Jinja as dbt does, with dbt's own tags."""

from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser

MACRO_PREFIX = "dbt_macro__"
"""A macro is defined under another name, so that even its call to itself is looked up among the packages."""


class _DbtParser(Parser):
    def parse_macro(self) -> nodes.Macro:
        macro = super().parse_macro()
        macro.name = MACRO_PREFIX + macro.name
        return macro

    def parse_signature(self, node: nodes.Macro | nodes.CallBlock) -> None:
        """As Jinja's, but a parameter may have a type: `(names: list[str] = [])`."""
        node.args, node.defaults = [], []
        self.stream.expect("lparen")
        while not self.stream.skip_if("rparen"):
            if node.args:
                self.stream.expect("comma")
            parameter = self.parse_assign_target(name_only=True)
            parameter.set_ctx("param")
            node.args.append(parameter)
            if self.stream.skip_if("colon"):
                self.parse_expression()
            if self.stream.skip_if("assign"):
                node.defaults.append(self.parse_expression())
            elif node.defaults:
                self.fail("non-default argument follows default argument")


class _DbtTags(Extension):
    tags = {"test", "data_test", "materialization", "snapshot", "docs"}

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        tag = next(parser.stream)
        name = parser.parse_assign_target(name_only=True).name
        end = (f"name:end{tag.value}",)
        if tag.value in ("test", "data_test"):
            macro = nodes.Macro(lineno=tag.lineno)
            macro.name = f"{MACRO_PREFIX}test_{name}"
            parser.parse_signature(macro)
            macro.body = parser.parse_statements(end, drop_needle=True)
            return macro
        while parser.stream.current.type not in ("block_end", "eof"):
            next(parser.stream)
        return parser.parse_statements(end, drop_needle=True)


EXTENSIONS = ("jinja2.ext.do", "jinja2.ext.loopcontrols", _DbtTags)
_PARSING = Environment(extensions=EXTENSIONS)


def parse(template: str) -> nodes.Template:
    """A tree of the caller's own, as compiling alters it. Raises `TemplateSyntaxError`."""
    return _DbtParser(_PARSING, template).parse()


@lru_cache(maxsize=4096)
def tree_of(template: str) -> nodes.Template | None:
    """A tree to read and leave as it is. None for broken Jinja."""
    try:
        return parse(template)
    except (TemplateSyntaxError, RecursionError):
        return None


def where_broken(error: TemplateSyntaxError) -> str:
    return f"at line {error.lineno} ({str(error.message).rstrip('.')})"
