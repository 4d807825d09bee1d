#include "tracer/relay/ask.h"

static int channel;

void ask_use_channel(int monitor)
{
	channel = monitor;
}

int ask_start_conversation(void)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	wire_send(channel, MESSAGE_CONVERSATION, &(struct conversation_message){ pair[1] });
	close(pair[1]);
	return pair[0];
}

bool ask_about(const struct request_message *request)
{
	AUTO_CLOSE int conversation = ask_start_conversation();
	uint8_t goes_on = 0;

	if (wire_send(conversation, MESSAGE_REQUEST, request) == 0)
		recv(conversation, &goes_on, sizeof(goes_on), 0);
	return goes_on;
}

void ask_to_count(const struct traffic_message *traffic)
{
	wire_send(channel, MESSAGE_TRAFFIC, traffic);
}
