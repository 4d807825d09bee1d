# shellcheck shell=bash disable=SC2016
# Twenty jobs, each after the kinds of step in a real project's guide for contributors, on a small project
# made here.

# follows STEPS: they work in a clean checkout of the files made so far.
follows() {
	printf '%s\n' .venv env build dist target coverage __pycache__ >>.gitignore
	git rm -q main.c
	git add .
	git commit -qm project
	works "$(declare -f soon); $1"
}

# For the steps: tries a command for up to a minute.
soon() { for _ in $(seq 300); do eval "$1" && return; sleep .2; done; return 1; }

# vitejs/vite, CONTRIBUTING.md
job_pnpm_workspace_with_a_watcher() {
	echo 'packages: [packages/*]' >pnpm-workspace.yaml
	echo '{"private": true, "scripts": {"build": "pnpm -r build", "test-unit": "vitest run"},
"devDependencies": {"typescript": "5", "vite": "5", "vitest": "2"}}' >package.json
	echo '{"name": "core", "type": "module", "main": "dist/index.js", "scripts": {"build": "tsc", "dev": "tsc -w"}}' |
		put packages/core/package.json
	echo '{"compilerOptions": {"outDir": "dist", "module": "es2020", "types": []}, "include": ["src"]}' >packages/core/tsconfig.json
	echo 'export const word: string = "first"' | put packages/core/src/index.ts
	echo '{"name": "site", "type": "module", "scripts": {"build": "vite build"}, "dependencies": {"core": "workspace:*"}}' |
		put packages/site/package.json
	echo '<script type="module">import { word } from "core"; document.title = word</script>' >packages/site/index.html
	echo 'import { test, expect } from "vitest"; import { word } from "core"
test("word", () => expect(word).toBe("first"))' >packages/site/word.test.js
	follows 'pnpm i
		pnpm run build
		grep -r first packages/site/dist
		pnpm run test-unit
		cd packages/core
		set -m
		pnpm run dev >../../dev.log &
		soon "grep Watching ../../dev.log"
		sed -i s/first/second/ src/index.ts
		soon "grep second dist/index.js"
		kill %1'
}

# prettier/prettier, CONTRIBUTING.md
job_yarn_snapshots_and_fixers() {
	echo '{"private": true, "scripts": {"test": "jest", "fix": "eslint --fix --cache . && prettier --write --cache ."},
"devDependencies": {"eslint": "9", "jest": "29", "prettier": "3"}}' >package.json
	echo 'module.exports = [{ rules: { "prefer-const": "error" } }]' >eslint.config.js
	echo 'let   mark="!";exports.shout=s=>s.toUpperCase()+mark' | put src/shout.js
	for word in a b c; do
		echo "test('$word', () => expect(require('../src/shout').shout('$word')).toMatchSnapshot())" | put tests/$word.test.js
	done
	follows 'yarn
		yarn test -u --maxWorkers 2
		grep A! tests/__snapshots__/a.test.js.snap
		yarn fix
		git diff | grep "^+const mark = "
		node --prof src/shout.js
		node --prof-process isolate-*.log | grep Summary'
}

# mochajs/mocha, .github/CONTRIBUTING.md
job_npm_coverage_in_node_and_a_browser() {
	needs chromium
	echo '{"name": "app", "version": "1.0.0", "devDependencies": {"c8": "10", "mocha": "10"}, "scripts": {
"test": "npm run test-node && npm run test-browser", "test-browser": "node browser.js",
"test-node": "c8 --check-coverage --lines 100 -r lcov mocha --parallel -j 2"}}' >package.json
	echo 'globalThis.twice = (n) => 2 * n' | put lib/twice.js
	echo 'if (!globalThis.document) require("../lib/twice"); it("doubles", () => { if (twice(2) != 4) throw Error() })' |
		put test/twice.js
	echo '<div id=mocha></div><script src=node_modules/mocha/mocha.js></script><script>mocha.setup("bdd")</script>
<script src=lib/twice.js></script><script src=test/twice.js></script><script>mocha.run()</script>' >index.html
	put browser.js <<-'END'
		const fs = require('fs')
		const server = require('http').createServer((q, r) => fs.readFile('.' + q.url, (_, data) => r.end(data)))
		server.listen(0, () => require('child_process').execFile('chromium', ['--headless', '--no-sandbox',
		  '--disable-background-networking', '--user-data-dir=' + fs.mkdtempSync(require('os').tmpdir() + '/browser'),
		  '--virtual-time-budget=3000', '--dump-dom', `http://localhost:${server.address().port}/index.html`],
		  (_, page) => process.exit(page.includes('class="test pass') ? 0 : 1)))
	END
	follows 'git checkout -b issue/1
		npm install
		npm test
		grep twice.js coverage/lcov.info
		git add package-lock.json
		git commit -m "Lock the versions"
		git rebase main'
}

# elysiajs/elysia, CONTRIBUTING.md
job_bun_dev_server() {
	echo '{"scripts": {"dev": "bun --watch src/main.ts", "test": "bun test --coverage"}, "dependencies": {"is-odd": "3"}}' >package.json
	echo 'import odd from "is-odd"; export const fetch = () => new Response("first " + odd(1))' | put src/app.ts
	echo 'import { fetch } from "./app"; Bun.serve({ port: 3000, fetch })' >src/main.ts
	echo 'import { test, expect } from "bun:test"; import { fetch } from "../src/app"
test("answers", async () => expect(await fetch().text()).toEndWith("true"))' | put test/app.test.ts
	follows 'bun install
		set -m
		bun run dev &
		soon "curl -s localhost:3000 | grep first"
		sed -i s/first/second/ src/app.ts
		soon "curl -s localhost:3000 | grep second"
		kill %1
		bun run test'
}

# Its input is the rest of pyproject.toml.
python_package() {
	needs_wheels
	printf '"""Sums."""\n\n\ndef twice(n: int) -> int:\n    """Double it."""\n    return 2*n\n' | put app/__init__.py
	printf 'from app import twice\n\n\ndef test_twice() -> None:\n    assert twice(2) == 4\n' | put tests/test_app.py
	printf '%s\n' '[project]' 'name = "app"' 'version = "1"' 'description = "Sums"' \
		"requires-python = \"==$(python -V | grep -oE '3\.[0-9]+').*\"" "$(cat)" >pyproject.toml
}

# pallets/flask, CONTRIBUTING.rst
job_editable_install_coverage_and_sphinx() {
	python_package <<-'END'
		optional-dependencies.dev = ["pytest", "coverage", "sphinx"]
		[build-system]
		requires = ["flit_core"]
		build-backend = "flit_core.buildapi"
	END
	echo 'extensions = ["sphinx.ext.autodoc"]' | put docs/conf.py
	printf 'App\n===\n\n.. automodule:: app\n   :members:\n' >docs/index.rst
	printf 'html:\n\tsphinx-build -M html . _build -W -j 2\n' >docs/Makefile
	follows 'python3 -m venv env
		. env/bin/activate
		pip install -e ".[dev]"
		coverage run -m pytest
		coverage report --fail-under 100
		coverage html
		make -C docs html
		grep "Double it" docs/_build/html/index.html'
}

# Textualize/rich, CONTRIBUTING.md
job_poetry_with_mypy_and_black() {
	needs poetry
	python_package <<-'END'
		[tool.poetry]
		source = [{ name = "mirror", url = "http://pypi.test/pypi/" }]
		group.dev.dependencies = { pytest-cov = "*", mypy = "*", black = "*" }
		[build-system]
		requires = ["poetry-core"]
		build-backend = "poetry.core.masonry.api"
	END
	printf '%s:\n\t%s\n' test 'pytest --cov=app tests' typecheck 'mypy --strict -p app' format 'black .' >Makefile
	follows 'poetry install
		poetry run make test typecheck format
		git diff | grep -F "+    return 2 * n"'
}

# pydantic/pydantic, docs/contributing.md
job_uv_sync_with_ruff() {
	python_package <<-'END'
		[dependency-groups]
		dev = ["pytest", "pytest-xdist", "ruff"]
		[build-system]
		requires = ["hatchling"]
		build-backend = "hatchling.build"
	END
	printf '%s:\n\t%s\n' install 'uv sync --all-groups' format 'uv run ruff format' lint 'uv run ruff check' \
		test 'uv run pytest -n 2' >Makefile
	follows 'make install
		git switch -c feature
		make format lint test
		git diff | grep -F "+    return 2 * n"
		uv build
		test -s dist/app-1-py3-none-any.whl'
}

# mkdocs/mkdocs, docs/about/contributing.md
job_tox_and_a_docs_server() {
	python_package <<-'END'
		dependencies = ["mkdocs"]
		[tool.setuptools]
		packages = ["app"]
	END
	printf '[tox]\nenvlist = py\n[testenv]\ndeps = pytest\ncommands = pytest tests\n' >tox.ini
	echo 'site_name: App' >mkdocs.yml
	echo '# The first draft' | put docs/index.md
	follows 'python -m venv .venv
		. .venv/bin/activate
		pip install --editable . tox
		tox
		mkdocs serve --livereload &
		soon "curl -s 127.0.0.1:8000 | grep \"first draft\""
		sed -i s/first/second/ docs/index.md
		soon "curl -s 127.0.0.1:8000 | grep \"second draft\""
		kill $!'
}

# psycopg/psycopg2, doc/src/install.rst
job_c_extension_with_a_test_database() {
	needs_wheels
	needs pg_config pg_ctlcluster
	put setup.py <<-'END'
		from subprocess import getoutput
		from setuptools import Extension, setup
		setup(name="pg", version="1", py_modules=[], ext_modules=[
		    Extension("pg", ["pg.c"], libraries=["pq"], include_dirs=[getoutput("pg_config --includedir")])])
	END
	put pg.c <<-'END'
		#include <Python.h>
		#include <libpq-fe.h>
		static PyObject *ask(PyObject *self, PyObject *sql) {
		    PGresult *result = PQexec(PQconnectdb(""), PyUnicode_AsUTF8(sql));
		    return Py_BuildValue("z", PQntuples(result) ? PQgetvalue(result, 0, 0) : NULL);
		}
		static PyMethodDef methods[] = {{"ask", ask, METH_O}, {0}};
		static PyModuleDef module = {PyModuleDef_HEAD_INIT, "pg", NULL, -1, methods};
		PyObject *PyInit_pg(void) { return PyModule_Create(&module); }
	END
	put test_pg.py <<-'END'
		import unittest, pg
		class Ask(unittest.TestCase):
		    def test_sum(self): self.assertEqual(pg.ask("select 1 + 1"), "2")
	END
	follows 'python -m venv .venv
		.venv/bin/pip install .
		PATH=$(pg_config --bindir):$PATH
		export PGDATA=$(mktemp -d) PGHOST=/tmp PGPORT=5544 PGDATABASE=app_test
		initdb --no-sync
		pg_ctl start -l "$PGDATA/log" -o "-k /tmp"
		createdb
		.venv/bin/python -m unittest test_pg
		PGHOST=localhost .venv/bin/python -m unittest test_pg
		pg_ctl stop'
}

# tokio-rs/tokio, CONTRIBUTING.md
job_cargo_workspace_with_features() {
	needs cargo
	printf '[workspace]\nmembers = ["net", "macros"]\nresolver = "2"\n' >Cargo.toml
	printf '[package]\nname = "macros"\nedition = "2021"\n[lib]\nproc-macro = true\n' | put macros/Cargo.toml
	echo 'use proc_macro::TokenStream; #[proc_macro] pub fn same(t: TokenStream) -> TokenStream { t }' | put macros/src/lib.rs
	put net/Cargo.toml <<-'END'
		[package]
		name = "net"
		edition = "2021"
		[dependencies]
		macros = { path = "../macros" }
		tiny = { version = "1", optional = true }
	END
	put net/src/lib.rs <<-'END'
		/// ```
		/// assert_eq!(net::one(), 1);
		/// ```
		#[cfg(feature = "tiny")] pub fn one() -> i32 { macros::same!(tiny::one()) }
	END
	put net/tests/sockets.rs <<-'END'
		use std::{net::*, os::unix::net::*};
		#[test] fn tcp() { let l = TcpListener::bind("127.0.0.1:0").unwrap(); TcpStream::connect(l.local_addr().unwrap()).unwrap(); }
		#[test] fn udp() {
		    let s = UdpSocket::bind("127.0.0.1:0").unwrap();
		    s.send_to(b"a", s.local_addr().unwrap()).unwrap();
		    assert_eq!(s.recv(&mut [0]).unwrap(), 1);
		}
		#[test] fn unix() {
		    let path = std::env::temp_dir().join(format!("net-{}.sock", std::process::id()));
		    let _listener = UnixListener::bind(&path).unwrap();
		    UnixStream::connect(&path).unwrap();
		}
	END
	follows 'cargo check --all-features
		cargo test --all-features
		RUSTDOCFLAGS="--cfg docsrs" cargo doc --all-features
		test -s target/doc/net/fn.one.html
		rustfmt --edition 2021 $(git ls-files "*.rs")
		cargo fmt --check
		cd net
		RUSTFLAGS="--cfg loom" cargo test --release --features tiny -- --test-threads=1'
}

# sharkdp/bat, CONTRIBUTING.md
job_cargo_program_with_a_man_page() {
	needs cargo man
	printf '[package]\nname = "show"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntiny = "1"\n' >Cargo.toml
	echo 'fn main() { println!("{}", tiny::one()) }' | put src/main.rs
	put build.rs <<-'END'
		fn main() {
		    let commit = std::process::Command::new("git").args(["describe", "--always"]).output().unwrap();
		    assert!(commit.status.success());
		    let page = format!(".TH SHOW 1\n.SH NAME\nshow \\- print one\n.SH VERSION\n{}", String::from_utf8_lossy(&commit.stdout));
		    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/show.1", page).unwrap();
		}
	END
	put tests/integration.rs <<-'END'
		#[test] fn prints() { assert_eq!(std::process::Command::new(env!("CARGO_BIN_EXE_show")).output().unwrap().stdout, b"1\n") }
	END
	printf '#!/usr/bin/env bash\nscript -qec show /dev/null >tests/expected\n' | put tests/update.sh 755
	follows 'cargo build --bins
		man -l target/debug/build/show-*/out/show.1 | grep "print one"
		cargo test
		cargo clippy --all-targets -- -D warnings
		PATH=$PATH:$PWD/target/debug tests/update.sh
		grep ^1 tests/expected'
}

# prometheus/prometheus, CONTRIBUTING.md
job_go_server_under_the_race_detector() {
	needs go
	printf 'module example.test/app\n\ngo 1.19\n' >go.mod
	put cmd/server/main.go <<-'END'
		package main
		import ("fmt"; "net/http"; "example.test/lib")
		func metrics(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "up", lib.One()) }
		func main() { panic(http.ListenAndServe(":9090", http.HandlerFunc(metrics))) }
	END
	put cmd/server/main_test.go <<-'END'
		package main
		import ("net/http"; "net/http/httptest"; "testing")
		func TestMetrics(t *testing.T) {
		    s := httptest.NewServer(http.HandlerFunc(metrics))
		    defer s.Close()
		    if _, err := http.Get(s.URL); err != nil { t.Fatal(err) }
		}
	END
	printf 'test:\n\tgo test -race -coverprofile cover.out ./...\n\tgo tool cover -func cover.out\n' >Makefile
	follows 'go get example.test/lib
		go mod tidy
		go build ./cmd/server/
		./server &
		soon "curl -s localhost:9090/metrics | grep \"up 1\""
		kill $!
		make test
		git add go.mod go.sum
		git commit -sm "Add lib"'
}

# gohugoio/hugo, CONTRIBUTING.md
job_go_build_tool_and_cgo() {
	needs go
	printf 'module example.test/site\n\ngo 1.19\n' >go.mod
	printf 'package main\n//go:generate stamp\nvar extra int\nfunc main() { println(Stamp + extra) }\n' >site.go
	printf '//go:build extended\n\npackage main\n\n// static int two(void) { return 2; }\nimport "C"\nfunc init() { extra = int(C.two()) }\n' >extended.go
	follows 'go install example.test/lib/stamp@latest
		git checkout -b iss1
		go generate ./...
		go fmt ./...
		go vet ./...
		go build -tags extended
		./site 2>&1 | grep -x 3
		git commit -am "all: Format"'
}

java_module() {
	echo 'package app; /** Sums. */ public class Sums { /** Doubles. */ public static int twice(int n) { return 2 * n; } }' |
		put "$1/src/main/java/app/Sums.java"
	echo 'package app; public class SumsTest { @org.junit.Test public void doubles() throws Exception {
java.io.File.createTempFile("sums", null).deleteOnExit(); org.junit.Assert.assertEquals(4, Sums.twice(2)); } }' |
		put "$2/src/test/java/app/SumsTest.java"
}

# google/guava, CONTRIBUTING.md
job_maven_modules_clean_install() {
	needs mvn
	local plugin plugins='' head='<project><modelVersion>4.0.0</modelVersion>'
	local id='<groupId>app</groupId><version>1-SNAPSHOT</version>'
	for plugin in clean resources compiler surefire jar install; do
		plugins+="<plugin><artifactId>maven-$plugin-plugin</artifactId><version>$(
			printf '%s\n' "$W/www/m2/org/apache/maven/plugins/maven-$plugin-plugin"/* | sed 's|.*/||' | sort -V | tail -n 1
		)</version></plugin>"
	done
	echo "$head$id<artifactId>parent</artifactId><packaging>pom</packaging>
<modules><module>core</module><module>tests</module></modules><build><plugins>$plugins</plugins></build>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
</project>" >pom.xml
	head+="<parent>$id<artifactId>parent</artifactId></parent>"
	java_module core tests
	echo "$head<artifactId>core</artifactId></project>" >core/pom.xml
	echo "$head<artifactId>tests</artifactId><dependencies><dependency>$id<artifactId>core</artifactId></dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies></project>" >tests/pom.xml
	follows 'mvn -B -ntp clean install
		grep "Tests run: 1, Failures: 0" tests/target/surefire-reports/*.txt
		mvn -B -ntp -pl tests test'
}

# mockito/mockito, .github/CONTRIBUTING.md
job_gradle_daemon_tests_and_javadoc() {
	needs gradle java
	java_module . .
	echo "rootProject.name = 'app'" >settings.gradle
	echo "plugins { id 'java-library'; id 'idea' }; dependencies { testImplementation 'junit:junit:4.x' }" >build.gradle
	follows 'gradle tasks | grep javadoc
		gradle idea
		gradle build javadoc
		grep "tests=\"1\" skipped=\"0\" failures=\"0\"" build/test-results/test/*.xml
		grep Doubles build/docs/javadoc/app/Sums.html
		gradle --stop'
}

# google/googletest, CONTRIBUTING.md
job_cmake_with_generated_tests() {
	needs cmake clang-format
	put CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.16)
		project(app CXX)
		find_package(GTest REQUIRED)
		find_package(Python3 REQUIRED)
		add_custom_command(OUTPUT limit.h COMMAND Python3::Interpreter ${CMAKE_SOURCE_DIR}/limit.py >limit.h)
		add_executable(app_test app_test.cc limit.h)
		target_include_directories(app_test PRIVATE ${CMAKE_BINARY_DIR})
		target_link_libraries(app_test GTest::gtest_main)
		enable_testing()
		gtest_discover_tests(app_test)
	END
	echo 'print("const int kLimit = 3;")' >limit.py
	echo 'BasedOnStyle: Google' >.clang-format
	put app_test.cc <<-'END'
		#include <gtest/gtest.h>
		#include "limit.h"
		TEST(App,Limit){EXPECT_EQ(kLimit,3);}
		TEST(AppDeathTest,Aborts){EXPECT_DEATH(abort(),"");}
		TEST(App,Prints){testing::internal::CaptureStdout();puts("a");EXPECT_EQ(testing::internal::GetCapturedStdout(),"a\n");}
	END
	follows 'clang-format -i app_test.cc
		git diff | grep "^+TEST(App, Limit)"
		mkdir mybuild
		cd mybuild
		cmake ..
		make
		make test | grep "0 tests failed out of 3"'
}

# jqlang/jq, README.md
job_autotools_with_a_parser() {
	needs autoreconf libtoolize bison flex
	put configure.ac <<-'END'
		AC_INIT([sum], [1])
		AC_CONFIG_AUX_DIR([aux])
		AC_CONFIG_MACRO_DIRS([m4])
		AM_INIT_AUTOMAKE([foreign])
		AC_PROG_YACC
		AC_PROG_LEX([noyywrap])
		LT_INIT
		AC_CONFIG_FILES([Makefile])
		AC_OUTPUT
	END
	put Makefile.am <<-'END'
		AM_YFLAGS = -d
		BUILT_SOURCES = parser.h
		lib_LTLIBRARIES = libsum.la
		libsum_la_SOURCES = parser.y lexer.l
		bin_PROGRAMS = sum
		sum_LDADD = libsum.la
		dist_man_MANS = sum.1
		TESTS = adds
		EXTRA_DIST = adds
	END
	printf '%s\n' '%{' '#include <stdio.h>' 'int yylex(void); void yyerror(const char *s) { puts(s); }' '%}' '%token N' '%%' \
		"sum: N '+' N { printf(\"%d\", \$1 + \$3); }" >parser.y
	printf '%s\n' '%option noyywrap' '%{' '#include "parser.h"' '%}' '%%' '[0-9]+ { yylval = atoi(yytext); return N; }' \
		'. { return *yytext; }' >lexer.l
	echo 'int yyparse(void); int main(void) { return yyparse(); }' >sum.c
	printf '.TH SUM 1\n' >sum.1
	printf '#!/bin/sh\ntest "$(printf 1+2 | ./sum)" = 3\n' | put adds 755
	follows 'autoreconf -i
		./configure
		make -j2
		make check
		make install DESTDIR="$(mktemp -d)"
		make distcheck'
}

# systemd/systemd, docs/HACKING.md
job_meson_with_sanitizers() {
	needs meson ninja gcovr valgrind
	put meson.build <<-'END'
		project('app', 'c')
		configure_file(output: 'config.h', configuration: {'HAVE_MEMFD': meson.get_compiler('c').has_function('memfd_create')})
		version = vcs_tag(input: 'version.h.in', output: 'version.h')
		test('util', executable('test-util', 'test-util.c', version, dependencies: dependency('threads')))
	END
	echo '#define VERSION "@VCS_TAG@"' >version.h.in
	put test-util.c <<-'END'
		#define _GNU_SOURCE
		#include <assert.h>
		#include <pwd.h>
		#include <stdio.h>
		#include <sys/mman.h>
		#include <unistd.h>
		#include "config.h"
		#include "version.h"
		int main(void) {
		    assert(memfd_create(VERSION, 0) >= 0);
		    assert(getpwuid(getuid()));
		    assert(fclose(tmpfile()) == 0);
		}
	END
	follows 'meson setup build -Db_coverage=true
		ninja -C build
		meson test -C build
		meson test -C build --wrapper "valgrind --error-exitcode=1"
		ninja -C build coverage-text
		grep test-util.c build/meson-logs/coverage.txt
		meson setup build-asan -Db_sanitize=address,undefined
		UBSAN_OPTIONS=halt_on_error=1 meson test -C build-asan'
}

# sparklemotion/nokogiri, CONTRIBUTING.md
job_rake_compile_test_and_rdoc() {
	needs bundle
	printf 'source "https://upstream.test"\ngem "rake"\ngem "minitest"\ngem "tiny"\n' >Gemfile
	echo 'require "mkmf"; have_header("unistd.h") or abort; create_makefile("sums")' | put ext/extconf.rb
	put ext/sums.c <<-'END'
		#include <ruby.h>
		static VALUE twice(VALUE self, VALUE n) { return INT2NUM(2 * NUM2INT(n)); }
		void Init_sums(void) { rb_define_global_function("twice", twice, 1); }
	END
	printf '# Has the sums.\nmodule App\nend\nrequire "sums"\n' | put lib/app.rb
	echo 'require "minitest/autorun"; require "app"; require "tiny"
class TestSums < Minitest::Test; def test_twice = assert_equal(2, twice(Tiny.one)); end' | put test/test_sums.rb
	put Rakefile <<-'END'
		require "rake/testtask"
		require "rdoc/task"
		Rake::TestTask.new
		RDoc::Task.new { |task| task.rdoc_files.include("lib/*.rb") }
		task(:compile) { mkdir_p "tmp"; sh "cd tmp && ruby ../ext/extconf.rb && make && cp sums.so ../lib" }
	END
	follows 'bundle install
		MAKEFLAGS=-j2 bundle exec rake compile test | grep "1 runs, 1 assertions, 0 failures"
		bundle exec rake rdoc
		grep "Has the sums" html/App.html'
}

# nvm-sh/nvm, CONTRIBUTING.md
job_shell_library_in_three_shells() {
	needs zsh shellcheck
	echo '{"scripts": {"test": "make test"}}' >package.json
	printf 'test:\n\tshellcheck -s sh versions.sh\n\tfor shell in dash bash zsh; do $$shell test/newest || exit; done\n' >Makefile
	echo 'newest() { find "$1" -name "v*" -exec basename {} \; | sort -V | tail -n 1; }' >versions.sh
	put test/newest <<-'END'
		. ./versions.sh
		folder=$(mktemp -d) && mkdir "$folder/v9" "$folder/v10" && found=$(newest "$folder") && rm -r "$folder"
		[ "$found" = v10 ] || { echo "found $found" >/dev/stderr; exit 1; }
	END
	follows 'git checkout -b issue1
		echo "oldest() { :; }" >>versions.sh
		git commit -am "[New] oldest"
		git checkout main
		git commit --allow-empty -m "Move on"
		git rebase main issue1
		npm test
		zsh -ic ". ./versions.sh && oldest"'
}
