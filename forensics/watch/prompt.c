#include "forensics/watch/prompt.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <termios.h>

#include "agenttrace/common/text.h"
#include "agenttrace/learner/learner.h"

static struct termios usual_mode;

static void restore_and_die(int fatal)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	raise(fatal);
}

void prompt_open(struct prompt *prompt, const char *record)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGQUIT, SIGPIPE };

	if (prompt->control >= 0 || tcgetattr(STDIN_FILENO, &usual_mode) < 0)
		return;
	prompt->control = control_connect(record);
	if (prompt->control < 0)
		return;

	struct termios keys = usual_mode;

	FOR_EACH(ending, endings)
		sigaction(*ending,
			  &(struct sigaction){ .sa_handler = restore_and_die,
					       .sa_flags = SA_RESETHAND },
			  NULL);
	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	puts("Questions will be asked here.");
}

void prompt_close(struct prompt *prompt)
{
	if (prompt->control >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	close_fd(&prompt->control);
}

static void dismiss(struct prompt *prompt, GList *link, const char *outcome)
{
	if (link == prompt->questions.head && prompt->shown) {
		puts(outcome);
		prompt->shown = false;
	}
	g_free(link->data);
	g_queue_delete_link(&prompt->questions, link);
}

void prompt_receive(struct prompt *prompt)
{
	struct question question;

	if (recv(prompt->control, &question, sizeof(question), 0) != sizeof(question)) {
		while (prompt->questions.head)
			dismiss(prompt, prompt->questions.head,
				"(the session has ended; `agenttrace allow` can still add it)");
		prompt_close(prompt);
		return;
	}
	question.program[sizeof(question.program) - 1] = question.name[sizeof(question.name) - 1] =
		'\0';
	if (question.state != QUESTION_WITHDRAWN)
		g_queue_push_tail(&prompt->questions, g_memdup2(&question, sizeof(question)));
	for (GList *link = prompt->questions.head; link && question.state == QUESTION_WITHDRAWN;
	     link = link->next) {
		if (((struct question *)link->data)->id == question.id) {
			dismiss(prompt, link, "(no longer waiting)");
			break;
		}
	}
}

static bool show_offer(const struct offer *offer, void *unused)
{
	g_autofree char *rule = text_printable(offer->rule);

	printf("  rule: %s\n", rule);
	if (offer->caution)
		printf("  careful, %s\n", offer->caution);
	return false;
}

static bool accept_offer(const struct offer *offer, void *unused)
{
	return true;
}

static struct need need_of(const struct question *question)
{
	if (question->is_host)
		return (struct need){ question->kind, NULL, question->name, question->port };
	return (struct need){ question->kind, question->name };
}

/* The rules that would allow the call, widened as the learner would. */
static GPtrArray *rules_for(const struct session_info *session, const struct question *question,
			    offer_chooser *choose, bool save)
{
	struct event event = { .op = (enum op)question->op,
			       .flags = question->flags,
			       .missing = need_of(question),
			       .name = question->program };
	GPtrArray *rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
	struct error err;

	if (allow_event(session, &event, choose, NULL, save, rules, &err) < 0)
		error_print(&err);
	return rules;
}

void prompt_show(struct prompt *prompt, const struct session_info *session)
{
	const struct question *question = g_queue_peek_head(&prompt->questions);

	if (!question || prompt->shown)
		return;

	struct need need = need_of(question);
	g_autofree char *missing = need_format(&need);
	g_autofree char *line = g_strdup_printf("%s wants: %s", question->program, missing);
	g_autofree char *printable = text_printable(line);

	printf("\a\n%s\n", printable);
	g_ptr_array_unref(rules_for(session, question, show_offer, false));
	if (question->state == QUESTION_FOR_LATER)
		fputs("  That was refused: a program cannot be allowed while the session runs.\n"
		      "  [a] allow it from the next run on  [r] leave it: ",
		      stdout);
	else
		printf("  [o] once  [s] this session  [a] always  [r] refuse  (within %d s): ",
		       question->seconds);
	/* A key pressed before the question was there must not answer it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	prompt->shown = true;
}

/* Returns false if @rule does not fit a packet. */
static bool pack_rule(const struct dirs *dirs, const struct rule *rule, struct granted_rule *ret)
{
	g_autofree char *pattern = rule_is_on_scratch(rule) ? g_strdup(rule->pattern)
							    : dirs_expand(dirs, rule->pattern);
	g_autofree char *line = rule_format(rule);

	if (!pattern || strlen(pattern) >= sizeof(ret->pattern))
		return false;
	*ret = (struct granted_rule){ rule->kind,    rule->target, rule->deny,
				      rule->network, rule->bits,   rule->port };
	g_strlcpy(ret->pattern, pattern, sizeof(ret->pattern));
	g_snprintf(ret->description, sizeof(ret->description), "for this session: %s", line);
	return true;
}

static bool send_rule(const struct prompt *prompt, uint32_t id, const struct dirs *dirs,
		      const struct rule *rule)
{
	struct reply reply = { id, CHOICE_RULE };

	return pack_rule(dirs, rule, &reply.rule) &&
	       send(prompt->control, &reply, sizeof(reply), MSG_NOSIGNAL) == sizeof(reply);
}

static void send_rules(const struct prompt *prompt, const struct session_info *session,
		       const struct question *question, bool save)
{
	g_autoptr(GPtrArray) widened = rules_for(session, question, accept_offer, save);
	struct need need = need_of(question);
	g_autoptr(Rule) narrowest = need_to_rule(&need);
	bool sent_denials = true;

	FOR_EACH_PTR(const struct rule, rule, widened)
		if (rule->deny)
			sent_denials &= send_rule(prompt, question->id, &session->dirs, rule);
	/* A widened rule without one of its denials would allow more than the user agreed to. */
	FOR_EACH_PTR(const struct rule, rule, widened)
		if (!rule->deny && sent_denials)
			send_rule(prompt, question->id, &session->dirs, rule);
	/*
	 * If the profile on disk has come to allow the call since the session loaded it, the
	 * learner offers no rule, and the session still needs one.
	 */
	send_rule(prompt, question->id, &session->dirs, narrowest);
}

void prompt_read_key(struct prompt *prompt, const struct session_info *session)
{
	static const char keys[] = { [CHOICE_REFUSE] = 'r',
				     [CHOICE_ONCE] = 'o',
				     [CHOICE_SESSION] = 's',
				     [CHOICE_ALWAYS] = 'a' };
	static const char *const outcomes[] = { "refused", "allowed once",
						"allowed for this session",
						"saved to the profile" };
	const struct question *question = g_queue_peek_head(&prompt->questions);
	char key;

	if (read(STDIN_FILENO, &key, 1) != 1) {
		prompt_close(prompt);
		return;
	}

	const char *found = memchr(keys, g_ascii_tolower(key), sizeof(keys));

	if (!prompt->shown || !found ||
	    (question->state == QUESTION_FOR_LATER && *found != 'a' && *found != 'r'))
		return;

	struct reply reply = { question->id, (enum choice)(found - keys) };

	if (reply.choice == CHOICE_SESSION || reply.choice == CHOICE_ALWAYS)
		send_rules(prompt, session, question, reply.choice == CHOICE_ALWAYS);
	send(prompt->control, &reply, sizeof(reply), MSG_NOSIGNAL);
	dismiss(prompt, prompt->questions.head, outcomes[reply.choice]);
}
