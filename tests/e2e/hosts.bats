#!/usr/bin/env bats
# A rule for a host means that host: behind a shared address, and behind a proxy.
# shellcheck disable=SC2016,SC2030,SC2031
load words
load web

TO_TWIN=(--connect-to twin.test::a.test:)

# bats test_tags=arm64,old-kernel
@test "another site at an allowed address is refused, by its TLS name or its Host" {
	web
	web_profile 'connect a.test:*'
	for url in https://a.test:8443 http://a.test:8081; do
		same "$(get "$url")" page
		run ! get "${TO_TWIN[@]}" "${url/a.test/twin.test}"
		contains "$output" "agenttrace allow -p t connect twin.test:${url##*:}"
		seen op=connect host=twin.test verdict=deny
	done
	lacks "$(requests)" twin
	agenttrace allow --yes
	same "$(get "${TO_TWIN[@]}" http://twin.test:8081)" page
}

@test "each request of a connection is judged, and a rule for the address covers every name" {
	web
	two() { get http://a.test:8081 --next -f -H 'Host: twin.test' http://a.test:8081; }
	web_profile 'connect a.test:8081'
	fails two
	same "$(requests)" "a.test:8081 /"
	web_profile 'connect a.test:1' 'connect 127.0.0.10:8081'
	same "$(two)" pagepage
}

@test "a hello that comes a byte at a time is read whole, and one without a name is refused" {
	web
	web_profile 'connect a.test:8443'
	same "$(in_python <<-'END'
		for name in "a.test", "twin.test", None:
		    context, out = ssl._create_unverified_context(), ssl.MemoryBIO()
		    try: context.wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
		    except ssl.SSLWantReadError: pass
		    s = socket.create_connection(("a.test", 8443), 60)
		    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
		    hello = out.read()
		    for byte in hello[5:]:
		        s.sendall(hello[:3] + bytes([0, 1, byte]))
		    print({22: "hello", 21: "alert"}[s.recv(1)[0]], end=" ")
	END
	)" "hello alert alert "
}

@test "a request that only a lenient server would read is refused, and plain text passes" {
	web
	web_profile 'connect a.test:*'
	same "$(in_python <<-'END'
		for start in b"GET\v/ HTTP/1.1", b"\x85GET / HTTP/1.1", b"G" * 99 + b" / HTTP/1.1", b"GET /":
		    s = socket.create_connection(("a.test", 8081), 60)
		    s.sendall(start + b"\r\nHost: twin.test\r\n\r\n")
		    s.recv(99)
		s = socket.create_connection(("a.test", 8007), 60)
		s.sendall(b"some words " * 2000)
		s.shutdown(socket.SHUT_WR)
		print(len(s.makefile().read()))
	END
	)" 22000
	same "$(count op=connect verdict=deny) $(requests)" "4 echo 22000"
}

@test "a writer learns that its server has gone" {
	needs_servers
	web_profile 'connect a.test:8080'
	run ! in_python <<-'END'
		s = socket.create_connection(("a.test", 8080), 60)
		s.makefile().read()
		for _ in range(3000): s.send(b"\0"), time.sleep(0.01)
	END
	[[ $output == *BrokenPipeError* || $output == *ConnectionResetError* ]]
}

@test "1,000 idle, half-begun and endless requests hold up no other" {
	web
	web_profile 'connect a.test:*'
	same "$(COUNT=$(crowd 1000) in_python <<-'END'
		import resource, urllib.request
		resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
		held = [socket.create_connection(("a.test", 8007), 60) for _ in range(int(os.environ["COUNT"]))]
		for i, s in enumerate(held):
		    s.sendall([b"", b"\x16\x03\x01\x40\x00\x01", b"GET / HTTP/1.1\r\nHo"][i % 3])
		endless = socket.create_connection(("a.test", 8081), 60)
		endless.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * (4 << 20))
		print(endless.recv(12).decode(), urllib.request.urlopen("https://a.test:8443").read().decode())
	END
	)" "HTTP/1.1 403 page"
}

# bats test_tags=arm64,old-kernel
@test "a relayed socket has its real peer, its errors, and half-closing" {
	web
	web_profile 'connect a.test:*' 'connect twin.test:*' 'connect six.test:*' 'connect www.public.test:*'
	same "$(in_python <<-'END'
		for host, patience in ("a.test", None), ("www.public.test", 60):
		    s = socket.create_connection((host, 8007), patience)
		    s.sendall(data := b"\0" + os.urandom(3 << 20))
		    s.shutdown(socket.SHUT_WR)
		    print(s.getpeername(), s.makefile("rb").read() == data)
		    try: socket.create_connection((host, 9), patience)
		    except OSError as error: print(type(error).__name__)
	END
	)" "('127.0.0.10', 8007) True
ConnectionRefusedError
('198.51.100.7', 8007) True
ConnectionRefusedError"
}

@test "what a command sent just before it ended still arrives" {
	web
	web_profile 'connect a.test:8007'
	in_python <<<'for _ in range(50): socket.create_connection(("a.test", 8007)).sendall(bytes(8 << 20))'
	in_python <<<'socket.create_connection(("a.test", 8007)).sendall(bytes(20 << 20)); os._exit(0)'
	eventually grep -x "echo $((20 << 20))" "$T/web/requests"
}

@test "the record and the report have the bytes sent and received" {
	web
	head -c 3000000 /dev/zero >big
	same "$(record curl -fsS --data-binary @big https://a.test:8443)" 3000000
	same "$(sql "SELECT sent BETWEEN 3000000 AND 3100000, received < 10000 FROM connections WHERE sent")" "1|1"
	contains "$(agenttrace report)" "a.test:8443  (curl: 1 connection, sent 3.0 MB"
}

@test "QUIC needs a rule of its own, and other datagrams do not" {
	needs_servers
	send='socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("a.test", %d))'
	# shellcheck disable=SC2059
	both() { attempts "$(printf "$send" 443)" "$(printf "$send" 8080)"; }
	web_profile 'connect a.test:*'
	same "$(both)" "EACCES ok"
	fails agenttrace why -p t connect udp:a.test:443
	agenttrace allow -p t connect udp:a.test:443
	same "$(both)" "ok ok"
}

@test "behind a proxy the hosts are learned and judged, and its password stays outside" {
	web
	export https_proxy=http://me:hush%40word@b.test:3128
	export http_proxy=$https_proxy
	same "$(learn curl -fsS https://a.test:8443)" page
	has_rule 'connect a.test:8443'
	no_rule_matches 'b\.test'
	same "$(get https://a.test:8443)" page
	contains "$(requests)" "a.test:8443 me:hush@word"
	for url in https://twin.test:8443 http://twin.test:8081; do
		fails get "$url"
		seen op=connect host=twin.test verdict=deny
	done
	fails get "${TO_TWIN[@]}" https://twin.test:8443
	lacks "$(requests)" twin
	agenttrace allow -p t exec /usr/bin/printenv
	run confined printenv https_proxy
	contains "$output" @b.test:3128
	lacks "$output" hush
}

@test "what is no request is refused on its way to a proxy, even one that a rule names" {
	web
	web_profile 'connect b.test:3128' 'connect a.test:8443'
	same "$(https_proxy=b.test:3128 get https://a.test:8443)" page
	same "$(https_proxy=b.test:3128 in_python <<-'END'
		s = socket.create_connection(("b.test", 3128), 60)
		s.sendall(b"\5\1\0 GET\r\n\r\n")
		print(s.recv(99))
	END
	)" "b''"
	seen op=connect verdict=deny 'reason=it is no HTTP request'
	all_proxy=socks5h://b.test:3128 run ! get https://a.test:8443
	contains "$output" "SOCKS"
}

@test "only the proxy's own address needs no rule" {
	web
	web_profile
	same "$(https_proxy=b.test:3128 attempts 'socket.create_connection(("b.test", 3128))' \
		'socket.create_connection(("192.0.2.1", 3128))')" "ok EACCES"
}
