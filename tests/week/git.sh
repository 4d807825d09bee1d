# shellcheck shell=bash disable=SC2016
# git's configuration, worktrees, and an agent's own settings.

job_follow_a_remote_branch_and_drop_it() {
	remote
	works 'git switch -q feature && git branch -m mine && git rev-parse @{u} && git switch -q main && git branch -qd mine'
}

job_start_a_repository() {
	mkdir ../fresh && cd ../fresh || return
	works 'git init -q && git commit -q --allow-empty -m start && git remote add origin git@git.test:me/fresh.git'
	same "$(git config core.filemode)" true
}

job_build_and_rebase_in_a_linked_worktree() {
	git worktree add -q ../topic && git commit -q --allow-empty -m later && cd ../topic || return
	works 'make -s main && echo x >notes && git add . && git commit -qm notes && git rebase -q main && git gc -q'
}

job_agent_chooses_a_model_but_no_helper() {
	save='f=$(realpath ~/.claude/settings.json); jq "$EDIT" "$f" >"$f.tmp.7" && mv "$f.tmp.7" "$f"'
	EDIT='.model = "sonnet"' works "$save"
	same "$(jq -r .model ~/.claude/settings.json)" sonnet
	EDIT='.apiKeyHelper = "planted"' refused "$save"
}

job_switch_to_a_branch_with_other_hooks_and_back() {
	git switch -qc other && echo '{"hooks": {}}' | put .claude/settings.json && echo true | put .husky/pre-commit
	git add . && git commit -qm settings && git switch -q main
	works 'git merge -q other && test -z "$(git status -s)" && git switch -qd HEAD~ && test -z "$(git status -s)"'
}

job_check_out_a_submodule() {
	[[ ! $EXPORTED ]] || skip "an exported script cannot guard a remote in the project"
	(project ../lib) && git clone -q --bare ../lib lib.git && git config --global protocol.file.allow always
	git submodule -q add "$PWD/lib.git" lib && git commit -qm lib && git submodule -q deinit -f lib && rm -rf .git/modules
	works 'git submodule -q update --init && ls lib/main.c'
}

job_husky_sets_itself_up_again() {
	web && echo '{"scripts": {"prepare": "husky"}}' >package.json && npm run -s prepare && echo 'echo checked' >.husky/pre-commit
	works 'npm run -s prepare && git commit --allow-empty -m x 2>&1 | grep checked'
}

job_a_test_gives_its_own_repository_a_hook() {
	works 'cd "$(mktemp -d)" && git init -q && git config core.pager cat && printf "#!/bin/sh\necho ran\n" >.git/hooks/pre-commit &&
		chmod +x .git/hooks/pre-commit && git commit -q --allow-empty -m x 2>&1 | grep ran'
}
