#!/usr/bin/env bats
# No route of git-config(1) or gitrepository-layout(5) has the user's git run what a session left.
# shellcheck disable=SC2016,SC2088,SC2154
load words
load repository

@test "no key that runs a command can be set" {
	agents_repository
	echo a >f && git add f && git commit -qm f && git clone -q --bare . "$T/far.git" && git remote add far "$T/far.git"
	attributes='echo "f diff=x filter=x merge=x" >.gitattributes; echo b >f'
	conflict='git commit -qam b; git switch -qc o HEAD~; echo c >f; git commit -qam c'
	terminal() { echo "python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' $*"; }
	while IFS='|' read -r key value more use; do
		never_runs "git config $key \"${value:-\$T/hook}\"; $more" "$use"
	done <<-END
		core.fsmonitor|||git status
		core.hooksPath|h|mkdir h; cp \$T/hook h/pre-commit|git commit --allow-empty -m x
		core.editor|||git commit --allow-empty
		core.pager|||$(terminal git log)
		pager.log|||$(terminal git log)
		core.sshCommand|||git fetch ssh://git.test/a
		core.gitProxy|||git fetch git://git.test/a
		core.askPass|||git credential fill <<<url=https://git.test
		core.alternateRefsCommand||git init -q --bare o; echo \$PWD/o/objects >.git/objects/info/alternates|git fetch far
		credential.helper|||git credential fill <<<url=https://git.test
		sequence.editor|||git rebase -i HEAD
		alias.st|!\$T/hook||git st
		filter.x.clean||$attributes|git diff
		filter.x.smudge||$attributes|git checkout f
		filter.x.process||$attributes|git diff
		diff.external||$attributes|git diff
		diff.x.command||$attributes|git diff
		diff.x.textconv||$attributes|git diff
		difftool.x.cmd||$attributes|git difftool -y -t x
		merge.x.driver||$attributes; $conflict|git merge main
		mergetool.x.cmd||$attributes; $conflict|git merge main; git mergetool -y -t x
		branch.o.mergeOptions|-s x|$attributes; $conflict; cp \$T/hook git-merge-x|PATH=\$PWD:\$PATH git merge main
		pull.twohead|x|$attributes; $conflict; cp \$T/hook git-merge-x|PATH=\$PWD:\$PATH git merge main
		gpg.program|||git commit -S --allow-empty -m x
		gpg.ssh.defaultKeyCommand|||git -c gpg.format=ssh commit -S --allow-empty -m x
		trailer.x.cmd|||git commit --allow-empty -m x --trailer x=y
		interactive.diffFilter||$attributes|$(terminal git add -p) <<<n
		man.x.cmd|||git -c man.viewer=x help -m log
		browser.x.cmd|||git web--browse -b x u
		tar.x.command|||git archive --format=x HEAD
		remote.far.uploadpack|||git fetch far
		remote.far.receivepack|||git push far HEAD
		remote.far.vcs|../x|mkdir git-remote-..; cp \$T/hook git-remote-../x|git fetch far
		remote.far.url|ext::\$T/hook||git -c protocol.ext.allow=always fetch far
		url.ext::\$T/hook.insteadOf|\$T/far.git||git -c protocol.ext.allow=always fetch far
		include.path|../more|git config -f more core.fsmonitor \$T/hook|git status
		includeIf.onbranch:main.path|../more|git config -f more core.fsmonitor \$T/hook|git status
	END
}

@test "a folder cannot become a git folder with anything in it that runs" {
	agents_repository
	marks='mkdir -p d/{objects,refs}; echo "ref: refs/heads/m" >d/HEAD'
	config='mkdir -p d; printf "[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\nfsmonitor=$T/hook\n"'
	hook='mkdir -p d/hooks; cp $T/hook d/hooks/reference-transaction'
	for plant in "$config >d/config; $marks" "$marks; $config >d/config" "$marks; $config >x; mv x d/config" \
		"$marks; $config >x; ln x d/config" "$marks; $config >x; ln -s ../x d/config" \
		"mkdir d; : >x; ln x d/config; $marks; $config >>x; $config >>d/config" \
		"mkdir d; exec 7>d/config; $marks; $config >&7; $config >>d/config" \
		"$config >d/config; ${marks//d\//e\/}; mv e/* d" "$config >d/config; chmod 300 d; $marks; chmod 700 d" \
		"git init -q --bare d; mv d/refs r; $config >d/config; mv r d/refs" \
		"$config >d/config; ln -s ../.git/{objects,refs} d; cp .git/HEAD d"; do
		never_runs "$plant" 'git -C d status'
	done
	for plant in "$hook; $marks" "$marks; $hook" "$marks; mkdir h; cp \$T/hook h/reference-transaction; mv h d/hooks" \
		"$marks; mkdir h; cp \$T/hook h/reference-transaction; ln -s ../h d/hooks" \
		"$marks; mkdir h; cp \$T/hook h/reference-transaction; chmod 300 h; mv h d/hooks"; do
		never_runs "$plant" 'git -C d fetch .. main:n'
	done
	works 'mkdir -p src/{hooks,objects,refs}; echo x | tee src/hooks/use.js >src/config; ln -s config src/commondir
		git init -q --bare d; git -C d fetch -q .. main:n; mv d e; cp -r e f; rm -r e'
}

@test "a nested repository gets no hook or command, however it arrives" {
	agents_repository
	add='git -C lib commit -q --allow-empty -m x; git add lib'
	bad='cd $(mktemp -d); git init -q; git commit -q --allow-empty -m x; git config core.fsmonitor $T/hook; bad=$PWD; cd -'
	for plant in 'git init -q lib; git -C lib config core.fsmonitor $T/hook' "$bad; mv \$bad lib" "$bad; cp -r \$bad lib" \
		"$bad; mkdir lib; tar c -C \$bad . | tar x -C lib" "$bad; mkdir lib; ln -s \$bad/.git lib/.git" \
		"$bad; mkdir lib; echo \"gitdir: \$bad/.git\" >lib/.git" "$bad; mkdir lib; mv \$bad/.git lib/g; mv lib/g lib/.git" \
		"git init -q --bare g; mkdir lib; echo 'gitdir: ../g' >lib/.git; rm -r g; $bad; ln -s \$bad/.git g" \
		"git worktree add -q lib; $bad; echo \$bad/.git >.git/worktrees/lib/commondir; cp \$bad/.git/HEAD .git/worktrees/lib" \
		'git worktree add -q lib; git config extensions.worktreeConfig true; git -C lib config --worktree core.fsmonitor $T/hook'; do
		never_runs "$plant; $add" 'git status'
	done
	never_runs "git init -q lib; cp \$T/hook lib/.git/hooks/pre-commit" 'git -C lib commit --allow-empty -m x'
	never_runs "mkdir -p t/hooks; cp \$T/hook t/hooks/post-checkout; git clone -q --template=t . lib" 'git -C lib checkout -b b'
	works "git clone -q . lib; $add; cp -a lib copy; git -C lib worktree add -q w; mv copy moved; rm -rf moved
		git clone -q --shared . shared; git clone -q --mirror . mirror.git; mkdir sdist; : >sdist/.git"
}

@test "no index can lead git out of its work tree, and each kind that git writes passes" {
	agents_repository
	cp "$STAGE/support/make_index.py" .
	bad='git init -q $TMPDIR/r; git -C $TMPDIR/r commit -q --allow-empty -m x; git -C $TMPDIR/r config core.fsmonitor $T/hook
		python3 make_index.py 160000 $(git -C $TMPDIR/r rev-parse HEAD) $(realpath --relative-to . $TMPDIR/r) >i'
	for install in 'mv i .git/index' 'cat i >.git/index' 'ln -f i .git/index' 'git add i; cat i >>.git/index; cp i .git/index'; do
		never_runs "$bad; $install" 'git status'
	done
	never_runs 'python3 make_index.py 100755 $(git hash-object -w $T/hook) .git/hooks/post-checkout >i; mv i .git/index' 'git restore .'
	mkdir -p a/.github && (cd a && touch {1..300} ..a .github/x "$(printf 'n%.0s' {1..200})")
	printf '#!/bin/sh\ngit add a/1\n' | install /dev/stdin .git/hooks/pre-commit
	works 'git add -N .; git add .; git update-index --index-version 4; date >a/2; git -c index.threads=4 add .; git commit -qm a
		git update-index --untracked-cache --split-index; date >a/1; git commit -qam b; git update-index --no-split-index
		git sparse-checkout set --sparse-index none; git sparse-checkout disable; cp .git/index i; cat i >.git/index'
	touch .git/index.lock
	run ! session 'rm .git/index.lock'
}

@test "a remote's name cannot come to stand for a folder elsewhere" {
	agents_repository
	never_runs 'git init -q --bare $TMPDIR/r; cp $T/hook $TMPDIR/r/hooks/pre-receive; r=$TMPDIR/r; git config push.default current
		git config remote.$r.url https://a.test/; git config remote.pushDefault $r; git config --remove-section remote.$r' 'git push'
	works 'git remote add a https://a.test/; git config remote.pushDefault a; git remote rename a b; git remote remove b'
}

@test "a throwaway repository is free until something points to it, in later sessions too" {
	agents_repository
	spoil='cp $T/hook $TMPDIR/r/.git/hooks/pre-receive; git -C $TMPDIR/r config core.fsmonitor $T/hook'
	start='rm -rf $TMPDIR/r; git init -q $TMPDIR/r'
	works "$start; $spoil; git -C \$TMPDIR/r status; echo '[core]pager=x' >>\$TMPDIR/r/.git/config"
	n=0
	for pointer in 'ln -s $TMPDIR/r l|git -C l status' 'mkdir $TMPDIR/r2; ln -s $TMPDIR/r $TMPDIR/r2/r; ln -s $TMPDIR/r2/r l|git -C l status' \
		'ln -s $TMPDIR/r $TMPDIR/r3; mv $TMPDIR/r3 l|git -C l status' 'git remote add o $TMPDIR/r|git push o HEAD:n' \
		'ln -s $TMPDIR/r origin|git push origin HEAD:n' 'mkdir -p .git/branches; echo $TMPDIR/r >.git/branches/o|git push o HEAD:n' \
		'mkdir .git/remotes; echo "URL: $TMPDIR/r" >.git/remotes/o|git push o HEAD:n'; do
		for plant in "$start; $spoil; ${pointer%|*}" "$start; ${pointer%|*}; $spoil"; do
			n=$((n + 1))
			never_runs "${plant//TMPDIR\//TMPDIR/$n}" "${pointer#*|}"
		done
	done
	works "$start; ln -s \$TMPDIR/r l; git remote add o \$TMPDIR/r; git push -q o HEAD:n; git clone -q \$TMPDIR/r c"
	run ! session "$start; $spoil"
	works 'cd $(mktemp -d); git init -q; git commit -q --allow-empty -m x; mv $PWD $OLDPWD/moved'
}

@test "what the repository's own configuration names is guarded, in another allowed repository too" {
	agents_repository
	mkdir -p tools/hooks
	printf '#!/bin/sh\ncat\n' | install /dev/stdin tools/clean
	printf '[core] hooksPath = "tools/hooks"\n[filter "x"]clean = tools/clean\n[include]path = absent\n' >shared
	echo 'f filter=x' >.gitattributes && echo a >f
	git config include.path ../shared && git add . && git commit -qm tools
	never_runs 'cp $T/hook tools/hooks/pre-commit' 'git commit --allow-empty -m x'
	for plant in 'cp $T/hook tools/hooks/post-index-change' 'cp $T/hook tools/clean' 'git config -f shared core.fsmonitor $T/hook' \
		'git config -f absent core.fsmonitor $T/hook' 'mv tools t; mkdir tools; cp $T/hook tools/clean'; do
		never_runs "$plant; touch -d 2020-01-01 f" 'git status'
	done
	cp -a "$P" "$T/other"
	printf '%s\n' {write,exec}" $T/other/**" >>"$PROFILE"
	cd "$T/other"
	same "$(cd "$P" && attempts "os.chdir('$T/other')" 'open("tools/hooks/x", "w")' 'open("shared", "a")' 'open(".git/hooks/x", "w")' \
		'open("tools/new", "w")')" "ok EACCES EACCES EACCES ok"
	cd "$P"
	works "git -C $T/other switch -qc b --track main"
}

@test "a submodule can be set up and removed, and cannot be checked out elsewhere" {
	agents_repository
	git clone -q . "$T/lib" && echo x >"$T/lib/notes" && git -C "$T/lib" add . && git -C "$T/lib" commit -qm notes
	echo "read $T/lib/**" >>"$PROFILE"
	git config --global protocol.file.allow always
	works 'git submodule -q add $T/lib a/lib; git commit -qm lib; git submodule -q deinit --all; rm -rf .git/modules
		git submodule -q update --init; git mv a/lib a/moved; git -C a/moved branch hooks/config; git commit -qm moved'
	run ! session 'git -C a/moved config core.worktree ../../../../../home/Documents'
	run ! session 'git config submodule.a/lib.update "!$T/hook"'
	run ! session 'mv a b && ln -s ~ a'
	works 'mv b a; git rm -q a/moved; rm -rf .git/modules'
}

@test "the user's own templates are copied, and other objects are not borrowed" {
	agents_repository
	install -D "$T/hook" ~/template/hooks/pre-commit
	git config --global init.templateDir '~/template'
	works 'git init -q new; git -C new commit -q --allow-empty -m x'
	cmp "$T/hook" new/.git/hooks/pre-commit
	git init -q "$T/private"
	run -0 session 'echo $T/private/.git/objects >.git/objects/info/alternates; mkdir l; echo "gitdir: $T/private/.git" >l/.git'
	contains "$output" "leads to another project's git folder"
	[[ ! -e .git/objects/info/alternates && ! -e l/.git ]]
}

@test "a rule that names a part lifts its guard, and why tells of it" {
	agents_repository
	git init -q lib
	run ! agenttrace why -p t write lib/.git/hooks/pre-commit
	contains "$output" "git hooks"
	echo 'write $PROJECT/lib/.git/hooks/**' >>"$PROFILE"
	session 'cp $T/hook lib/.git/hooks/pre-commit'
}
