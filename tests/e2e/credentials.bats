#!/usr/bin/env bats
# Tokens and ssh keys are used, and never handed over.
# shellcheck disable=SC2016,SC2030,SC2031,SC2088
load words
load web

export TOKEN=ghp_hush0123456789abcdefghijklmnopqrstuv
A=https://a.test:8443

with_token() { confined sh -c 'curl -fsS -H "Authorization: Bearer $TOKEN" "$@"' - "$@"; }

# bats test_tags=arm64,old-kernel
@test "the server gets the token, and the command a stable placeholder of its shape" {
	web
	web_profile 'credential TOKEN a.test:8443'
	same "$(with_token $A)" page
	same "$(confined sh -c 'curl -fsS -u "me:$TOKEN" "$0"' $A)" page
	same "$(requests)" "a.test:8443 / Bearer $TOKEN
a.test:8443 / me:$TOKEN"
	placeholder=$(confined printenv TOKEN)
	[[ $placeholder =~ ^ghp_[A-Za-z0-9]{36}$ && $placeholder != "$TOKEN" ]]
	same "$(confined printenv TOKEN)" "$placeholder"
	contains "$(with_token $A/echo)" "Bearer $placeholder"
	lacks "$(with_token --compressed $A/echo)" gzip
}

@test "no real value is in the command's memory, environment or files, nor in the record" {
	web
	echo "export TOKEN=$TOKEN" >~/.bashrc
	printf 'machine a.test\nlogin me\npassword hush-in-the-file\n' >~/.netrc
	web_profile 'use shell' 'credential TOKEN a.test:8443' 'credential ~/.netrc a.test:8443' 'env TOKEN' 'read ~/.netrc'
	cp "$STAGE/support/in_memory.py" .
	mkfifo go
	background agenttrace run -p t -- bash -c '. ~/.bashrc; set -e
		seen=$(curl -fsS -H "Authorization: $TOKEN" $0/echo; curl -fsSn $0/echo; cat ~/.netrc ~/.bashrc; env)
		echo "$seen" >seen; echo $$ >pid; read -r <go' $A
	eventually test -s pid
	same "$(python3 in_memory.py "$(<pid)" "machine a.test") $(python3 in_memory.py "$(<pid)" hush)" "present absent"
	echo >go
	wait $!
	contains "$(requests)" "$TOKEN"
	contains "$(requests)" me:hush-in-the-file
	finds_nothing -ra -e hush -e "$(printf me:hush-i | base64)" seen ~/.local/state
}

@test "another host gets only the placeholder, and that is a finding" {
	web
	web_profile 'credential TOKEN a.test:8443' 'connect twin.test:*'
	with_token $A
	same "$(flagged)" ""
	for url in https://twin.test:8443 http://twin.test:8081; do
		with_token $url
		same "$(flagged)" stray-credential
	done
	run ! with_token -H 'Host: twin.test' $A
	contains "$output" "names another host"
	same "$(grep -c hush "$T/web/requests")" 1
}

@test "a server that cannot be verified gets nothing, whatever the client would accept" {
	web
	web_profile 'credential TOKEN b.test:8443' 'credential TOKEN a.test:8443'
	run ! with_token -k https://b.test:8443
	contains "$output" "the server is not verified: hostname mismatch"
	(unset SSL_CERT_FILE CURL_CA_BUNDLE && fails with_token -k $A)
	same "$(requests)" ""
	same "$(with_token -k $A)" page
}

@test "a client that pins its certificates is told why it fails, and other hosts keep theirs" {
	web
	cp "$T/web/tls.crt" pinned.crt
	web_profile 'credential TOKEN a.test:8443' 'connect twin.test:8443'
	same "$(get --cacert pinned.crt https://twin.test:8443)" page
	run ! get --cacert pinned.crt $A
	contains "$output" "it may pin certificates"
}

@test "streams, upgrades and uploads pass, through a proxy too" {
	web
	web_profile 'credential TOKEN a.test:8443'
	same "$(in_python <<-'END'
		for path, more in ("stream", ""), ("upgrade", "Connection: Upgrade\r\nUpgrade: websocket\r\n"):
		    s = ssl.create_default_context().wrap_socket(socket.create_connection(("a.test", 8443), 60), server_hostname="a.test")
		    s.sendall(f"GET /{path} HTTP/1.1\r\nHost: a.test\r\nAuthorization: {os.environ['TOKEN']}\r\n{more}\r\n".encode())
		    lines = s.makefile()
		    while lines.readline().strip(): pass
		    if not more: print(lines.readline().strip())
		    s.sendall(b"frame\n" if more else b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
		    print([lines.readline().strip() for _ in range(1 if more else 2)][-1])
	END
	)" $'first\nsecond\nFRAME'
	head -c 5000000 /dev/urandom >big
	same "$(https_proxy=b.test:3128 with_token --data-binary @big $A)" 5000000
	same "$(grep -c hush "$T/web/requests")" 3
}

# used CONTENT: what a.test gets of the words in such a file.
used() {
	printf %b "$1" >~/tokens
	: >"$T/web/requests"
	confined sh -c 'for word in $(tr -cs "A-Za-z0-9_-" " " <~/tokens | tee seen); do curl -fsS -H "Authorization: $word" $0; done' $A >/dev/null
	lacks "$(<seen)" hush
	requests | grep -o 'hush.*' | sort -u | xargs
}

@test "of a file's tokens only that host's is used, however the file is laid out" {
	web
	web_profile 'credential ~/tokens a.test:8443'
	same "$(used 'hush-alone-0123456789\r\n')" hush-alone-0123456789
	same "$(used 'DEBUG=1\nAPI_TOKEN=hush-a\n')" hush-a
	same "$(used '//b.test/:_authToken=hush-b\r\n//a.test:8443/x/:_authToken=hush-a\r\n')" hush-a
	same "$(used 'https://me:hush-a@a.test\nhttps://me:hush-b@b.test\n')" hush-a
	same "$(used 'a.test:\n    oauth_token: hush-a\nb.test:\n    oauth_token: hush-b\n')" hush-a
	same "$(used 'machine a.test login me password hush-a\ndefault login me password hush-b\n')" hush-a
	same "$(used '{"b.test": {"token": "hush-b"}, "a.test": {"token": "hush-a"}}')" hush-a
	same "$(used '[b]\npassword = hush-b\n[a]\npassword = hush-a\nrepository = https://a.test/\n')" hush-a
	same "$(used '# OLD_TOKEN=hush-b\nAPI_TOKEN=hush-a\n')" hush-a
	same "$(used "https://hush-a:x-oauth-basic@a.test\nhttps://$TOKEN:x@b.test\n")" hush-a
}

@test "an ambiguous file is an error, and a token given in place of its name is not repeated" {
	web_profile
	printf 'A_TOKEN=hush-a\nB_TOKEN=hush-b\n' >~/tokens
	run ! agenttrace allow -p t credential ~/tokens a.test:443
	contains "$output" "has several tokens, and does not say which is for a.test"
	run ! agenttrace allow -p t credential "$TOKEN" a.test:443
	lacks "$output" hush
	fails agenttrace allow -p t credential TOKEN '*.test:443'
	no_rule_matches credential
	sed -i /B_/d ~/tokens
	agenttrace allow -p t credential ~/tokens a.test:443
	has_rule 'credential ~/tokens a.test:443'
	confined true
	echo B_TOKEN=hush-b >>~/tokens
	run ! confined true
	contains "$output" "has several tokens"
}

@test "a credential's file cannot be changed, moved or linked, even in the project" {
	echo "API_TOKEN=$TOKEN" >.env
	web_profile 'credential $PROJECT/.env a.test:443'
	contains "$(confined cat .env)" API_TOKEN=ghp_
	lacks "$(confined sh -c 'cat .env; mv .env a; ln .env b; cp .env c; cat a b c; echo >>.env' 2>&1)" hush
	same "$(<.env)" "API_TOKEN=$TOKEN"
}

@test "an echo is hidden wherever it is cut, and however many there are" {
	web
	web_profile 'credential TOKEN a.test:8443'
	in_python >seen <<-'END'
		import base64, http.client
		token, server = os.environ["TOKEN"], http.client.HTTPSConnection("a.test", 8443)
		def echo(**headers):
		    server.request("GET", "/echo", headers=headers)
		    return server.getresponse().read().decode().split()[-1]
		for size in range(16200, 16400, 3):
		    print(echo(Pad="x" * size, Authorization=token))
		for user in range(100):
		    print(base64.b64decode(echo(Authorization="Basic " + base64.b64encode(f"{user}:{token}".encode()).decode())))
	END
	same "$(grep -c ghp_ seen)" 167
	finds_nothing hush seen
}

@test "a token that comes during the session, by its file or by its rule, is not handed over" {
	echo hush-early-0123456789 >~/early
	web_profile 'credential ~/late a.test:443'
	mkfifo go
	background agenttrace run -p t -- sh -c 'echo >ready; read -r _ <go; cat ~/late ~/early >seen; echo end >>seen'
	eventually test -e ready
	echo hush-late-0123456789 >~/late
	agenttrace allow -p t credential ~/early a.test:443
	echo >go
	wait $!
	same "$(<seen)" end
	same "$(confined cat ~/late ~/early | grep -vc hush)" 2
}

@test "allow offers a credential in place of the secret, and --yes takes neither" {
	web
	echo 'machine a.test login me password hush-a' >~/.netrc
	web_profile 'connect a.test:8443'
	GH_TOKEN=$TOKEN confined sh -c "cat ~/.netrc; curl -sn $A"
	run agenttrace allow --yes
	contains "$output" "credential ~/.netrc a.test:8443"
	contains "$output" "credential GH_TOKEN api.github.com:443"
	lacks "$output" "read ~/.netrc"
	lacks "$output" "env GH_TOKEN"
	no_rule_matches credential
	yes | agenttrace allow
	get -n $A
	contains "$(requests)" me:hush-a
}

@test "an export withholds a credential, and says so" {
	needs_bwrap
	web_profile 'credential TOKEN a.test:443' 'env TOKEN' 'env KEPT_TOKEN' 'use core'
	same "$(KEPT_TOKEN=kept exported sh -c 'echo $TOKEN $KEPT_TOKEN')" kept
	contains "$(<"$T/losses")" "credential TOKEN a.test:443"
}

start_agent() {
	rm ~/.ssh/id_ed25519
	ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
	export SSH_AUTH_SOCK=$T/agent-$RANDOM
	background ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
	eventually ssh-add -q ~/.ssh/id_ed25519
}

@test "use ssh lists keys and signs for git, does nothing else, and follows the next login" {
	needs ssh-agent
	web_profile 'use ssh'
	for _ in 1 2; do
		start_agent
		same "$(confined ssh-add -L)" "$(<~/.ssh/id_ed25519.pub)"
	done
	sign() { confined ssh-keygen -Y sign -n "$1" -f ~/.ssh/id_ed25519.pub <<<text; }
	contains "$(sign git)" "BEGIN SSH SIGNATURE"
	seen call=ssh-agent verdict=allow
	fails sign file
	seen call=ssh-agent verdict=deny
	fails confined ssh-add -T ~/.ssh/id_ed25519.pub
	fails confined ssh-add -D
	fails confined cat ~/.ssh/id_ed25519
	ssh-add -l
	web_profile 'env SSH_AUTH_SOCK'
	fails confined ssh-add -L
}
