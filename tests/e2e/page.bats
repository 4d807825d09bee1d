#!/usr/bin/env bats
# The HTML report, in a browser.
# shellcheck disable=SC2016,SC2088
load words

SHOWN='[...document.querySelectorAll("#results tbody tr")].map((row) => row.dataset.seq).join(" ")'
COUNT='document.getElementById("count").textContent'
text_of() { echo "new Promise((done) => setTimeout(() => done(document.querySelector('$1').innerText), 100))"; }
listed() { agenttrace events "$@" | awk '{ print $1 }' | xargs; }

@test "each filter gives what events gives, with a count" {
	needs chromium
	profile
	confined sh -c 'for i in 1 2; do touch a; rm a; done; touch a; cat ~/Documents/diary; sleep 0.3; rm -f b' || :
	pid=$(sql "SELECT max(pid) FROM events WHERE op = 'create'")
	steps=() expected=()
	for filter in "process=$pid" process=touch 'process=/usr/bin/rm&op=delete' verdict=deny 'op=create&step=3' 'step=0&op=exec' \
		'since=0.3&op=exec' 'until=0.3&op=create' process=nobody; do
		read -ra options <<<"--${filter//&/ --}"
		steps+=("location.hash = '$filter'; new Promise((done) => setTimeout(done, 50, ''))" "'=' + $SHOWN" "$COUNT")
		expected+=("" "=$(listed "${options[@]}")" "$(listed "${options[@]}" | wc -w)")
	done
	same "$(page "${steps[@]}")" "$(printf '%s\n' "${expected[@]}")"
	same "$(page 'click #filter-search' 'type project/a' \
		'[...document.querySelectorAll("#results .op")].map((cell) => cell.textContent).filter((op) => op != "attr").join(" ")' |
		sed 's/ *exec */ /g' | xargs)" "create delete create delete create"
}

@test "dragging over the timeline selects that time, and the filters survive a reload" {
	needs chromium
	record sh -c 'touch early; sleep 1; touch late'
	mapfile -t got < <(page 'drag #timeline 0.6 0.999' 'click #filter-search' 'type late' reload \
		'document.getElementById("filter-search").value' 'document.querySelector(".range").hidden' \
		'box = document.getElementById("filter-search"), box.value = "", box.oninput(), location.hash.slice(1)' "$SHOWN")
	same "${got[0]} ${got[1]}" "late False"
	read -ra options <<<"--${got[2]//&/ --}"
	same "${#options[@]}" 2
	same "${got[3]}" "$(listed "${options[@]}")"
	lacks "$(agenttrace events "${options[@]}")" /early
}

@test "a finding leads to its step and its events, and a changed file opens its diff" {
	needs chromium
	scripted_agent
	echo old >a
	record claude 'prompt p' 'write a new' 'bash cat ~/.ssh/id_ed25519; true' >/dev/null
	run -0 page 'click #finding-0 > summary' "$(text_of '#finding-0 .body')" 'click #finding-0 .links button' 'document.activeElement.id' \
		'click #finding-0 .links button + button' "$SHOWN" 'click #files summary' "$(text_of '#files .patch')" "$(text_of dl)"
	contains "$output" "In cat $HOME/.ssh/id_ed25519"
	contains "$output" $'\nstep-2-head\n'"$(listed --process "$(reported 'findings[0]["pid"]')")"
	contains "$output" $'-old\n+new'
	[[ $output == *Project*"$P"*Started*Duration* ]]
}

@test "a refusal shows the command to copy or the line that forbids it, and a dry run says would be" {
	needs chromium
	profile 'deny exec /usr/bin/id'
	agenttrace run -p t --dry-run -- sh -c 'id; cat ~/Documents/diary' 3>&-
	run -0 page "$(text_of '#refusals')" "$(text_of '#steps')"
	same "${lines[0]}" "Would be refused"
	contains "$output" "t.profile:10: deny exec /usr/bin/id"
	contains "$output" "agenttrace allow -p t read '~/Documents/diary'"
	contains "$output" "1 would be refused"
}

@test "it fits 390 pixels with a long path, with all unfolded" {
	needs chromium
	scripted_agent
	long=$(printf 'x%.0s' {1..150})
	echo x | tee ~/.ssh/"$long" ~/"$long"
	profile
	agenttrace run -p t --dry-run -- claude "prompt $long" "write $long $long" "bash cat ~/.ssh/$long ~/$long" 3>&-
	unfold='document.querySelectorAll("details").forEach((node) => { node.open = true; node.expand(); }), ""'
	same "$(page 'width 390' "$unfold" "$unfold" "$unfold" 'document.documentElement.scrollWidth' \
		'[...document.querySelectorAll("main *")].filter((node) => node.getBoundingClientRect().right > 390).length' | xargs)" "390 0"
}

@test "it can be used by keyboard" {
	needs chromium
	echo old >a
	record sed -i s/old/new/ a
	run -0 page 'press Tab' 'document.activeElement.id' 'press Enter' 'press Tab' 'press Enter' 'wait document.querySelector("#files .patch")' \
		'[...document.querySelectorAll("main *")].filter((node) => node.onclick && node.tabIndex < 0).length'
	same "$output" $'tile-files\n0'
}

@test "it is light or dark, as the system is" {
	needs chromium
	record true
	colour='getComputedStyle(document.body).backgroundColor'
	same "$(page "$colour" dark "$colour")" $'rgb(246, 247, 249)\nrgb(19, 21, 24)'
}

@test "names, prompts and content stay text, and tokens in a diff are masked" {
	needs chromium
	scripted_agent
	(cd ~/.ssh && touch '<img src=x onerror=alert(1)>' $'\e[31m\xff' '<!--<script>')
	token=ghp_$(printf 'a1B2%.0s' {1..9})
	record claude $'prompt </script><img src=y>\e[2J' $'write a <img src=z>\e]0;t\a '"$token" 'bash cat ~/.ssh/*'
	same "$(page 'click #files summary' 'wait document.querySelector(".patch")' 'document.images.length' 'document.scripts.length' \
		'["<img src=x onerror", "</script><img src=y>\\u{1b}[2J", "\\x1b[31m\\xff", "+<img src=z>\\u{1b}]"].map((text) => document.body.innerText.includes(text)).join()')" \
		$'0\n2\ntrue,true,true,true'
	finds_nothing "$token" "$T/report.html"
	printf '%s\n' '-----BEGIN PRIVATE KEY-----' MIIEv{A,B,C,D,E}QIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7 '-----END PRIVATE KEY-----' '# "' x=1 >conf.py
	record sed -i s/x=1/x=2/ conf.py
	run -0 agenttrace report --format html
	contains "$output" '"patch":"diff --git a/conf.py'
	lacks "$output" MIIEv
	record claude $'prompt \e[2J'  $'bash : \e]0;t\a'
	for format in text markdown; do lacks "$(agenttrace report --format "$format")" $'\e'; done
}

@test "a large session is there whole" {
	needs chromium
	record python3 -c 'import os
for i in range(100000):
    try: os.open(f"/absent/{i}", 0)
    except OSError: pass'
	same "$(page 'click #filter-search' 'type read /absent/' "$COUNT" 'document.querySelectorAll("#results tbody tr").length' 'type 99999' "$SHOWN")" \
		$'100,000\n200\n'"$(listed --path /absent/99999)"
}
