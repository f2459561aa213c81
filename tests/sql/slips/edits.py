"""Ordinary slips of the hand and of the mind, made in SQL text. Some leave the SQL valid, and a warehouse judges."""

import re

WORD = r"(?<![@\w'])[a-z_]{3,}\d?\b(?!')"
FUNCTION = r"\b[a-z_]{3,}\d?(?=\()"
KEYWORD = r"\b(?:select|from|where|group|order|by|having|join|left|on|as|and|case|when|then|else|end|over|with|union)\b"
COLUMNS = (
    "id customer_id amount discount status ordered_at name email country is_active order_id paid fee method paid_at"
)
COLUMN = rf"(?<!as )\b(?:{COLUMNS.replace(' ', '|')})\b"
REFERENCE = rf"(?<![\w.])(?:\w+\.)?{COLUMN}"
CLAUSE = r"\n *(?:where|group by|having|order by|limit) .*"


def misspelt(random, word):
    at = random.randrange(len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    return head + random.choice([tail, letter * 2 + tail, tail[:1] + letter + tail[1:], random.choice("aeinst") + tail])


def one_of(*options):
    return lambda random, text: random.choice(options).replace("$", text)


def without_last_item(random, text):
    return text.rpartition(",")[0] or text


# What to find, and what to make of it. `$` is the text that was found.
SLIPS = {
    "comma at the end of a line": (r"(?<=[^,(\n])(?=\n|\Z)", one_of(",")),
    "comma before a bracket": (r"\)", one_of(", )")),
    "comma twice": (r",", one_of(",,", ", ,")),
    "comma first": (r"\b(?:select|by) ", one_of("$, ")),
    "comma left out": (r",", one_of("")),
    "semicolon": (r"\Z", one_of(";", ";\n", "; -- done")),
    "bracket left out": (r"[()]", one_of(" ")),
    "bracket twice": (r"[()]", one_of("$$")),
    "quote left out": (r"'", one_of("")),
    "double quotes": (r"'[^']+'", lambda random, text: text.replace("'", '"')),
    "keyword left out": (KEYWORD, one_of("")),
    "keyword twice": (KEYWORD, one_of("$ $")),
    "keyword misspelt": (KEYWORD, misspelt),
    "word misspelt": (WORD, misspelt),
    "function misspelt": (FUNCTION, misspelt),
    "column misspelt": (COLUMN, misspelt),
    "another column": (COLUMN, one_of(*COLUMNS.split())),
    "qualifier left out": (r"\b[a-z]+\.(?=[a-z])", one_of("")),
    "another qualifier": (r"\b[a-z]+\.(?=[a-z])", one_of("o.", "c.", "p.", "orders.")),
    "line left out": (r"\n.*", one_of("")),
    "line twice": (r"\n.*", one_of("$$")),
    "lines swapped": (r"\n.*\n.*", lambda random, text: "\n" + "\n".join(reversed(text.split("\n")[1:]))),
    "clause emptied": (CLAUSE, lambda random, text: re.match(r"\s*\w+( by)?", text)[0]),
    "key left out": (r"group by .*", without_last_item),
    "column added": (
        r"\bselect (?!distinct)",
        one_of("$status, ", "$1 as id, ", "$count(*) as n, ", "$amount * 2 as b, "),
    ),
    "filter added": (
        r"\b(?:where|having) ",
        one_of("$count(*) > 1 and ", "$row_number() over () = 1 and ", "$and ", "$status and ", "$orders > 1 and "),
    ),
    "condition left hanging": (r"\b(?:where|on) .*", one_of("$ and", "$ or")),
    "condition of a join left out": (r" on .*", one_of("")),
    "aggregated": (REFERENCE, one_of("sum($)", "max($)", "count($)")),
    "wrapped": (REFERENCE, one_of("lower($)", "round($, 2)", "coalesce($, 0)", "coalesce($, 'none')", "($ + 1)")),
    "another warehouse's function": (
        REFERENCE,
        one_of("nvl($, $)", "ifnull($, $)", "len($)", "year($)", "iff($ is null, 0, 1)", "datediff('day', $, $)"),
    ),
    "argument left out": (r"(?<=\w\()[^()]+,[^()]+(?=\))", without_last_item),
    "argument added": (r"(?<=\w\()[^()]+(?=\))", one_of("$, 1")),
    "window left out": (r" over \([^()]*\)", one_of("")),
    "operator": (r" (?:=|>|<>|is|in) ", one_of(" == ", " => ", " ", " =! ", " = = ")),
    "constant of another type": (r"'[^']+'|\b\d+\b", one_of("0", "'none'", "true", "null")),
    "type": (r"(?:(?<=as )|(?<=::))(?:date|varchar|numeric)\b", one_of("string", "number", "float", "datetime", "dat")),
    "reserved word as a name": (r"(?<=@orders )(?:as )?o\b|(?<=as )[a-z_]+(?=,|\n)", one_of("order", "group", "user")),
}


def slipped(sql, random):
    """The name of a slip, and the SQL with it."""
    while True:
        name = random.choice(list(SLIPS))
        pattern, change = SLIPS[name]
        if places := list(re.finditer(pattern, sql)):
            place = random.choice(places)
            edited = sql[: place.start()] + change(random, place[0]) + sql[place.end() :]
            if edited != sql:
                return name, edited
