/*
 * The record has a directory's move as one entry. What was in it is known from the later edits
 * there, and from what it holds now.
 */
#pragma once

#include "forensics/changes/journal.h"

/* Adds two edits for each name that moved along. */
void moves_expand(struct journal *journal, struct shelf *shelf);

/* An undo empties those directories, so it first saves what they held, for every later reader. */
int moves_save_listings(const struct journal *journal, const char *files, struct error *err);
/* Whether one of journal->listings comes from there. */
bool moves_listing_was_saved(GHashTable *listing);
