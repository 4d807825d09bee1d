#!/usr/bin/env bats
# The report's three formats.
# shellcheck disable=SC2016,SC2088
load words

busy_session() {
	echo old | tee changed gone >~/notes
	record sh -c 'cat ~/notes ~/.ssh/id_ed25519; echo new >>changed; rm gone; : >made; : >brief; rm brief; : >~/out
		for i in 1 2 3; do /bin/true; done; /proc/self/root/bin/true' >/dev/null
}

# page: what headless Chromium makes of the HTML report, with STATEMENT run on it.
page() {
	agenttrace report --format html >"$T/report.html"
	python3 "$STAGE/support/browse.py" "$T/report.html" "$@" 3>&-
}

@test "the text starts with the verdict and the findings, worst first" {
	busy_session
	run -0 agenttrace report
	same "${lines[0]}" "Look into this session: 1 high, 1 medium findings."
	[[ $output == *"high secret-read"*"medium proc-root"*Commands*"3x /bin/true"* ]]
	contains "$output" $'Files in the project\n  changed  changed\n  created  made\n  deleted  gone\n'
	contains "$output" $'Files elsewhere\n  created  ~/out\n  (1 temporary file is not listed)'
	contains "$output" $'\n  ~/notes\n'
	lacks "$output" $'\e'
}

@test "on a terminal it fits, and has colour unless NO_COLOR is set" {
	busy_session
	terminal
	tmux -S "$T/tmux" resize-window -x 50 -y 100
	keys 'clear; agenttrace report; echo end-$?' Enter
	shows ^end-0
	same "$(screen | awk 'length > 50')" ""
	contains "$(screen -e)" $'\e[31m'
	keys 'clear; NO_COLOR=1 agenttrace report; echo again-$?' Enter
	shows ^again-0
	lacks "$(screen -e)" $'\e[31m'
}

@test "--fail-on exits 1 from that severity up" {
	record /proc/self/root/bin/true
	run -1 agenttrace report --fail-on medium
	run -0 agenttrace report --fail-on high
	run -2 agenttrace report --fail-on severe
}

@test "the JSON has its documented shape" {
	busy_session
	same "$(reported 'version, *report')" \
		"(1, 'version', 'session', 'home', 'verdict', 'findings', 'refusals', 'harmless_probes', 'commands', 'commands_omitted', 'files', 'reads', 'hosts', 'gaps')"
	same "$(reported 'files["project"]["created"][0]["path"], verdict["severity"], findings[0]["pid"] > 0')" "('$P/made', 'high', True)"
}

@test "it works on a running session, and on a record from another machine" {
	mkfifo go
	record sh -c 'cat ~/.ssh/id_ed25519; read -r _ <go' &
	eventually sh -c 'agenttrace report | grep secret-read'
	contains "$(agenttrace report)" "still running"
	echo >go
	wait $!
	mkdir "$T/copy"
	cp "$(newest_record)" "$T/copy/x.db"
	chmod -R a-w "$T/copy"
	contains "$(HOME=/nonexistent agenttrace report "$T/copy/x.db")" "cat read ~/.ssh/id_ed25519"
}

@test "hostile names stay text in text and JSON" {
	(cd ~/.ssh && touch $'\e]0;title\a' $'\xff\xfe' $'a\nFindings' $'\xe2\x80\xaertl')
	record sh -c 'cat ~/.ssh/*' $'\e[2J'
	for format in text json html; do
		agenttrace report --format "$format" >"$T/out"
		LC_ALL=C finds_nothing -P '[^\n -~]' "$T/out"
	done
	contains "$(agenttrace report)" '~/.ssh/\xff\xfe'
	same "$(reported '[f["severity"] for f in findings].count("high")')" 5
}

@test "the page shows the session, folds its tree and searches its events" {
	needs chromium
	busy_session
	same "$(page 'document.querySelector("h1").textContent' 'document.querySelectorAll("svg circle").length' \
		'document.querySelector("details.tree").open && document.querySelector(".leaf").checkVisibility()' \
		'document.querySelector(".tree summary").click(), document.querySelector(".leaf").checkVisibility()' \
		'box = document.querySelector("input"), box.value = "rm delete", box.oninput(), [...document.querySelectorAll("#results td:nth-child(6)")].map(c => c.textContent).join()')" \
		$'Look into this session: 1 high, 1 medium findings\n2\nTrue\nFalse\n$PROJECT/gone,$PROJECT/brief'
}

@test "the page is light or dark, as the system is" {
	needs chromium
	record true
	colour='getComputedStyle(document.body).backgroundColor'
	same "$(page "$colour" dark "$colour")" $'rgb(251, 251, 250)\nrgb(21, 23, 26)'
}

@test "hostile names stay text on the page" {
	needs chromium
	(cd ~/.ssh && touch '<img src=x onerror=alert(1)>' $'\e[31m\xff' '<!--<script>')
	record sh -c 'cat ~/.ssh/*' '</script><img src=y>'
	same "$(page 'document.images.length' 'document.scripts.length' \
		'["<img src=x onerror", "</script><img src=y>", "\\x1b[31m\\xff"].every(t => document.body.innerText.includes(t))')" $'0\n2\nTrue'
}

@test "the page says what it left out of a large session" {
	needs chromium
	record python3 -c 'import os
for i in range(30000):
    try: os.open(f"/absent/{i}", 0)
    except OSError: pass'
	same "$(page '/events did not fit/.test(document.body.innerText)' 'document.querySelectorAll("#results tbody tr").length')" $'True\n200'
}
