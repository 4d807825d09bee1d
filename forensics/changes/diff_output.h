/* Printing patches, or their counts of lines. */
#pragma once

#include "agenttrace/forensics/changes.h"

struct line_counts {
	char *name;
	int added;
	int removed;
	bool binary;
};

struct diff_output {
	struct diff_style style;
	FILE *out;
	GArray *counted_files;
};

struct diff_output diff_output_new(struct diff_style style, FILE *out);
/* Prints the counts if the style has them, and frees them. */
void diff_output_end(struct diff_output *output);

/* Adds the lines of @patch to @counts, and prints it unless the style is for counts. */
void diff_output_patch(struct diff_output *output, const GString *patch, size_t header_length,
		       struct line_counts *counts);
