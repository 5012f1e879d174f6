"""Reads the public names of built Swift modules, and says which of those that a page mentions a later build lacks."""

import json
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from user_docs import Mention, mentions, words_in_code


@dataclass(frozen=True)
class Declaration:
    # The enclosing types, joined by dots. It is empty at the top of a module.
    owner: str
    name: str
    labels: tuple[str, ...]

    def answers(self, mention: Mention) -> bool:
        """Whether it has that name, and those labels in that order. It may have more, which have defaults."""
        labels = iter(self.labels)
        return self.name == mention.name and all(label in labels for label in mention.labels)


class API:
    def __init__(self, graphs: list[dict[str, Any]]) -> None:
        symbols = [symbol for graph in graphs for symbol in graph["symbols"] if is_available(symbol)]
        self.declarations = {declaration_of(symbol) for symbol in symbols}
        # The types from which a type gets members: its protocols, or what it is an alias of.
        self.parents: dict[str, set[str]] = defaultdict(set)

        paths = {symbol["identifier"]["precise"]: ".".join(symbol["pathComponents"]) for symbol in symbols}
        links = [
            (link["source"], link["target"])
            for graph in graphs
            for link in graph["relationships"]
            if link["kind"] in ("conformsTo", "inheritsFrom")
        ]
        links += [
            (symbol["identifier"]["precise"], fragment.get("preciseIdentifier"))
            for symbol in symbols
            if symbol["kind"]["identifier"] == "swift.typealias"
            for fragment in symbol["declarationFragments"]
        ]
        for source, target in links:
            if source in paths and target in paths:
                self.parents[paths[source]].add(paths[target])

    def owners_of(self, mention: Mention) -> set[str]:
        return {declaration.owner for declaration in self.declarations if declaration.answers(mention)}

    def lineage(self, owner: str) -> set[str]:
        return {owner}.union(*(self.lineage(parent) for parent in self.parents[owner]))


def is_available(symbol: dict[str, Any]) -> bool:
    return not any(note.get("isUnconditionallyUnavailable") for note in symbol.get("availability", []))


def declaration_of(symbol: dict[str, Any]) -> Declaration:
    *owners, last = symbol["pathComponents"]
    name, _, labels = last.partition("(")
    return Declaration(".".join(owners), name, tuple(re.findall(r"(\w+):", labels)))


def read_api(modules: Iterable[str], search_path: Path, module_maps: Iterable[Path] = ()) -> API:
    """Asks the compiler for the modules' symbol graphs, which leave out all that is less than public."""
    target = json.loads(subprocess.check_output(["swiftc", "-print-target-info"]))["target"]["triple"]
    with tempfile.TemporaryDirectory() as folder:
        command = ["swift", "symbolgraph-extract", "-I", str(search_path), "-target", target]
        command += ["-skip-synthesized-members", "-output-dir", folder]
        for module_map in module_maps:
            command += ["-Xcc", f"-fmodule-map-file={module_map}"]
        for module in modules:
            subprocess.run([*command, "-module-name", module], check=True)
        return API([json.loads(path.read_bytes()) for path in Path(folder).glob("*.symbols.json")])


def lost_names(page: str, released: API, today: API) -> Iterator[str]:
    """The released names in a page's backticks that are gone.

    A page seldom says whose member it means. If it names types that have such a member, each of them must keep it.
    Otherwise any type will do.
    """
    words = words_in_code(page) | {""}
    for mention in mentions(page):
        before, after = released.owners_of(mention), today.owners_of(mention)
        spelling = mention.name + (f"({':'.join(mention.labels)}:)" if mention.labels else "")
        if mention.owner:
            before = {owner for owner in before if owner.split(".")[-1] == mention.owner}
        named = {owner for owner in before if set(owner.split(".")) <= words}
        for owner in named:
            if not today.lineage(owner) & after:
                yield f"{owner}.{spelling}".lstrip(".")
        if before and not named and not after:
            yield spelling
