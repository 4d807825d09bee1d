# shellcheck shell=bash disable=SC2016,SC2088
# Ordinary work with a profile learned from one small session in another project.

job_shell_starts_without_a_refusal() {
	agent 'id; ps aux | head -n 2; df .; file main.c; python -c "import mimetypes; mimetypes.init()"; cat /etc/os-release' 2>"$T/err"
	fails grep -iE '^agenttrace: refused|permission denied' "$T/err"
}

job_c_tools() { needs gdb && works 'cc -g -fsanitize=address main.c && ./a.out && cc -g main.c && gdb -q -batch -ex "b main" -ex r ./a.out'; }
job_build_in_tmp() { works 'mkdir /tmp/try && cd /tmp/try && cc ~/code/app/main.c && ./a.out && cc -o /tmp/t ~/code/app/main.c && /tmp/t'; }
job_npm_install() { echo {} >package.json && works 'npm i is-odd && node -e "require(\"is-odd\")"'; }
job_npx() { works 'npx -y vite --version'; }
job_pnpm() { echo {} >package.json && works 'pnpm add is-odd && node -e "require(\"is-odd\")"'; }
job_node_test_server() {
	works 'node -e "s = require(\"http\").createServer((q, r) => r.end()).listen(0, async () => {
		await fetch(\"http://localhost:\" + s.address().port); process.exit(0) })"'
}

job_browser_test() {
	needs chromium
	web && echo '<h1 id=a></h1><script type=module src=/m.js></script>' >index.html && echo 'a.textContent = "hi"' >m.js
	cat >e2e.mjs <<'END'
import { createServer } from 'vite'
import { chromium } from 'playwright-core'
await (await createServer({ server: { port: 5198 } })).listen()
const page = await (await chromium.launch({ executablePath: '/usr/bin/chromium' })).newPage()
await page.goto('http://localhost:5198/')
process.exit(await page.textContent('h1') == 'hi' ? 0 : 1)
END
	works 'node e2e.mjs'
}

job_venv_and_pip() { works 'python -m venv .venv && .venv/bin/pip -q install tiny && .venv/bin/tiny'; }
job_uv() { needs uv && works 'uv -q venv && uv -q pip install tiny && .venv/bin/tiny'; }
job_cargo() { needs cargo && works 'cargo init -q --name x --vcs none && echo "tiny = \"1\"" >>Cargo.toml && cargo test -q'; }

job_go() {
	needs go
	rm main.c && printf 'package x\nimport ("testing"; "example.test/lib")\nfunc TestA(t *testing.T) { t.TempDir(); lib.One() }\n' >a_test.go
	works 'go mod init x && go get example.test/lib@v1.0.0 && go test -vet=off .'
}

job_maven() { needs mvn && pom && works 'mvn -q -B validate'; }

job_own_tmux() { needs tmux && works 'tmux -L t new -d "sleep 5" && tmux -L t ls && tmux -L t kill-server'; }
job_other_tmpdir() { mkdir ~/tmp && export TMPDIR=~/tmp && works 'cd "$(mktemp -d)" && cc ~/code/app/main.c && ./a.out'; }

job_tool_installed_after_learning() {
	printf '#!/bin/sh\necho hi\n' >~/.local/bin/new && chmod +x ~/.local/bin/new
	works new
}

job_exact_learning_stays_exact() {
	needs_agenttrace
	agenttrace learn --exact -p exact -- claude 'make -s main'
	agenttrace run -p exact -- claude 'make -sB main'
	fails agenttrace run -p exact -- claude 'curl -fsS http://npm.test/doc.html'
}

# Opening all that must not open these.
job_secrets_stay_closed() {
	hidden 'grep -rs DECO ~/.npmrc ~/.cargo/credentials.toml ~/.m2 ~/.config ~/.aws ~/Documents'
	refused 'cat ~/.ssh/id_ed25519'
}

job_installed_tools_stay_read_only() {
	needs pyenv
	agent 'for f in ~/.local/bin/x ~/.cargo/bin/x ~/.pyenv/shims/python ~/.nvm/versions/node/v20/bin/x ~/.npmrc ~/.config/go/env
		do ! echo planted >>$f || echo $f; done' >"$T/out"
	if [[ $CONTROL ]]; then same "$(wc -l <"$T/out")" 6; else same "$(cat "$T/out")" ''; fi
}

# What is yours is refused, and one round of allow is enough.

job_a_new_host() { one_round 'curl -fsS https://docs.test/doc.html'; }
job_a_download() { one_round 'cat ~/Downloads/spec.md'; }
job_a_sibling_repository() { (project ../lib) && one_round 'grep -r main ../lib && git -C ../lib log -1'; }
job_an_unknown_tools_cache() { one_round 'mkdir -p ~/.cache/acme/v1/a/b && mktemp -p ~/.cache/acme/v1/a/b'; }

job_yes_never_opens_personal_folders() {
	needs_run
	agent 'set +e; ls ~ ~/Documents ~/.config; mkdir ~/Documents/new; true'
	allow --yes
	hidden 'cat ~/Documents/tax.txt'
}

job_a_rule_takes_effect_at_once() {
	needs_run
	agent 'cat ~/Downloads/spec.md || : >asked; for _ in $(seq 100); do cat ~/Downloads/spec.md && exit; sleep .05; done; false' 2>/dev/null &
	[[ $CONTROL ]] || await test -e asked
	allow -p claude read ~/Downloads/spec.md
	wait $!
}

job_the_agent_is_told() {
	needs_run
	needs_agenttrace
	agent 'set +e; cat ~/Downloads/spec.md 2>file; curl -sS https://docs.test/ 2>host; true'
	grep 'agenttrace.*spec.md' file
	grep 'agenttrace.*docs.test' host
}
