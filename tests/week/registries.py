"""Lays out static npm, PyPI, conda, Go, cargo, Maven and gem registries under WORLD/www.

usage: registries.py WORLD. Real packages are packed again from what make-world installed there.
"""

import base64
import configparser
import email
import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

WORLD = Path(sys.argv[1])
WWW = WORLD / "www"
Files = Mapping[str, bytes | str]
PURE_WHEEL = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def as_bytes(content: bytes | str) -> bytes:
    return content if isinstance(content, bytes) else content.encode()


def put(path: str, content: bytes | str, under: Path = WWW) -> None:
    file = under / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(as_bytes(content))


def tar_of(files: Files, mode: Any = "w:gz") -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, compresslevel=1) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(as_bytes(content)), 0o755
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def zip_of(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if ".data/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def node_packages(parent: Path) -> Iterator[Files]:
    modules = parent / "node_modules"
    for manifest in [*modules.glob("*/package.json"), *modules.glob("@*/*/package.json")]:
        top = manifest.parent
        paths = (file.relative_to(top) for file in top.rglob("*") if file.is_file())
        yield {f"package/{p}": (top / p).read_bytes() for p in paths
               if p.parts[0] != "node_modules"}
        yield from node_packages(top)


def npm() -> None:
    versions: dict[str, dict[str, Any]] = defaultdict(dict)

    def publish(files: Files, origin: str = "http://npm.test") -> None:
        manifest = json.loads(files["package/package.json"])
        name, version = manifest["name"], manifest["version"]
        if version in versions[name]:
            return
        tarball = tar_of(files)
        path = f"npm/npm-files/{name.replace('/', '_')}-{version}.tgz"
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        manifest["dist"] = {"tarball": f"{origin}/{path}", "integrity": f"sha512-{digest}",
                            "shasum": hashlib.sha1(tarball).hexdigest()}
        versions[name][version] = manifest
        put(path, tarball)

    for files in *node_packages(WORLD / "web"), *node_packages(WORLD / "mirrored"):
        publish(files)
    publish({"package/package.json": '{"name": "@private/lib", "version": "1.0.0"}'},
            "https://private.test")
    for name, manifests in versions.items():
        for manifest in manifests.values():  # other platforms' binaries are not here
            for absent in manifest.get("optionalDependencies", {}).keys() - versions.keys():
                del manifest["optionalDependencies"][absent]
        latest = max(manifests, key=lambda version: [int(n) for n in re.findall(r"\d+", version)])
        put(f"npm/{name}",
            json.dumps({"name": name, "dist-tags": {"latest": latest}, "versions": manifests}))


def wheel(info: dict[str, bytes], files: dict[str, bytes], scripts: dict[str, bytes]) -> None:
    metadata = email.message_from_bytes(info["METADATA"])
    name = re.sub(r"[-_.]+", "_", metadata["Name"]).lower()
    stem = f"{name}-{metadata['Version']}"
    tag = email.message_from_bytes(info.setdefault("WHEEL", PURE_WHEEL)).get_all("Tag", [])[-1]
    files |= {f"{stem}.dist-info/{path}": content for path, content in info.items()}
    files |= {f"{stem}.data/scripts/{path}": content for path, content in scripts.items()}
    record = ""
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f'"{path}",sha256={digest},{len(content)}\n'
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    archive, file = zip_of(files), f"{stem}-{tag}.whl"
    put(f"pypi-files/{file}", archive)
    link = f"/pypi-files/{file}#sha256={hashlib.sha256(archive).hexdigest()}"
    put(f"pypi/{name.replace('_', '-')}/index.html",
        f'<!DOCTYPE html><a href="{link}">{file}</a>')


def wheel_from_conda(paths: list[str]) -> None:
    info, files, scripts = {}, {}, {}
    for path in paths:
        file = WORLD / "conda" / path
        inside = re.fullmatch(r"lib/python[^/]*/site-packages/(.*)(?<!\.pyc)", path)
        if not file.is_file():
            continue
        if path.startswith("bin/"):
            scripts[file.name] = file.read_bytes()
        elif inside and not re.match(r"[^/]*\.(dist|egg)-info/", inside[1]):
            files[inside[1]] = file.read_bytes()
        elif inside and file.name in ("METADATA", "PKG-INFO", "WHEEL", "entry_points.txt"):
            info[file.name.replace("PKG-INFO", "METADATA")] = file.read_bytes()
    if "METADATA" not in info:
        return
    points = configparser.ConfigParser(delimiters=["="])
    points.read_string(info.get("entry_points.txt", b"").decode())
    # An installer writes the entry points' scripts itself.
    wheel(info, files, {} if "console_scripts" in points else scripts)


def pypi() -> None:
    wheel({"METADATA": b"Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
           "entry_points.txt": b"[console_scripts]\ntiny = tiny:main\n"},
          {"tiny.py": b"def main(): print('tiny')\n"}, {})
    for package in WORLD.glob("conda/conda-meta/*.json"):
        wheel_from_conda(json.loads(package.read_text())["files"])


def conda() -> None:
    index = {"name": "tiny", "version": "1.0", "build": "0", "build_number": 0, "depends": [],
             "noarch": "generic", "subdir": "noarch"}
    script = b"#!/bin/sh\necho tiny\n"
    path = {"_path": "bin/tiny", "path_type": "hardlink", "size_in_bytes": len(script),
            "sha256": hashlib.sha256(script).hexdigest()}
    package = tar_of({
        "info/index.json": json.dumps(index),
        "info/files": "bin/tiny\n",
        "info/paths.json": json.dumps({"paths": [path], "paths_version": 1}),
        "bin/tiny": script,
    }, "w:bz2")
    index |= {"size": len(package), "sha256": hashlib.sha256(package).hexdigest(),
              "md5": hashlib.md5(package).hexdigest()}
    put("conda/noarch/tiny-1.0-0.tar.bz2", package)
    for subdir in "noarch", "linux-64", "linux-aarch64":
        packages = {"tiny-1.0-0.tar.bz2": index} if subdir == "noarch" else {}
        put(f"conda/{subdir}/repodata.json",
            json.dumps({"info": {"subdir": subdir}, "packages": packages, "packages.conda": {}}))


def go() -> None:
    at, module = "go/example.test/lib/@v", "module example.test/lib\n"
    put(f"{at}/list", "v1.0.0\n")
    put(f"{at}/v1.0.0.info", '{"Version": "v1.0.0"}')
    put(f"{at}/v1.0.0.mod", module)
    put(f"{at}/v1.0.0.zip", zip_of({f"example.test/lib@v1.0.0/{path}": text for path, text in {
        "go.mod": module,
        "lib.go": "package lib\nfunc One() int { return 1 }\n",
        "tool/main.go": 'package main\nfunc main() { println("tool") }\n',
        "stamp/main.go": 'package main\nimport "os"\nfunc main() { os.WriteFile("stamp.go", []byte('
                         '"package " + os.Getenv("GOPACKAGE") + "\\nconst Stamp = 1\\n"), 0666) }',
    }.items()}))


def cargo() -> None:
    crate = tar_of({
        "tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\nedition = "2021"\n',
        "tiny-1.0.0/src/lib.rs": "pub fn one() -> i32 { 1 }",
        "tiny-1.0.0/build.rs": "fn main() {}",
    })
    put("crates/config.json", '{"dl": "http://crates.test/crate-files"}')
    put("crate-files/tiny/1.0.0/download", crate)
    put("crates/ti/ny/tiny", json.dumps({
        "name": "tiny", "vers": "1.0.0", "deps": [], "features": {},
        "cksum": hashlib.sha256(crate).hexdigest(),
    }))


def maven() -> None:
    put("m2/test/parent/1/parent-1.pom",
        "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>parent"
        "</artifactId><version>1</version><packaging>pom</packaging></project>")
    debian = Path("/usr/share/maven-repo")  # its plugins and JUnit
    for file in debian.rglob("*"):
        if file.is_file():
            put(f"m2/{file.relative_to(debian)}", file.read_bytes())
    # Maven adds this version to any plugin that names none, and Debian has only later ones.
    utils = "org/codehaus/plexus/plexus-utils"
    put(f"m2/{utils}/1.1/plexus-utils-1.1.jar",
        (debian / utils / "2.x/plexus-utils-2.x.jar").read_bytes())
    for file in [*WWW.glob("m2/**/*.jar"), *WWW.glob("m2/**/*.pom")]:
        put(f"{file}.sha1", hashlib.sha1(file.read_bytes()).hexdigest())


def gems() -> None:
    (WWW / "gems/gems").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder)
        put("lib/tiny.rb", "module Tiny\n  def self.one = 1\nend\n", source)
        put("bin/tiny", "#!/usr/bin/env ruby\nputs 'tiny'\n", source)
        put("tiny.gemspec", "Gem::Specification.new('tiny', '1.0') { |s| s.summary = 'Tiny'\n"
            "s.author = 'Dev'; s.files = ['lib/tiny.rb']; s.executables = ['tiny'] }", source)
        for command in (["build", "tiny.gemspec", "-o", f"{WWW}/gems/gems/tiny-1.0.gem"],
                        ["generate_index", "-d", f"{WWW}/gems"]):
            subprocess.run(["/usr/bin/gem", *command, "--silent"], cwd=source, check=True,
                           env={"HOME": folder, "PATH": os.defpath})


for registry in npm, pypi, conda, go, cargo, maven, gems:
    registry()
put("api/v3/user", '{"login": "dev"}')
put("doc.html", "docs page\n")
