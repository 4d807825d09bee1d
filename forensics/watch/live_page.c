/* What the live page asks for, and what its buttons do. agenttrace-web speaks the HTTP. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "agenttrace/common/helpers.h"
#include "agenttrace/forensics/watch.h"
#include "agenttrace/learner/learner.h"
#include "forensics/report/formats.h"
#include "forensics/watch/questions.h"
#include "forensics/web/protocol.h"

enum {
	POLL_MILLISECONDS = 100,
};

struct live {
	const char *path;
	struct record *record; /* opened anew for each request */
	struct questions questions;
	int accepted; /* rules */
};

static json_t *describe_question(const struct asked *asked, guint waiting)
{
	bool is_for_later = asked->wire.state == QUESTION_FOR_LATER;
	json_t *rules = json_array(), *choices = json_array();

	FOR_EACH_PTR(const char, rule, asked->rules)
		json_array_append_new(rules, json_bytes(rule));
	for (const char *key = questions_keys(asked); *key; key++) {
		g_autofree char *label =
			*key == 'f' ? g_strconcat("This folder, for this session: ", asked->folder,
						  NULL)
				    : NULL;
		const char *fixed = *key == 'o'	   ? "Once"
				    : *key == 's'  ? "That rule, for this session"
				    : *key == 'a'  ? is_for_later ? "Allow it from the next run on"
								  : "That rule, always"
				    : is_for_later ? "Leave it refused"
						   : "Refuse";

		json_array_append_new(choices,
				      json_pack("[s#o]", key, 1, json_bytes(label ?: fixed)));
	}
	return json_pack("{si so so so so so so si}", "id", (int)asked->wire.id, "program",
			 json_bytes(asked->wire.program), "wants", json_bytes(asked->wants),
			 "command", json_bytes(asked->command), "rules", rules, "caution",
			 json_bytes(asked->caution), "choices", choices, "waiting", (int)waiting);
}

/* The version changes whenever the report may have. */
static int tell_state(struct live *live, const struct web_request *request, json_t **ret,
		      struct error *err)
{
	const struct session_info *session = record_info(live->record);
	const struct asked *asked =
		session->ended ? NULL : questions_next(&live->questions, live->record);
	g_autofree char *log = g_strconcat(live->path, "-wal", NULL);
	struct stat st = { 0 };

	if (session->running)
		stat(log, &st);
	*ret = json_pack("{sb so so so}", "running", session->running, "question",
			 asked ? describe_question(asked, live->questions.waiting.length)
			       : json_null(),
			 "seconds",
			 asked && asked->wire.state == QUESTION_WAITING
				 ? json_integer(questions_seconds_left(asked))
				 : json_null(),
			 "version",
			 json_sprintf("%" PRId64 " %" PRId64 " %d", session->events,
				      time_of(&st.st_mtim), live->accepted));
	return 0;
}

static int offer_rules(const struct live *live, offer_chooser *choose, void *data, GPtrArray *added,
		       struct error *err)
{
	const char *profile = record_info(live->record)->profile;
	g_autoptr(GPtrArray) none = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);

	return profile ? allow_refusals(live->record,
					&(struct allowing){ profile, false, !added, choose, data,
							    added ?: none },
					err)
		       : 0;
}

static bool list_offer(const struct offer *offer, void *list)
{
	json_array_append_new(list, json_pack("{so so so}", "rule", json_bytes(offer->rule), "who",
					      json_bytes(offer->who), "caution",
					      json_bytes(offer->caution)));
	return false;
}

static int tell_report(struct live *live, const struct web_request *request, json_t **ret,
		       struct error *err)
{
	int r = report_build(live->record, true, ret, err);

	if (r < 0)
		return r;
	json_object_set_new(*ret, "offers", json_array());
	/* The report is of use without them, as when the profile has gone. */
	if (json_length(*ret, "refusals"))
		offer_rules(live, list_offer, json_object_get(*ret, "offers"), NULL, err);
	return 0;
}

G_GNUC_PRINTF(2, 3) static int tell_done(json_t **ret, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	say("%s", message);
	*ret = json_pack("{so}", "message", json_bytes(message));
	return 0;
}

static int answer(struct live *live, const struct web_request *request, json_t **ret,
		  struct error *err)
{
	const struct asked *asked = questions_next(&live->questions, live->record);
	g_autofree char *wants =
		asked && asked->wire.id == request->question ? g_strdup(asked->wants) : NULL;
	const char *outcome =
		wants ? questions_answer(&live->questions, live->record, request->key) : NULL;

	return outcome ? tell_done(ret, "%s: %s", wants, outcome)
		       : error_set(err, -ENOENT, "That question is no longer waiting.");
}

static bool is_wanted(const struct offer *offer, void *rule)
{
	return streq(offer->rule, rule);
}

/* Only one that is on offer, so that the page cannot write what it likes into the profile. */
static int accept_rule(struct live *live, const struct web_request *request, json_t **ret,
		       struct error *err)
{
	g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	int r = offer_rules(live, is_wanted, (void *)request->rule, added, err);

	live->accepted++;
	if (r < 0 || !added->len)
		return r ?: error_set(err, -ENOENT, "That rule is no longer on offer.");

	bool holds_now = live_grant_to_all(record_info(live->record)->profile, added) &&
			 !live_fixed_at_start(added->pdata[0]);

	return tell_done(ret, "%s: saved to the profile, and holds from %s on", request->rule,
			 holds_now ? "now" : "the next run");
}

static int stop(struct live *live, const struct web_request *request, json_t **ret,
		struct error *err)
{
	AUTO_CLOSE int fd = control_connect(live->path, CONTROL_STOP);

	/* The monitor makes sure that we are the user, and needs us to be there for that. */
	if (fd < 0 || read(fd, &(char){ 0 }, 1) != 1)
		return error_set(err, -ESRCH, "The session cannot be reached. It may have ended.");
	return tell_done(ret, "the command has been told to stop");
}

static int write_body(struct live *live, const struct web_request *request, FILE *body,
		      struct error *err)
{
	static int (*const handlers[WEB_ROUTE_COUNT])(struct live *, const struct web_request *,
						      json_t **, struct error *) = {
		[WEB_STATE] = tell_state,   [WEB_REPORT] = tell_report, [WEB_ANSWER] = answer,
		[WEB_ACCEPT] = accept_rule, [WEB_STOP] = stop,
	};
	g_autoptr(Record) record = NULL;
	g_autoptr(json_t) json = NULL;

	if (request->route == WEB_PAGE || request->route >= WEB_ROUTE_COUNT) {
		report_print_html(NULL, body);
		return 0;
	}

	int r = record_open(live->path, &record, err);

	live->record = record;
	r = r ?: handlers[request->route](live, request, &json, err);
	if (r == 0)
		json_dumpf(json, body, JSON_COMPACT);
	return r;
}

static bool serve_request(struct live *live, FILE *in, FILE *out)
{
	struct web_request request;
	g_autofree char *text = NULL;
	struct error err;
	size_t size;

	if (fread(&request, sizeof(request), 1, in) != 1)
		return false;
	request.rule[sizeof(request.rule) - 1] = '\0';

	FILE *body = open_memstream(&text, &size);
	int r = write_body(live, &request, body, &err);

	if (r < 0)
		fputs(err.message, body);
	fclose(body);
	fwrite(&(struct web_reply){ r < 0, size }, sizeof(struct web_reply), 1, out);
	fwrite(text, 1, size, out);
	return fflush(out) == 0;
}

/* The desktop must hear of a question even if no browser is looking. */
static void look_at_questions(struct live *live)
{
	g_autoptr(Record) record = NULL;

	if (record_open(live->path, &record, &(struct error){ 0 }) == 0)
		questions_next(&live->questions, record);
}

static void serve(struct live *live, FILE *in, FILE *out)
{
	for (;;) {
		struct pollfd fds[] = { { fileno(in), POLLIN },
					{ live->questions.control, POLLIN } };

		poll(fds, G_N_ELEMENTS(fds),
		     live->questions.waiting.length ? POLL_MILLISECONDS : -1);
		if (fds[1].revents)
			questions_receive(&live->questions);
		else if (fds[0].revents && !serve_request(live, in, out))
			return;
		if (live->questions.waiting.length)
			look_at_questions(live);
	}
}

int watch_on_the_web(const char *record, struct error *err)
{
	struct live live = { record };
	struct web_ready ready = { EPIPE };
	pid_t helper;
	int channel = helper_start(HELPER_WEB, NULL, &helper, err);

	if (channel < 0)
		return channel;

	FILE *in = fdopen(channel, "r"), *out = fdopen(fcntl(channel, F_DUPFD_CLOEXEC, 0), "w");

	signal(SIGPIPE, SIG_IGN);
	questions_open(&live.questions, record);
	if (fread(&ready, sizeof(ready), 1, in) == 1 && !ready.error) {
		printf("http://127.0.0.1:%d/#code=%.*s\n", ready.port, WEB_SECRET_DIGITS,
		       ready.code);
		fflush(stdout);
		say("open that in your browser; it works once. Ctrl-C ends the page, and not the session");
		serve(&live, in, out);
	}
	questions_close(&live.questions);
	fclose(in);
	fclose(out);
	waitpid(helper, NULL, 0);
	if (ready.error && ready.error != EPIPE)
		return error_errno(err, -ready.error, "cannot serve the page on 127.0.0.1");
	error_set(err, -EPIPE, "cannot serve the page: agenttrace-web has ended");
	return error_hint(err, -EPIPE, "set AGENTTRACE_DEBUG=1 to see what it says");
}
