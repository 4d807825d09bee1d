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
	question.program[sizeof(question.program) - 1] =
		question.missing[sizeof(question.missing) - 1] = '\0';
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

/* The lines that would allow it, widened as the learner would. */
static GPtrArray *rules_for(const struct session_info *session, const struct question *question,
			    offer_chooser *choose, bool save)
{
	struct event event = { .op = (enum op)question->op,
			       .flags = question->flags,
			       .missing = question->missing,
			       .name = question->program };
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	struct error err;

	if (allow_event(session, &event, choose, NULL, save, lines, &err) < 0)
		error_print(&err);
	return lines;
}

void prompt_show(struct prompt *prompt, const struct session_info *session)
{
	const struct question *question = g_queue_peek_head(&prompt->questions);

	if (!question || prompt->shown)
		return;

	g_autofree char *line =
		g_strdup_printf("%s wants: %s", question->program, question->missing);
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

	if (reply.choice >= CHOICE_SESSION) {
		g_autoptr(GPtrArray) lines =
			rules_for(session, question, accept_offer, reply.choice == CHOICE_ALWAYS);

		/* The profile on disk may allow it already, and the session's does not. */
		g_ptr_array_add(lines, g_strdup(question->missing));
		g_ptr_array_add(lines, NULL);

		g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);

		g_strlcpy(reply.rules,
			  strlen(text) < sizeof(reply.rules) ? text : question->missing,
			  sizeof(reply.rules));
	}
	send(prompt->control, &reply, sizeof(reply), MSG_NOSIGNAL);
	dismiss(prompt, prompt->questions.head, outcomes[reply.choice]);
}
