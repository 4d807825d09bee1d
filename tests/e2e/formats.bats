#!/usr/bin/env bats
# What a release stored opens whole in every later one. Never change the files under fixtures/.
# shellcheck disable=SC2016,SC2088,SC2154
load words

# opens_whole FORMAT: leaves that format's record in ./session.db.
opens_whole() {
	local fixture=$STAGE/fixtures/format-$1
	cp "$fixture/session.db" .
	agenttrace events ./session.db --json | python3 "$STAGE/support/has_all.py" "$fixture/events.jsonl"
	agenttrace report ./session.db --format json | python3 "$STAGE/support/has_all.py" "$fixture/report.json"
}

@test "a record of format 1 opens whole" {
	opens_whole 1
	agenttrace learn -p t --from ./session.db
	has_rule 'connect a.test:8080'
}

@test "a session of format 1, with its copies, still diffs and undoes" {
	cp -r "$STAGE/fixtures/format-1/changes.db"* "$T"
	sqlite3 "$T/changes.db" "UPDATE session SET project = '$P'"
	mkdir moved && seq 11 >edited && echo new >new && echo inside >moved/file && ln -s new link
	chmod -R u=rwX,go=rX .
	agenttrace diff "$T/changes.db" | diff "$STAGE/fixtures/format-1/changes.patch" -
	sed -i 's/^1$/mine/' edited
	agenttrace undo --yes "$T/changes.db"
	same "$(grep -r . -- d* | sort | xargs) $(readlink link) $(echo *)" "deleted:gone dir/file:inside edited deleted dir edited link"
	same "$(<edited)" "$(echo mine && seq 2 10)"
}

@test "a record of format 2 opens whole" {
	opens_whole 2
	agenttrace learn -p t --from ./session.db
	has_rule 'connect localhost:8080'
}

@test "a session of format 2 keeps its steps, its traffic and its copies" {
	cp -r "$STAGE/fixtures/format-2/changes.db"* "$T"
	agenttrace report "$T/changes.db" --format json | python3 "$STAGE/support/has_all.py" "$STAGE/fixtures/format-2/changes.json"
	sqlite3 "$T/changes.db" "UPDATE session SET project = '$P'"
	mkdir moved && seq 11 >edited && echo inside | tee new >moved/file
	chmod -R u=rwX,go=rX .
	agenttrace diff "$T/changes.db" | diff "$STAGE/fixtures/format-2/changes.patch" -
	agenttrace undo --yes "$T/changes.db"
	same "$(echo *) $(cat deleted src/file edited | xargs)" "deleted edited src gone inside $(seq 10 | xargs)"
}

@test "format 2 tells a predicted result from a real one, and format 1 says neither" {
	cp "$STAGE/fixtures/format-1/session.db" .
	run -0 agenttrace events ./session.db --json
	contains "$output" '"result"'
	lacks "$output" predicted
	record cat ~/Documents/diary
	seen "path=$HOME/Documents/diary" result=0 predicted=True
	same "$(sql "PRAGMA user_version; SELECT predicted FROM events WHERE path LIKE '%/diary'")" $'2\n1'
	profile
	run -1 confined cat ~/Documents/diary
	seen "path=$HOME/Documents/diary" error=EACCES predicted=False
	same "$(sql "SELECT predicted FROM events WHERE path LIKE '%/diary'")" 0
	sql "UPDATE event SET result = NULL"
	same "$(sql "SELECT count(predicted) FROM events")" 0
	same "$(count predicted=None)" "$(count)"
}

@test "a profile of format 1 opens whole" {
	cp "$STAGE/fixtures/format-1/every-rule.profile" "$T/p.profile"
	while read -r status line op target; do
		run "-$status" agenttrace why -p "$T/p.profile" "$op" "$(printf %b "$target")"
		contains "$output" "p.profile:$line: "
	done <<-'END'
		0 4 exec /opt/tool/bin/x
		0 5 read /etc/passwd
		0 6 list ~
		0 8 write out
		0 9 write ~/.claude.json.lock
		0 10 read ~/a b/\xff*
		0 11 connect api.example.com:443
		0 12 connect x.example.org:1
		0 13 connect 10.1.2.3:22
		0 14 connect [2001:db8::1]:80
		0 15 connect unix:/run/app.sock
		0 16 listen 127.0.0.1:3000
		0 17 env ANTHROPIC_API_KEY
		1 18 write .git/hooks/x
		1 19 read deep/.env
		1 20 exec /opt/tool/bin/curl
		1 21 connect 10.0.0.1:22
		0 22 write /dev/shm/no-such-name
	END
}

@test "a profile of format 2 opens whole" {
	sed "s|/home/you/app|$P|" "$STAGE/fixtures/format-2/every-rule.profile" >"$T/p.profile"
	contains "$(agenttrace why -p "$T/p.profile" exec true)" "pack core"
	contains "$(agenttrace why -p "$T/p.profile" read ~/notes)" "p.profile:5: "
	contains "$(agenttrace why -p "$T/p.profile" read ~/.npmrc)" "pack node"
	run -1 agenttrace why -p "$T/p.profile" exec id
	contains "$output" "p.profile:7: "
	run -1 agenttrace why -p "$T/p.profile" --project ~/Documents read ~/notes
}

@test "the limits, credentials and datagram rules of format 2 open whole" {
	sed "s|/home/you/app|$P|" "$STAGE/fixtures/format-2/limits.profile" >"$T/p.profile"
	for line in 7:api.github.com 8:registry.example.com 9:udp:example.com; do
		contains "$(agenttrace why -p "$T/p.profile" connect "${line#*:}:443")" "p.profile:${line%%:*}: "
	done
	run -0 agenttrace export -p "$T/p.profile" --format podman
	contains "$output" --memory=1610612736
	contains "$output" --pids-limit=500
}

# old_profile SED-SCRIPT: what the release with format 1 learned from an agent, and then edited.
old_profile() {
	mkdir -p "${PROFILE%/*}"
	sed "$1" "$STAGE/fixtures/format-1/learned.profile" | tee "$T/before" >"$PROFILE"
	echo 'export A_TOKEN=hush B=seen' >~/.bashrc
	echo seen >~/notes
}

@test "a learned profile of format 1 is migrated once, with a copy kept and the user's lines intact" {
	old_profile '$a deny write $PROJECT/vendor/**  # mine\nread ~/.aws/config'
	run -0 --separate-stderr confined sh -c '. ~/.bashrc; echo $A_TOKEN $B; cat ~/notes'
	same "$output" $'xxxx seen\nseen'
	for text in t.profile.v1 'added: use claude' 'commented out: read ~/.bashrc' 'commented out: write ~/.cache/go-build/**'; do
		contains "$stderr" "$text"
	done
	cmp "$T/before" "$PROFILE.v1"
	for rule in 'version 2' 'use claude' 'use go' 'read ~/notes' 'write ~/.config/app/**' 'read ~/.aws/config'; do has_rule "$rule"; done
	same "$(rules | grep deny)" 'deny write $PROJECT/vendor/**'
	no_rule_matches '\.npm|/usr|bashrc'
	same "$(attempts 'open(".git/hooks/x", "w")' 'open("out", "w")')" "EACCES ok"
	cp "$PROFILE" "$T/after"
	lacks "$(confined true 2>&1)" version
	cmp "$T/after" "$PROFILE"
}

@test "a basic rule that the user took out does not come back with a pack" {
	old_profile 's/^listen/# &/'
	confined true
	no_rule_matches '^use (claude|coding)'
	same "$(attempts 'socket.create_server(("127.0.0.1", 0))' 'open("out", "w")')" "EACCES ok"
}

@test "one that cannot be saved, or was written by hand, is used as it is, under the guards" {
	old_profile ''
	chmod a-w "${PROFILE%/*}"
	contains "$(confined cat ~/notes 2>&1)" "is used as it is"
	cmp "$T/before" "$PROFILE"
	chmod u+w "${PROFILE%/*}"
	profile 'write ~/**'
	cp "$PROFILE" "$T/before"
	same "$(attempts 'open("~/.ssh/id_ed25519")' 'open("~/.bashrc", "a")' 'open("~/notes", "a")')" "EACCES EACCES ok"
	cmp "$T/before" "$PROFILE"
}
