/* A request to the ssh-agent, and the same bytes as known_hosts. */
#include "tracer/relay/agent.h"
#include "tests/fuzz/fuzz.h"
#include "tracer/relay/known_hosts.h"

enum {
	LIST = 11,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	struct agent_binding binding = { 0 };

	known_hosts_use(bytes);
	known_hosts_note_peer("a.test", 22);

	g_autofree char *peer = known_hosts_find((struct slice){ (const uint8_t *)"key", 3 });
	struct agent_verdict verdict = agent_judge(&binding, (struct slice){ data, size });

	REQUIRE(!peer || (streq(peer, "a.test:22") && memmem(data, size, "a2V5", 4)));
	/* No login is signed for a client that has not said whose it is. */
	REQUIRE(!verdict.passes || verdict.is_binding || *data == LIST ||
		g_str_has_prefix(verdict.text, "for git,"));
	g_free(verdict.text);
	agent_binding_clear(&binding);
	return 0;
}
