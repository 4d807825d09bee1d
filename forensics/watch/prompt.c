#include "forensics/watch/prompt.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>

#include "agenttrace/common/text.h"

enum {
	LONGEST_COMMAND = 300,
};

static struct termios usual_mode;

static void restore_and_die(int fatal)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	raise(fatal);
}

void prompt_open(struct prompt *prompt, const char *record)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGQUIT, SIGPIPE };

	if (prompt->has_terminal || tcgetattr(STDIN_FILENO, &usual_mode) < 0)
		return;
	prompt->has_terminal = questions_open(&prompt->questions, record);
	if (!prompt->has_terminal) {
		questions_close(&prompt->questions);
		return;
	}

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
	if (prompt->has_terminal)
		tcsetattr(STDIN_FILENO, TCSANOW, &usual_mode);
	prompt->has_terminal = false;
	prompt->shown = 0;
	questions_close(&prompt->questions);
}

void prompt_receive(struct prompt *prompt)
{
	struct questions *questions = &prompt->questions;

	questions_receive(questions);

	const struct asked *first = g_queue_peek_head(&questions->waiting);

	if (prompt->shown && !(first && first->wire.id == prompt->shown)) {
		puts(questions->control < 0
			     ? "(the session has ended; `agenttrace allow` can still add it)"
			     : "(no longer waiting)");
		prompt->shown = 0;
	}
	if (questions->control < 0)
		prompt_close(prompt);
}

static void print_line(const char *start, const char *bytes, size_t longest)
{
	g_autofree char *text = bytes ? text_printable(bytes) : NULL;

	if (!text)
		return;
	text_shorten(text, longest);
	printf("%s%s\n", start, text);
}

static void show_keys(const struct asked *asked)
{
	if (asked->wire.state == QUESTION_FOR_LATER) {
		fputs("  That was refused: a program cannot be allowed while the session runs.\n"
		      "  [a] allow it from the next run on  [r] leave it: ",
		      stdout);
		return;
	}
	print_line("  [f] this folder, for this session: ", asked->folder, SIZE_MAX);
	printf("  [o] once  [s] this session  [a] always  [r] refuse  (within %d s): ",
	       questions_seconds_left(asked));
}

void prompt_show(struct prompt *prompt, struct record *record)
{
	const struct asked *asked =
		prompt->shown ? NULL : questions_next(&prompt->questions, record);

	if (!asked)
		return;

	g_autofree char *line = g_strdup_printf("%s wants: %s", asked->wire.program, asked->wants);

	print_line("\a\n", line, SIZE_MAX);
	print_line("  in: ", asked->command, LONGEST_COMMAND);
	FOR_EACH_PTR(const char, rule, asked->rules)
		print_line("  rule: ", rule, SIZE_MAX);
	print_line("  careful, ", asked->caution, SIZE_MAX);
	show_keys(asked);
	/* A key pressed before the question was there must not answer it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	prompt->shown = asked->wire.id;
}

void prompt_read_key(struct prompt *prompt, struct record *record)
{
	char typed;

	if (read(STDIN_FILENO, &typed, 1) != 1) {
		prompt_close(prompt);
		return;
	}

	const char *outcome =
		prompt->shown ? questions_answer(&prompt->questions, record, g_ascii_tolower(typed))
			      : NULL;

	if (outcome) {
		puts(outcome);
		prompt->shown = 0;
	}
}
