#!/usr/bin/env bats
# Enforcing rules on the network. Every test runs at the newest Landlock and at the oldest.
# shellcheck disable=SC2016,SC2088
load words

# expect RESULTS STATEMENT...
expect() {
	same "$(attempts "${@:2}")" "$1"
	same "$(AGENTTRACE_LANDLOCK_ABI=2 attempts "${@:2}")" "$1"
}
hits() { sort -u "$STAGE/hits" | xargs; }

# bats test_tags=arm64,old-kernel
@test "a host is allowed by name and port, and others are not even looked up" {
	needs_servers
	profile 'connect a.test:8080' 'connect b.test:1'
	expect "EACCES ok EACCES EAI EACCES" 'tcp("127.0.0.10")' 'tcp("a.test")' 'tcp("b.test")' 'tcp("six.test")' 'tcp("127.0.0.1")'
	same "$(hits)" "dns a.test dns b.test tcp 127.0.0.10"
	seen op=dns host=six.test verdict=deny 'missing=connect six.test:*'
	seen op=connect host=b.test verdict=deny 'missing=connect b.test:8080'
}

resolver_is_held() {
	needs_servers
	needs "$1"
	profile 'connect alias.test:8080'
	same "$(confined "$1" alias.test 8080)" "hello from 127.0.0.10"
	unseen op=connect verdict=deny
	fails confined "$1" b.test 8080
	seen op=dns host=b.test verdict=deny
	lacks "$(hits)" b.test
}

@test "glibc's resolver is held to it" {
	resolver_is_held fetch-glibc
}

@test "musl's resolver is held to it" {
	resolver_is_held fetch-musl
}

@test "c-ares is held to it" {
	resolver_is_held fetch-cares
}

@test "Go's resolver is held to it" {
	resolver_is_held fetch-go
}

@test "/etc/hosts, DNS over TCP, IPv6 and search domains work" {
	needs_servers
	profile 'connect listed.test:8080' 'connect big.test:8080' 'connect six.test:8080' 'connect a:8080'
	echo "search test" >>"$STAGE/resolv.conf"
	expect "ok ok ok ok EAI" 'tcp("listed.test")' 'tcp("big.test")' 'tcp("six.test")' 'tcp("a")' 'tcp("b")'
}

@test "a query cannot get round the relay" {
	needs_servers
	profile 'connect a.test:8080'
	expect "ok ok ok ok" 'q = b"\0\1\1\0\0\1\0\0\0\0\0\0\4leak\4test\0\0\1\0\1"' \
		's = socket.socket(2, 2); s.sendmsg([q], [], 0, ("127.0.0.53", 53)); assert s.recv(99)[3] & 15 == 3' \
		's = socket.create_connection(("127.0.0.53", 53)); s.send(b"\0\x1b" + q); assert s.recv(99)[5] & 15 == 3' \
		's = socket.socket(10, 2); s.connect(("::1", 53)); s.send(q.replace(b"\4leak", b"\1a")); assert s.recv(99)[3] & 15 == 3'
	same "$(hits)" ""
}

@test "addresses and networks match, mapped ones too, for TCP and UDP" {
	needs_servers
	profile 'connect 127.0.0.8/29:8080' 'deny connect 127.0.0.11:*' 'connect [::1]:8080'
	expect "ok ok ok ok EACCES EACCES EACCES EACCES EACCES" 'tcp("127.0.0.10")' 'tcp("::ffff:127.0.0.10")' 'tcp("::1")' \
		'udp("127.0.0.10")' 'tcp("::ffff:127.0.0.11")' 'udp("127.0.0.11")' 'udp("::ffff:127.0.0.11")' 'tcp("0.0.0.0")' \
		'socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.11", 8080))'
	lacks "$(hits)" 127.0.0.11
}

@test "wildcards reach the internet, and never this machine" {
	needs_servers
	for rule in 'connect *:8080' 'connect *.public.test:*'; do
		profile "$rule"
		expect "ok EACCES EACCES EACCES" 'tcp("www.public.test")' 'tcp("inward.public.test")' 'tcp("localhost")' 'tcp("::1")'
	done
}

@test "it listens only where a rule says, and reaches its own servers without one" {
	needs_servers
	profile 'listen 127.0.0.1:*'
	expect "ok ok ok EACCES EACCES EACCES" 's = socket.create_server(("127.0.0.1", 0)); tcp(*s.getsockname())' \
		'subprocess.run(["python3", "-c", f"import socket; socket.create_connection({s.getsockname()})"], check=True)' \
		'u = socket.socket(2, 2); u.bind(("127.0.0.1", 7000)); udp("127.0.0.1", 7000); u.sendto(b"x", u.recvfrom(9)[1])' \
		'socket.create_server(("", 7001))' 'socket.socket().listen()' 'tcp("127.0.0.1")'
}

@test "a port is its own only while it holds it" {
	needs_servers
	mkfifo ready go
	profile 'listen 127.0.0.1:*'
	background python3 -c 'import signal, socket
open("ready").read(); s = socket.create_server(("127.0.0.1", 7002)); open("go", "w").close(); signal.pause()'
	same "$(attempts 'socket.create_server(("127.0.0.1", 7002)).close()' 'tcp("127.0.0.1", 7002)' \
		'open("ready", "w").close(); open("go").read()' 'tcp("127.0.0.1", 7002)')" "ok ECONNREFUSED ok EACCES"
}

# bats test_tags=old-kernel
@test "UNIX sockets outside need a rule, even in a writable folder" {
	background python3 -c 'import signal, socket, sys
servers = [socket.create_server(name, family=1) for name in ("\0" + sys.argv[1], "closed", "open")]; signal.pause()' "$T"
	eventually test -S open
	profile 'connect unix:$PROJECT/open*' 'listen unix:@own*'
	expect "ok EACCES EACCES EACCES ok EACCES" 'unix("open")' 'unix("closed")' "unix('\\0$T')" 'os.rename("closed", "open2")' \
		's = socket.create_server("\0own", family=1); unix("\0own")' 'socket.socket(1).bind("\0other")'
	profile "connect unix:@$T"
	expect ok "unix('\\0$T')"
}

@test "unusual sockets are refused" {
	profile
	expect "EACCES EACCES EACCES EPROTONOSUPPORT ok ok" 'socket.socket(2, 3, 1)' 'socket.socket(17, 3)' 'socket.socket(2, 1, 132)' \
		'socket.socket(2, 1, 262)' 'socket.socket(10, 2)' 'socket.if_nameindex()'
}

@test "git and ssh are held to it, with no proxy" {
	needs_servers
	needs ssh
	profile 'connect a.test:8080'
	confined sh -c 'git ls-remote git://a.test:8080/x; ssh -F none -p 8080 b.test; ssh -F none -p 8080 127.0.0.11; true'
	same "$(hits)" "dns a.test tcp 127.0.0.10"
}

@test "asking for a route tells it, and connects to nobody" {
	needs_servers
	profile
	expect "ok ok" 's = socket.socket(2, 2); s.connect(("127.0.0.11", 9))' \
		'assert "0B00007F:" not in " ".join(line.split()[2] for line in open("/proc/net/udp"))'
}

@test "sharing the port of a server outside does not make it the session's" {
	needs_servers
	profile 'listen 127.0.0.1:*'
	background python3 -c 'import signal, socket
s = socket.socket(2, 2); s.setsockopt(1, socket.SO_REUSEADDR, 1); s.bind(("127.0.0.1", 7003)); open("up", "w"); signal.pause()'
	eventually test -e up
	expect "ok EACCES EACCES" 's = socket.socket(2, 2); s.setsockopt(1, socket.SO_REUSEADDR, 1); s.bind(("127.0.0.1", 7003))' \
		's.sendto(b"x", ("127.0.0.11", 8080))' 'udp("127.0.0.1", 7003)'
}

@test "a socket that nobody listens on refuses connections, and can be moved" {
	profile
	expect "ok ECONNREFUSED ok ok" 'socket.create_server("s", family=1).close()' 'unix("s")' 'os.rename("s", "t")' 'os.unlink("t")'
}
