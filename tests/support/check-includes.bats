#!/usr/bin/env bats
# scripts/check-includes, on small made-up trees. It needs the checkout, so run it from there:
# bats tests/support/check-includes.bats
bats_require_minimum_version 1.5.0

# check FILE:HEADER...: checks a new tree in which each FILE includes that HEADER.
check() {
	local root pair header
	root=$(mktemp -d "$BATS_TEST_TMPDIR/tree.XXXXXX")
	for pair; do
		header=${pair#*:}
		[[ $header != agenttrace/* ]] || header=include/$header
		mkdir -p "$root/$(dirname "${pair%:*}")" "$root/${header%/*}"
		touch "$root/$header"
		echo "#include \"${pair#*:}\"" >>"$root/${pair%:*}"
	done
	"$BATS_TEST_DIRNAME/../../scripts/check-includes" "$root"
}

# refused MESSAGE FILE:HEADER...
refused() {
	run -1 check "${@:2}"
	[[ $output == *"$1"* ]]
}

# reach FILE PATTERN NAME...: those NAMEs whose header, by PATTERN, FILE may include.
reach() {
	local name
	for name in "${@:3}"; do
		if check "$1:${2/NAME/$name}" 2>/dev/null; then echo "$name"; fi
	done | xargs
}

@test "each layer reaches those below it, and no others" {
	while read -r file expected; do
		run -0 reach "$file" agenttrace/NAME/y.h cli tracer forensics learner policy schema common
		[[ $output == "$expected" ]]
	done <<-END
		cli/x.c cli tracer forensics learner policy schema common
		tracer/judge/x.c tracer policy schema common
		forensics/x.c forensics learner policy schema common
		learner/export/x.c learner policy schema common
		policy/x.c policy schema common
		include/agenttrace/policy/x.h policy schema common
		schema/x.c schema common
		common/x.c common
	END
}

@test "so does each directory of the tracer" {
	while read -r part expected; do
		run -0 reach "tracer/$part/x.c" tracer/NAME/y.h transport tracee net decode judge broker monitor recorder relay launch
		[[ $output == "$expected" ]]
	done <<-END
		transport transport
		tracee transport tracee
		net transport tracee net
		decode transport tracee net decode
		judge transport tracee net decode judge
		broker transport tracee net decode judge broker
		monitor transport tracee net decode judge broker monitor
		recorder transport tracee recorder
		relay transport net relay
		launch transport tracee net decode judge broker launch
	END
}

@test "a private header belongs to its top-level directory" {
	check learner/export/x.c:learner/y.h tests/unit/x.c:learner/y.h
	refused "cli/x.c:1: learner/y.h is private" cli/x.c:learner/y.h
	refused "is private" include/agenttrace/learner/x.h:learner/y.h
}

@test "a directory that has no place in the order is refused" {
	check tracer/net/deeper/x.c:tracer/tracee/y.h
	for file in tracer/new/x.c tracer/x.c new/x.c include/agenttrace/x.h; do
		refused "$file: its directory has no place" "$file:agenttrace/common/y.h"
	done
}

@test "a cycle among modules is refused, and a diamond is not" {
	check cli/a.c:cli/a.h cli/a.c:cli/b.h cli/a.c:cli/c.h cli/b.c:cli/d.h cli/c.c:cli/d.h
	refused cycle cli/a.c:cli/b.h cli/b.c:cli/a.h
	refused "  cli/c" cli/a.c:cli/b.h cli/b.h:cli/c.h cli/c.c:cli/a.h
	check cli/a.c:cli/one/b.h cli/two/b.c:cli/a.h
}

@test "a public header is one module with its source" {
	refused cycle schema/record/a.c:schema/b.h schema/b.c:agenttrace/schema/a.h
	check schema/record/c.c:schema/b.h schema/b.c:agenttrace/schema/a.h
	check policy/a.c:policy/b.h policy/b.c:agenttrace/schema/a.h
}

@test "another spelling does not get round it" {
	cd "$BATS_TEST_TMPDIR" && mkdir common cli && touch cli/y.h
	for pair in '1#include <cli/y.h>' '1 # include "cli/y.h"' '1#include "../cli/y.h"' '0#include <linux/y.h> /* "z" */'; do
		echo "${pair:1}" >common/x.c
		run "-${pair:0:1}" "$BATS_TEST_DIRNAME/../../scripts/check-includes" .
	done
}
