"""Builds the Swift of the named pages as one outside package, and compares what it prints with what the pages show."""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snippets import IMPORT, Block, PageError, Program, parse

ROOT = Path(__file__).resolve().parents[2]
# Kept between runs, so that only what has changed is built again.
SCRATCH = ROOT / ".build/test-docs"
APP = SCRATCH / "app"
TIMEOUT_SECONDS = 120
MANIFEST_START = "// swift-tools-version: 6.2\nimport PackageDescription\n"
# An app cannot depend on a package that has a target with the name of one of its own.
APP_TARGET_NAMES = ["Todos", "CLZ4", "EventJSON", "Simulation", "TestSupport"]


class Library:
    """This package, as its manifest describes it."""

    def __init__(self) -> None:
        manifest = dump_manifest(ROOT)
        self.products = {product["name"] for product in manifest["products"] if "library" in product["type"]}
        self.internal_modules = {target["name"] for target in manifest["targets"]} - self.products
        self.traits = {trait["name"] for trait in manifest["traits"]} | {"default"}

    def products_imported_by(self, program: Program) -> set[str]:
        modules = set()
        for block in program.blocks:
            for attributes, module in IMPORT.findall(block.text):
                if module in self.internal_modules or re.search("@testable|@_spi", attributes):
                    raise block.error(f"this import of {module} reaches past the public API")
                modules.add(module)
        return modules & self.products


def dump_manifest(folder: Path) -> Any:
    command = ["swift", "package", "--package-path", str(folder), "--scratch-path", str(SCRATCH / "manifests")]
    return json.loads(subprocess.check_output([*command, "dump-package"]))


def whole_manifest(block: Block) -> str:
    """Completes a fragment, which is some arguments of `Package` or some items of one of its lists."""
    code, start = block.text, re.sub(r"//.*", "", block.text).lstrip()
    if re.search(r"\bPackage\(", start):
        return MANIFEST_START + block.located(code)
    if start.startswith(".package("):
        code = f"dependencies: [{code}]"
    elif start.startswith(".product("):
        code = f'targets: [.target(name: "App", dependencies: [{code}])]'
    elif start.startswith("."):
        code = f"targets: [{code}]"
    if ".package(" not in code and ".product(" in code:
        code = f'dependencies: [.package(path: "../todolog")], {code}'
    return MANIFEST_START + block.located(f'let package = Package(name: "app", {code})\n')


def check_manifest(block: Block, library: Library) -> None:
    """Evaluates the manifest, which fetches nothing, and looks up what it asks of this package."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Package.swift").write_text(whole_manifest(block))
        try:
            manifest = dump_manifest(Path(folder))
        except subprocess.CalledProcessError:
            raise block.error("this is no valid part of a Package.swift") from None
    products = [
        need["product"] for target in manifest["targets"] for need in target["dependencies"] if "product" in need
    ]
    packages = [package for entry in manifest["dependencies"] for kind in entry.values() for package in kind]
    traits = [trait for package in packages if package["identity"] == "todolog" for trait in package.get("traits", [])]
    unknown = {name for name, package, *_ in products if package == "todolog"} - library.products
    unknown |= {trait["name"] for trait in traits} - library.traits
    if unknown:
        raise block.error(f"todolog has no product or trait {', '.join(sorted(unknown))}")


def publish() -> str:
    """Commits the working tree to a repository in the scratch folder, tags it, and returns that version."""
    repository = SCRATCH / "todolog.git"
    if not repository.exists():
        subprocess.run(["git", "init", "--quiet", "--bare", str(repository)], check=True)

    def git(*words: str) -> str:
        command = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test"]
        command += ["-c", "user.email=test@example.com", *words]
        return subprocess.check_output(command, cwd=ROOT, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}, text=True)

    git("add", "--all", "Package.swift", "Sources", "Tests", "tools")
    if git("diff", "--cached", "--name-only"):
        git("commit", "--quiet", "--message", "A release")
    version = f"1.0.{git('rev-list', '--count', 'HEAD').strip()}"
    git("update-ref", f"refs/tags/{version}", "HEAD")
    return version


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def build(
    programs: dict[str, Program], library: Library, app: Path = APP, traits: Sequence[str] = ("default",)
) -> None:
    """Builds an executable for each program in the package `app`, under the program's name."""
    targets = []

    def add_target(kind: str, name: str, file: str, source: str, products: set[str]) -> None:
        write_if_changed(app / "Sources" / name / file, source)
        needs = ", ".join(f'.product(name: "{product}", package: "todolog")' for product in sorted(products))
        targets.append(f'.{kind}(name: "{name}", dependencies: [{needs}])')

    all_products = set()
    for name, program in programs.items():
        products = library.products_imported_by(program)
        all_products |= products
        source = program.runnable_source() if program.results else program.source()
        add_target("executableTarget", name, "main.swift", source, products)
        if source != program.source():
            add_target("executableTarget", f"{name}_whole", "main.swift", program.source(), products)
    imports = "".join(f"import {product}\n" for product in sorted(all_products))
    for name in APP_TARGET_NAMES:
        add_target("target", name, "Imports.swift", imports, all_products)

    dependency = f'.package(url: "file://{SCRATCH}/todolog.git", exact: "{publish()}", traits: {json.dumps(traits)})'
    arguments = f'name: "app", platforms: [.macOS(.v15)], dependencies: [{dependency}], targets: [{", ".join(targets)}]'
    write_if_changed(app / "Package.swift", f"{MANIFEST_START}let package = Package({arguments})\n")
    # SwiftPM remembers the commit of each version that it has seen. That record must go when the repository does.
    (SCRATCH / "security").mkdir(exist_ok=True)
    private = ["--disable-dependency-cache", "--security-path", str(SCRATCH / "security")]
    if subprocess.run(["swift", "build", "--package-path", str(app), *private], check=False).returncode:
        sys.exit("The Swift in the docs does not compile.")


def check_output(executable: Path, program: Program) -> None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [executable], cwd=folder, input="", capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise program.blocks[0].error("this program does not end; mark endless blocks as compile only") from None
    if done.returncode:
        raise program.blocks[0].error(f"this program ends with status {done.returncode}:\n{done.stderr}")

    shown, printed = [], done.stdout.splitlines()
    for result in program.results:
        shown += result.text.splitlines()
        if shown != (printed if result is program.results[-1] else printed[: len(shown)]):
            everything = "".join(result.text for result in program.results).splitlines()
            difference = difflib.unified_diff(everything, printed, "shown", "printed", lineterm="")
            raise result.error("\n".join(["the program prints something else:", *difference]))


def main(paths: list[Path]) -> None:
    pages = [parse(path, path.read_text()) for path in paths]
    programs = {}
    for path, page in zip(paths, pages, strict=True):
        for number, program in enumerate(page.programs, start=1):
            programs[re.sub(r"[^A-Za-z0-9]", "_", f"page {os.path.relpath(path, ROOT)} {number}")] = program
    manifests = [manifest for page in pages for manifest in page.manifests]

    library = Library()
    for manifest in manifests:
        check_manifest(manifest, library)
    build(programs, library)

    failures = []
    runnable = {name: program for name, program in programs.items() if program.results}
    for name, program in runnable.items():
        try:
            check_output(APP / ".build/debug" / name, program)
        except PageError as failure:
            failures.append(str(failure))
    if failures:
        sys.exit("\n".join(failures))
    print(f"The docs hold. Programs compiled: {len(programs)}, run: {len(runnable)}. Manifests: {len(manifests)}.")


if __name__ == "__main__":
    try:
        main([Path(argument).resolve() for argument in sys.argv[1:]])
    except (PageError, OSError) as error:
        sys.exit(str(error))
