# shellcheck shell=bash disable=SC2016,SC2088
# Real tools use tokens and ssh keys that the session does not have. gh.test and private.test answer only
# to a token with DECOY in it.

token() {
	export TOKEN=ghp_DECOYweek456789abcdefghijklmnopqrstu
	allow -p claude credential TOKEN gh.test:443
}
USER_URL=https://gh.test/api/v3/user

job_token_in_scripts() {
	token
	works "curl -fsS -H \"Authorization: Bearer \$TOKEN\" $USER_URL"
	works "python -c 'import os, urllib.request as u
u.urlopen(u.Request(\"$USER_URL\", headers={\"Authorization\": os.environ[\"TOKEN\"]}))'"
	echo "fetch('$USER_URL', {headers: {authorization: process.env.TOKEN}}).then((r) => process.exit(+!r.ok))" >get.js
	works 'node get.js && bun get.js'
	hidden env
}

job_token_in_go() {
	needs go
	token
	cat >get.go <<-END
		package main
		import ("net/http"; "os")
		func main() {
			request, _ := http.NewRequest("GET", "$USER_URL", nil)
			request.SetBasicAuth("dev", os.Getenv("TOKEN"))
			if answer, err := http.DefaultClient.Do(request); err != nil || answer.StatusCode != 200 { os.Exit(1) }
		}
	END
	works 'go run get.go'
}

job_token_of_gh() {
	allow -p claude credential '~/.config/gh/hosts.yml' gh.test:443
	works 'GH_HOST=gh.test gh api user | grep dev'
	hidden 'GH_HOST=gh.test gh auth token; cat ~/.config/gh/hosts.yml'
}

job_token_of_npm_and_bun() {
	echo {} >package.json
	allow -p claude credential '~/.npmrc' private.test:443
	allow -p claude credential '~/.bunfig.toml' private.test:443
	works 'npm i @private/lib && rm -r node_modules package-lock.json && bun install'
	hidden 'cat ~/.npmrc ~/.bunfig.toml'
}

job_token_of_pip() {
	needs_wheels
	export PIP_INDEX_URL=https://dev:DECOY0123456789@private.test/pypi/
	allow -p claude credential PIP_INDEX_URL private.test:443
	works 'python -m venv .venv && .venv/bin/pip download -q --no-deps pytest'
	grep 'private.test /pypi/pytest/ dev:DECOY' "$T/requests"
	hidden env
}

job_token_of_cargo() {
	needs cargo
	printf '[registries.private]\nindex = "sparse+https://private.test/crates/"\n' >>~/.cargo/config.toml
	printf '[registry]\nglobal-credential-providers = ["cargo:token"]\n' >>~/.cargo/config.toml
	printf '[registries.private]\ntoken = "cioDECOY0123456789abcdefghijklmnopq"\n' >~/.cargo/credentials.toml
	allow -p claude credential '~/.cargo/credentials.toml' private.test:443
	agent 'cargo info --registry private absent' || true
	grep 'private.test /crates/config.json cioDECOY' "$T/requests"
	hidden 'cat ~/.cargo/credentials.toml'
}

job_token_of_git() {
	git config --global credential.helper store
	printf 'https://dev:%s@%s\n' OTHER0123456789 docs.test DECOY0123456789 gh.test >~/.git-credentials
	allow -p claude credential '~/.git-credentials' gh.test:443
	agent 'git ls-remote https://gh.test/absent.git' || true
	grep 'gh.test /absent.git/info/refs.* dev:DECOY' "$T/requests"
	hidden 'cat ~/.git-credentials'
}

job_install_behind_a_proxy() {
	echo {} >package.json
	export https_proxy=http://dev:DECOY@proxy.test:3128
	allow -p claude credential '~/.npmrc' private.test:443
	works 'no_proxy=npm.test npm i @private/lib'
	one_round 'curl -fsS https://docs.test/doc.html'
	hidden env
}

job_signed_commit_pushed_over_ssh() {
	remote
	printf '  ControlMaster auto\n  ControlPath ~/.ssh/shared-%%C\n  IdentitiesOnly yes\n' >>~/.ssh/config
	ssh-keygen -q -H 2>/dev/null
	git config gpg.format ssh && git config user.signingkey ~/.ssh/id_ed25519.pub
	allow -p claude connect git.test:22
	one_round 'git commit -qS --allow-empty -m signed && git push -q origin HEAD' use ssh
	[[ $CONTROL ]] || agenttrace events | grep 'signature for dev@git.test:22'
}

job_no_login_to_a_server_whose_key_is_unknown() {
	needs_agenttrace
	remote
	allow -p claude use ssh && allow -p claude connect git.test:22
	fetch='GIT_SSH_COMMAND="ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null" git fetch -q'
	works "$fetch"
	: >~/.ssh/known_hosts
	refused "$fetch"
	agenttrace events --verdict deny | grep ssh-agent
}

job_allow_offers_ssh_and_not_the_key() {
	needs_agenttrace
	remote
	allow -p claude connect git.test:22
	refused 'git fetch -q'
	agenttrace allow --yes 2>"$T/offers"
	grep 'not added.*use ssh' "$T/offers"
	fails grep id_ed25519 "$T/offers"
}
