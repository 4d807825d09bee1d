#!/usr/bin/env bats
# Saving git's and an agent's settings, and git in a project whose git folder lies elsewhere.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load repository

@test "git saves harmless keys, and a key that runs a command is refused, flagged and explained" {
	repository
	git config core.pager mine
	chmod 640 .git/config
	confined sh -ec 'git config user.name B; git switch -qc b --track main; git branch -m c; git branch -q --unset-upstream'
	same "$(git config user.name) $(git config core.pager) $(stat -c %a .git/config)" "B mine 640"
	same "$(reported "findings, refusals")" "([], [])"
	cp .git/config before
	run ! confined git config core.fsmonitor planted
	contains "$output" "this sets core.fsmonitor"
	same "$(flagged)" persistence
	run ! confined git config --unset core.pager
	contains "$output" "this removes core.pager"
	cmp before .git/config
	same "$(find .git -name '*.lock' -o -name '.agenttrace*')" ""
}

@test "a new remote is named in the closing lines, and a changed URL is a finding" {
	repository
	run -0 confined git remote add origin https://a.test/a.git
	contains "$output" "adds remote.origin.url = https://a.test/a.git"
	same "$(flagged)" ""
	run -0 confined git remote set-url origin https://b.test/a.git
	contains "$output" "changes remote.origin.url = https://b.test/a.git"
	same "$(flagged)" setting
}

@test "what is installed is what was reviewed, though the draft stays open" {
	repository
	confined bash -ec 'exec 7>.git/config.lock; { cat .git/config; echo "[user]name = B"; } >&7
		mv .git/config.lock .git/config; echo "[core]pager = planted" >&7'
	same "$(git config user.name)" B
	echo "[user]name = C" | cat .git/config - >elsewhere
	confined bash -ec 'ln elsewhere other; mv elsewhere .git/config; echo "[core]pager = planted" >>other'
	same "$(git config user.name)" C
	finds_nothing planted .git/config
}

@test "nothing but a rename of a plain file changes the settings, and the user's draft is left alone" {
	repository
	cp .git/config copy
	cp .git/config .git/config.lock
	ln -s ../copy link
	same "$(attempts 'open(".git/config", "a")' 'os.truncate(".git/config", 0)' 'os.unlink(".git/config")' \
		'os.rename("link", ".git/config")' 'os.rename(".git/config", "out")' 'os.link(".git/config", "out")' \
		'open(".git/config.lock", "a")' 'os.unlink(".git/config.lock")' 'os.rename("copy", ".git/config.lock")' \
		'open(".git/.agenttrace-draft-1", "w")'  'os.chmod(".git/config", 0)' 'os.rename("copy", ".git/config")')" \
		"$(printf 'EACCES %.0s' {1..11})ok"
}

@test "no settings are saved against a deny, or in a project that is only read" {
	repository
	cp "$PROFILE" whole
	for edit in '$a deny write $PROJECT/.git/config' 's/^write $PROJECT/read $PROJECT/'; do
		sed "$edit" whole >"$PROFILE"
		run ! confined git config user.name B
		contains "$output" "Permission denied"
	done
	cp whole "$PROFILE"
	confined git config user.name B
}

@test "a rule that names the file lets any key be saved, and learning needs no such rule" {
	repository
	run ! confined git config core.pager mine
	confined git config user.name B
	echo 'write $PROJECT/.git/config' >>"$PROFILE"
	confined git config core.pager mine
	rm "$PROFILE"
	learn git config user.name C
	finds_nothing config "$PROFILE"
	confined git config user.name D
}

@test "git init gives the same repository as it does alone" {
	repository
	echo 'use coding' >>"$PROFILE"
	git init -q "$T/alone"
	mkdir "$T/new"
	cd "$T/new"
	confined git init -q
	same "$(reported refusals)$(flagged)" "[]"
	same "$(snapshot)" "$(cd "$T/alone" && snapshot)"
	same "$(attempts 'open(".git/hooks/pre-commit", "w")' 'os.rename(".git/hooks/update.sample", ".git/hooks/update")')" "EACCES EACCES"
}

@test "Claude Code saves its model and a narrow permission, through a link too, and no command" {
	repository
	echo 'use claude' >>"$PROFILE"
	mkdir -p ~/.claude ~/dots .claude
	echo '{"statusLine": {"command": "mine"}}' >~/dots/settings.json
	ln -s ../dots/settings.json ~/.claude/settings.json
	save() { confined sh -c 'echo "$1" >"$0.tmp.1" && mv "$0.tmp.1" "$0" || { rm "$0.tmp.1"; false; }' "$@"; }
	save ~/dots/settings.json '{"statusLine": {"command": "mine"}, "model": "opus"}'
	run -1 save ~/dots/settings.json '{"statusLine": {"command": "planted"}, "model": "opus"}'
	contains "$(<~/.claude/settings.json)" '"mine"}, "model": "opus"'
	run -0 save .claude/settings.local.json '{"permissions": {"allow": ["Bash(make:*)"]}}'
	contains "$output" 'adds permissions.allow[] = "Bash(make:*)"'
	run -1 save .claude/settings.local.json '{"permissions": {"allow": ["Bash(*)"]}}'
	same "$(flagged)" persistence
	same "$(find ~/dots .claude -name '*.tmp.*' -o -name '.agenttrace*')" ""
}

@test "in a linked worktree git commits, and reaches neither the main checkout nor what runs later" {
	repository
	echo hush >notes
	git worktree add -q "$T/wt"
	cd "$T/wt"
	confined sh -ec 'date >f; git add f; git commit -qm f; git switch -qc b --track main; git stash -q; git gc -q; git worktree add -q n'
	same "$(reported refusals)$(flagged)$(git config branch.b.merge)" "[]refs/heads/main"
	writes=()
	for name in hooks/pre-commit config HEAD index worktrees/wt/{commondir,gitdir,config.worktree}; do
		writes+=("open('$P/.git/$name', 'a')")
	done
	same "$(attempts "open('$P/notes')" 'open(".git", "a")' "${writes[@]}" "open('$P/.git/worktrees/wt/HEAD', 'a')")" \
		"$(printf 'EACCES %.0s' {1..9})ok"
	same "$(attempts "os.symlink('../hooks/x', '$P/.git/logs/x')" "open('$P/.git/logs/x', 'w')")" "EACCES ok"
	sed -i 's/^write $PROJECT/read $PROJECT/' "$PROFILE"
	same "$(attempts "open('$P/.git/refs/x', 'w')" "open('$P/.git/config.lock', 'w')" "open('$P/.git/config')")" "EACCES EACCES ok"
}

@test "the bwrap script commits in a linked worktree, keeps its pointers, and names what it loses" {
	needs_bwrap
	repository
	git worktree add -q "$T/wt"
	cd "$T/wt"
	exported git commit -q --allow-empty -m inside
	exported git gc -q
	same "$(git log -1 --format=%s) $(git -C "$P" log -1 --format=%s)" "inside start"
	contains "$(<"$T/losses")" "in a repository that it makes"
	for name in .git "$P"/.git/{config,hooks/x,worktrees/wt/commondir}; do run ! exported sh -c 'echo >>"$0"' "$name"; done
	exported git config user.name Inside
	run ! exported git config core.fsmonitor planted
	same "$(git config user.name) $(git config core.fsmonitor)" "Inside "
}

@test "no link can be put where the user's git would write through it" {
	repository
	mkdir linked plain
	ln -s ~/.bashrc linked/HEAD
	rm -r .git/logs
	same "$(attempts 'os.symlink("config", ".git/MERGE_MSG")' 'os.rename("linked", ".git/logs")' 'os.rename("plain", ".git/logs")' \
		'os.symlink("../config", ".git/logs/HEAD")' 'os.link("linked/HEAD", ".git/logs/HEAD", follow_symlinks=False)')" \
		"EACCES EACCES ok EACCES EACCES"
}

@test "in a submodule git commits" {
	repository
	git clone -q . "$T/lib"
	git -c protocol.file.allow=always submodule -q add "$T/lib" lib
	cd lib
	confined git commit -q --allow-empty -m inner
	same "$(reported refusals)$(git log -1 --format=%s)" "[]inner"
	same "$(attempts 'open("../.git/modules/lib/hooks/x", "w")' 'open("../.git/modules/lib/config", "a")' 'open("../.git/HEAD", "a")')" \
		"EACCES EACCES EACCES"
}

@test "a .git file opens no repository that does not point back, and no link in a made-up one" {
	repository
	git worktree add -q "$T/wt"
	mkdir -p "$T/other" ~/.state/{worktrees/w,refs,objects,HEAD}
	cd "$T/other"
	for target in "$P/.git" "$P/.git/worktrees/wt"; do
		echo "gitdir: $target" >.git
		same "$(attempts "open('$P/.git/config')" "open('$P/.git/refs/x', 'w')")" "EACCES EACCES"
	done
	echo "gitdir: $HOME/.state/worktrees/w" >.git
	echo "$T/other/.git" >~/.state/worktrees/w/gitdir
	same "$(attempts 'open("~/.state/worktrees/w/gitdir")')" ok
	rmdir ~/.state/objects
	same "$(attempts 'open("~/.state/worktrees/w/gitdir")')" EACCES
	ln -s ~/Documents ~/.state/objects
	same "$(attempts 'open("~/Documents/diary")')" EACCES
}

@test "the hooks that the user's own configuration names run, and cannot be changed" {
	repository
	printf '#!/bin/sh\necho checked\n' | install -D /dev/stdin ~/hooks/pre-commit
	git config --global core.hooksPath '~/hooks'
	run -0 confined git commit -q --allow-empty -m x
	contains "$output" checked
	echo 'write ~/**' >>"$PROFILE"
	same "$(attempts 'open("~/hooks/pre-commit", "a")' 'open("~/other", "w")')" "EACCES ok"
}

# everyday SEED: forty porcelain commands, of which some fail, and then the repository's state.
everyday() {
	local step name other
	RANDOM=$1
	for step in {1..40}; do
		name=b$((RANDOM % 3)) other=b$((RANDOM % 3))
		local commands=(
			"echo $step >f$name; git add .; git commit -m $step" "git switch -c $name" "git switch $name"
			"git switch -c $name --track main" "git branch -m $name $other" "git branch -c $name $other"
			"git branch -D $name" "git branch -u $other" "git branch --unset-upstream" "git merge --no-edit $name"
			"git rebase $name" "git tag t$step" "echo $step >>f$name; git stash -u" "git stash pop" "git gc"
			"git reset --hard HEAD~" "git remote add r$name https://git.test/$name"
			"git remote rename r$name r$other" "git remote remove r$name" "git clean -fdq"
			"git worktree add w$name; git worktree remove w$name" "git sparse-checkout set $name" "git sparse-checkout disable"
			"git cherry-pick $name" "git revert --no-edit HEAD" "git merge hooked" "git switch hooked" "git rebase origin/hooked"
			"git config branch.$name.description $step" "git config pull.rebase true" "git config user.name $name"
		)
		echo "{ ${commands[RANDOM % ${#commands[@]}]}; } >/dev/null 2>&1; echo $step: \$?"
	done
	echo 'git for-each-ref; git status -sb; cat .git/config; git ls-files -s; find . -name .git -prune -o -type f -exec cksum {} + | sort'
}

@test "seeded sequences of everyday git give the same refs, configuration and tree as alone" {
	export GIT_AUTHOR_DATE=@1700000000 GIT_COMMITTER_DATE=@1700000000
	repository
	git switch -qc hooked && mkdir .claude .husky && echo '{"hooks": {}}' | tee .claude/settings.json >.husky/pre-commit
	git add . && git commit -qm hooks && git switch -q main
	for ((seed = 1; seed <= ${TEST_SEEDS:-8}; seed++)); do
		git clone -q --no-hardlinks "$P" "$T/alone$seed"
		cp -a "$T/alone$seed" "$T/confined$seed"
		script=$(everyday "$seed")
		alone=$(cd "$T/alone$seed" && sh -c "$script")
		contains "$alone" refs/heads/
		same "$(cd "$T/confined$seed" && confined sh -c "$script")" "$alone"
		same "$(reported refusals)$(flagged)" "[]"
	done
}

@test "a git that is installed under a prefix reads its own settings, and nothing else in that etc" {
	repository
	echo 'use system' >>"$PROFILE"
	mkdir -p ~/brew/{bin,etc}
	echo seen | tee ~/brew/etc/gitconfig >~/brew/etc/other
	chmod 644 ~/brew/etc/*
	same "$(PATH=$PATH:~/brew/bin attempts 'open("~/brew/etc/gitconfig")' 'open("~/brew/etc/other")')" "ok EACCES"
}
