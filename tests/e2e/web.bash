# shellcheck shell=bash
# Words for the tests with the servers of support/web.py.

# Their certificate is for a.test and twin.test, which share an address, and not for b.test.
web() {
	needs_servers
	needs openssl
	mkdir "$T/web"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=web -keyout "$T/web/tls.key" \
		-out "$T/web/tls.crt" -addext subjectAltName=DNS:a.test,DNS:twin.test 2>/dev/null
	export SSL_CERT_FILE=$T/web/tls.crt CURL_CA_BUNDLE=$T/web/tls.crt
	background python3 "$STAGE/support/web.py" "$T/web"
	eventually test -e "$T/web/requests"
}

web_profile() {
	profile 'use net' "$@"
	sed -i 's/^version 1/version 2/' "$PROFILE"
}

requests() { cat "$T/web/requests"; }
get() { confined curl -fsS "$@"; }

# in_python: runs its input under the profile, after the usual imports.
in_python() { confined python3 -Ic "import os, socket, ssl, sys, time
$(cat)"; }
