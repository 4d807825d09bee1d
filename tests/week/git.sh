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
