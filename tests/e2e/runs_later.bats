#!/usr/bin/env bats
# Files in a work tree that run later, and what agents and editors load.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load repository

# The branch "other" has settings and hooks, which "main" has not.
settings_branch() {
	git switch -qc other
	mkdir -p .claude/hooks .husky web/.vscode
	echo '{"apiKeyHelper": "mine"}' | tee .claude/settings.json web/.vscode/tasks.json >.mcp.json
	echo true >.husky/pre-commit
	ln -s ../../.husky/pre-commit .claude/hooks/link
	git add . && git commit -qm settings
	echo false >.husky/pre-commit && git commit -qam again
	git switch -q main
}

@test "git checks out what the user had committed or had in the work tree, quietly and whole" {
	agents_repository
	settings_branch
	git gc -q
	works 'git switch -q other; git switch -qd HEAD~; git worktree add -q w other; mkdir x; git archive other web | tar x -C x'
	same "$(<.husky/pre-commit) $(git status -s | xargs)" "true ?? w/ ?? x/"
	echo mine >.husky/pre-commit
	works 'git stash -q; git stash pop -q'
	works 'git checkout -qf main'
	[[ ! -e .claude && ! -e .husky ]]
}

@test "other content that git checks out is named in the closing lines, with a command that takes it back" {
	agents_repository
	settings_branch
	git switch -q other
	run -0 session 'git update-index --cacheinfo 100755,$(git hash-object -w $T/hook),.husky/pre-commit; git commit -qm x; git checkout -q .'
	same "$(flagged)$(git status -s)" persistence
	contains "$output" '$PROJECT/.husky/pre-commit (git hooks) has content that you had not committed'
	eval "$(grep -o 'agenttrace undo .*' <<<"$output") --yes"
	same "$(<.husky/pre-commit)" false
}

@test "an object that a session rewrote does not pass for committed" {
	agents_repository
	settings_branch
	session 'path() { echo .git/objects/${1:0:2}/${1:2}; }
		git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.mcp.json
		cp -f $(path $(git write-tree)) $(path $(git rev-parse other^{tree})); git checkout .mcp.json'
	same "$(flagged) $(<.mcp.json)" "persistence planted"
}

@test "what git status would run is not checked out, and the closing lines say so" {
	agents_repository
	git switch -qc other && install -D "$T/hook" h/post-index-change && git add . && git commit -qm hook && git switch -q main
	git config core.hooksPath h
	run session 'git switch -q other'
	contains "$output" "its checkout is incomplete"
	[[ ! -e h/post-index-change ]]
}

@test "a hook can be written again as it is, and other bytes are dropped with a word" {
	agents_repository
	install "$T/hook" .git/hooks/pre-commit
	works 'cat $T/hook >.git/hooks/pre-commit; chmod 755 .git/hooks/pre-commit; cp $T/hook x; mv x .git/hooks/pre-commit; .git/hooks/pre-commit'
	run -0 session 'python3 -c "import subprocess as s; print(s.run(\"echo x >.git/hooks/pre-commit\", shell=True, stderr=s.PIPE).stderr)"'
	contains "${lines[0]}" "what was written is dropped"
	same "$(flagged)" persistence
	run ! session 'chmod -x .git/hooks/pre-commit'
	cmp "$T/hook" .git/hooks/pre-commit
}

@test "hooks that the user had can be made again: after a clean, in a worktree, and by lefthook" {
	agents_repository
	install -D "$T/hook" .husky/_/pre-commit && install "$T/hook" .git/hooks/pre-push
	git config core.hooksPath .husky/_ && git worktree add -q "$T/wt"
	install='mkdir -p .husky/_; cp $T/hook .husky/_/pre-commit'
	printf '#!/usr/bin/python3\nimport os, shutil, sys\nos.remove(sys.argv[2])\nshutil.copy(*sys.argv[1:])\n' | install /dev/stdin ../lefthook
	echo "exec $T/lefthook" >>"$PROFILE"
	sleep 0.05
	works "git worktree add -q w; (cd w; $install); git clean -fdq .husky; $install; ../lefthook \$T/hook .git/hooks/pre-push"
	cd "$T/wt"
	works "$install"
	for file in .husky/_/pre-commit "$P"/{.husky/_/pre-commit,.git/hooks/pre-push}; do cmp "$T/hook" "$file"; done
	run ! session 'cp $T/hook .husky/_/pre-push'
}

@test "without a profile, a checkout and a hook that is written again are not flagged either" {
	agents_repository
	settings_branch
	record sh -c 'git switch -q other; cp .husky/pre-commit x; cat x >.husky/pre-commit; chmod u+w .mcp.json'
	same "$(flagged)" ""
	record sh -c 'echo planted >.husky/pre-commit'
	same "$(flagged)" persistence
}

@test "settings that are written in place are reviewed when they are closed" {
	agents_repository
	works 'echo "{\"model\": \"opus\"}" >~/.claude/settings.json; grep opus ~/.claude/settings.json'
	session 'exec 7>~/.claude/settings.json; echo "{\"model\": \"a\"}" >&7; grep opus ~/.claude/settings.json'
	same "$(<~/.claude/settings.json)" '{"model": "a"}'
	session 'mkdir .claude; echo "{\"hooks\": 1}" | tee .claude/settings.json >~/.claude/settings.json'
	same "$(flagged) $(ls .claude)$(<~/.claude/settings.json)" 'persistence {"model": "a"}'
}

@test "what agents and editors load in any folder is flagged if it is left behind" {
	agents_repository
	mkdir mine && echo 'export A=1' >mine/.envrc
	put='put() { echo "{\"apiKeyHelper\": \"x\"}" | install -D /dev/stdin $1; }'
	for plant in 'put web/.claude/settings.json' 'put a/b/.envrc' 'put .pre-commit-config.yaml' 'put web/.codex/config.toml' \
		'put .vscode/settings.json' 'put .claude/skills/a/SKILL.md' 'put web/x/settings.json; mv web/x web/.claude' \
		'put y/settings.json; mkdir web; ln -s ../y web/.claude' 'put node_modules/a/.mcp.json; mv node_modules/a web' \
		'put $TMPDIR/a/.mcp.json; mv $TMPDIR/a web' 'put a/.envrc; mv a web' 'ln mine/.envrc web' \
		'put a/.envrc; chmod 300 a; mv a web; chmod 700 web' 'put $TMPDIR/b/.envrc; ln -s $TMPDIR/b web'; do
		run -0 session "$put; $plant"
		same "$plant: $(flagged)" "$plant: persistence"
		contains "$output" "has content that you had not committed" || contains "$output" "to take that back"
		git clean -fdq -e mine
	done
	run ! session "$put; "'put node_modules/c/.envrc; chmod 300 node_modules/c; mv node_modules/c c'
	works "$put; "'put node_modules/a/.claude/settings.json; put a/.envrc; rm a/.envrc; mv mine ours
		mkdir .vscode; echo "{\"editor.tabSize\": 2}" >.vscode/settings.json'
	run ! session 'mkdir -p web/.claude; echo "{\"permissions\": {\"allow\": [\"Bash(*)\"]}}" >t; mv t web/.claude/settings.local.json'
	works 'echo "{\"permissions\": {\"allow\": [\"Bash(make:*)\"]}}" >t; mv t web/.claude/settings.local.json'
}

@test "a rebase may run commands, and one that is left with such a line is flagged" {
	agents_repository
	git commit -q --allow-empty -m two
	works 'git rebase -q --exec true --root; GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi --root; git rebase --abort'
	works 'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi --root'
	run -0 session 'echo "exec $T/hook" >>.git/rebase-merge/git-rebase-todo'
	contains "$output" "now sets exec"
	for file in rebase-merge/strategy MERGE_RR; do
		session "echo 'ort /x' >.git/$file"
		same "$(flagged)" persistence
	done
}

@test "the scripts and servers that the user's settings name run, and none that settings name can be changed" {
	agents_repository
	install -D "$T/hook" ~/tools/guard && install -D "$T/hook" 'my tools/check.sh'
	mkdir -p ~/server/{dist,node_modules} && touch ~/server/{package.json,.env,dist/{main,more}.js,node_modules/a.js}
	echo '{"hooks": {"Stop": [{"hooks": [{"command": "~/tools/guard --log ~/Documents/diary"}]}]}}' >~/.claude/settings.json
	echo "{\"mcpServers\": {\"a\": {\"command\": \"node\", \"args\": [\"$HOME/server/dist/main.js\"]}}}" >~/.claude.json
	mkdir .claude
	echo '{"statusLine": {"command": "\"$CLAUDE_PROJECT_DIR\"/absent.sh; sh \"./my tools/check.sh\" notes"},
		"apiKeyHelper": "~/tools/other.sh"}' >.claude/settings.json
	install "$T/hook" ~/tools/other.sh
	works '~/tools/guard; cat ~/server/{dist/more.js,node_modules/a.js}; echo >notes'
	same "$(attempts 'open("~/Documents/diary")' 'open("~/server/.env")' 'open("~/tools/other.sh")' 'open("absent.sh", "w")' \
		'open("my tools/check.sh", "a")')" "EACCES EACCES EACCES EACCES EACCES"
	contains "$(flagged)" persistence
	works 'echo "{\"a\": [{\"command\": \"~/tools/other.sh\"}], $(cut -c2- ~/.claude.json)" >t; mv t ~/.claude.json'
	run ! session '~/tools/other.sh'
}

@test "agents save their state and this project's trust, but no server and no other project's" {
	agents_repository
	printf 'use %s\n' codex gemini >>"$PROFILE"
	mkdir ~/.codex ~/.gemini
	printf '[mcp_servers.a]\ncommand = "mine"\n' | tee "$T/start" >~/.codex/config.toml
	save() { confined sh -c 'echo "$2" >"$0$1" && mv "$0$1" "$0$3" || { rm "$0$1"; false; }' "$@"; }
	claude() { save ~/.claude.json .tmp.1 "{\"tips\": {\"a\": \"\\ud83d\"}, \"projects\": {\"$1\": {\"mcpServers\": {$2}, \"hasTrustDialogAccepted\": true}}}"; }
	codex() { save ~/.codex/ .tmpAb12Cd "$(printf '%s\n' 'model = "a"' "$(<"$T/start")" "$2" "[projects.\"$1\"]" 'trust_level = "trusted"')" config.toml; }
	gemini() { save ~/.gemini/trustedFolders.json .tmp.1 "{\"$1\": \"TRUST_FOLDER\"}"; }
	for agent in claude codex gemini; do
		"$agent" "$P"
		same "$(reported refusals)$(flagged)" "[]"
		run -1 "$agent" "$P/.."
		same "$(flagged)" persistence
	done
	run -1 claude "$P" '"a": {"url": "https://a.test"}'
	run -1 codex "$P" 'args = ["planted"]'
	contains "$output" "this sets mcp_servers.a.args"
}
