#include "forensics/changes/undone.h"

#include <stdio.h>

#include "agenttrace/common/path.h"

#define NOTE "undone-from"

int undone_read(int files)
{
	g_autofree char *text = path_read_link(files, NOTE);

	return text ? (int)CLAMP(g_ascii_strtoll(text, NULL, 10), 0, G_MAXINT) : 0;
}

/* Without the note, a later undo still goes by the files as they are. */
void undone_note(const struct changes *changes)
{
	int files = changes->shelf.files, step = MAX(changes->first_step, 1);
	g_autofree char *text = g_strdup_printf("%d", step);

	if (changes->has_operands || (changes->undone_from && changes->undone_from <= step))
		return;
	unlinkat(files, NOTE ".new", 0);
	if (symlinkat(text, files, NOTE ".new") == 0)
		renameat(files, NOTE ".new", files, NOTE);
}
