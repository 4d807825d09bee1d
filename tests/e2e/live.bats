#!/usr/bin/env bats
# watch --web: the live page, and who can reach it.
# shellcheck disable=SC2016,SC2034,SC2088,SC2154
load words
load sessions

# asking CODE: a session that asks, and runs CODE once a line comes through the FIFO go.
asking() {
	mkfifo go
	background agenttrace run -p t --ask -- sh -c "read -r _ <go; $1" >"$T/out" 2>"$T/said"
	session=$!
	serve
}

# serve: sets $address, $origin and $port for the running session.
serve() {
	eventually sh -c 'agenttrace sessions | grep running'
	background agenttrace watch --web >"$T/address" 2>"$T/told"
	eventually grep -q code= "$T/address"
	address=$(<"$T/address") origin=${address%/*} port=${origin##*:}
}

log_in() { token=$(curl -fsS -d "{\"code\": \"${address#*=}\"}" "$origin/token" | cut -d'"' -f4); }
ask() { curl -fsS -H "Authorization: Bearer $token" "${@:2}" "$origin/$1"; }
status_of() { curl -s -o /dev/null -w '%{http_code}' "$@"; }

@test "a question is answered in the browser, and the steps appear as they happen" {
	needs chromium
	profile
	echo private >~/notes
	asking 'cat ~/notes; cp ~/Documents/diary copy; touch done'
	run -0 browse "$address" 'wait document.querySelector("#live .badge")' 'signal go' \
		'wait document.querySelector(".question")' 'document.querySelector(".question h2").innerText' 'click #answer-a' \
		'wait document.querySelector(".question h2")?.innerText.includes("diary")' 'click #answer-r' \
		'wait document.querySelector("#step-3") && document.querySelector("#live .badge").innerText == "ended"' \
		'wait document.querySelector("#files").innerText.includes("done")' 'document.querySelector("#refusals code").innerText' \
		reload 'document.querySelectorAll("#steps .step").length' 'location.hash.includes("code")'
	same "$output" "cat wants: read $HOME/notes"$'\nread ~/Documents/diary\n3\nFalse'
	ends_with 0
	same "$(<"$T/out")" private
	has_rule 'read ~/notes'
}

@test "a rule is accepted in the browser and holds at once, and the command is stopped there" {
	needs chromium
	profile
	echo private >~/notes
	start run sh -c 'until cat ~/notes; do sleep 0.2; done; touch got-it; trap "" TERM; sleep 600'
	serve
	browse "$address" 'click #accept-0' 'wait document.querySelector("#files").innerText.includes("got-it")' 'click #stop' 'click #really-stop' \
		'wait document.querySelector("#live .badge").innerText == "ended"'
	ends_with 137
	has_rule 'read ~/notes'
	same "$(record_state)" complete
}

@test "an accepted pack is said to hold from the next run on, and a file at once" {
	profile
	echo private >~/notes
	mkdir -p ~/.nvm/bin && cp /usr/bin/true ~/.nvm/bin/node
	mkfifo go
	start run sh -c '~/.nvm/bin/node; cat ~/notes; read -r _ <go; ~/.nvm/bin/node'
	serve
	log_in
	offered() { ask report | grep -qF "\"rule\":\"$1\""; }
	eventually offered 'read ~/notes'
	contains "$(ask accept -d '{"rule": "read ~/notes"}')" 'holds from now on'
	contains "$(ask accept -d '{"rule": "use node"}')" 'holds from the next run on'
	echo >go
	ends_with 126
	confined ~/.nvm/bin/node
}

@test "a rule that is added meanwhile lets a waiting call go on" {
	profile
	asking 'cat ~/Documents/diary'
	log_in
	echo >go
	eventually sh -c "curl -s -H 'Authorization: Bearer $token' $origin/state | grep diary"
	agenttrace allow -p t read ~/Documents/diary
	ends_with 0
}

@test "a page that opens before the session has made its sockets still gets the questions" {
	profile
	mkfifo go
	background agenttrace run -p t --ask -- sh -c 'touch began; read -r _ <go; cat ~/Documents/diary' >"$T/out" 2>"$T/said"
	eventually test -e began
	mkdir "$T/aside"
	mv "$SESSIONS"/*-{control,stop} "$T/aside"
	background sh -c 'sleep 0.4; mv "$0"/*-control "$0"/*-stop "$1"' "$T/aside" "$SESSIONS"
	serve
	log_in
	echo >go
	eventually sh -c "curl -s -H 'Authorization: Bearer $token' $origin/state | grep 'question.*diary'"
}

@test "the code works once, and nothing is served without the token or to another site" {
	profile
	asking true
	same "$(ss -Hltn "sport = $port" | awk '{ print $4 }')" "127.0.0.1:$port"
	for path in state report; do same "$(status_of "$origin/$path")" 403; done
	same "$(status_of -d '{}' "$origin/stop") $(status_of -d '{"code": "0"}' "$origin/token")" "403 403"
	same "$(status_of -H 'Origin: http://site.test' -d "{\"code\": \"${address#*=}\"}" "$origin/token")" 403
	lacks "$(curl -fsS "$origin/")" "$P"
	log_in
	same "$(status_of -d "{\"code\": \"${address#*=}\"}" "$origin/token")" 403
	for header in 'Origin: http://site.test' 'Origin: null' 'Origin: http://127.0.0.1:1' "Host: site.test:$port"; do
		same "$(status_of -H "Authorization: Bearer $token" -H "$header" "$origin/state")" 403
	done
	contains "$(ask state -H "Origin: $origin")" '"running":true'
	fails ask accept -d '{"rule": "read ~/.ssh/**"}'
	fails ask answer -d '{"id": 1, "key": "a"}'
	no_rule_matches ssh
	head -c 100000 /dev/zero | fails ask accept --data-binary @-
	ask stop -d '{}'
	ends_with 143
}

@test "no session reaches the page, whatever its profile says" {
	profile 'connect localhost:*' 'connect 127.0.0.1:*'
	asking true
	log_in
	background python3 -um http.server -b 127.0.0.1 0 >"$T/other" 2>&1
	eventually grep -q port "$T/other"
	confined curl -fsS -o /dev/null "$(grep -o 'http://[^)]*' "$T/other")"
	for host in 127.0.0.1 0.0.0.0 '[::ffff:127.0.0.1]'; do
		run -7 confined curl -sS -H "Authorization: Bearer $token" -H "Host: 127.0.0.1:$port" "http://$host:$port/state"
		contains "$(agenttrace report)" "live page"
	done
	run -7 learn curl -sS "$origin/"
	ask state
}

@test "a question raises one notification where there is a desktop, and not by the project's own program" {
	profile
	echo x >"$HOME/<b>"
	mkdir bin "$T/bin"
	printf '#!/bin/sh\necho "$0 $*" >>%s/notified\n' "$T" | tee bin/notify-send >"$T/bin/notify-send"
	chmod +x bin/* "$T"/bin/*
	DISPLAY=:9 PATH=$P/bin:bin:$T/bin:$PATH asking 'cat ~/"<b>"'
	echo >go
	eventually test -s "$T/notified"
	log_in
	ask answer -d '{"id": 1, "key": "o"}'
	ends_with 0
	same "$(<"$T/notified")" "$T/bin/notify-send --app-name=agenttrace -- agenttrace has a question cat wants: read $HOME/&lt;b&gt;"
}
