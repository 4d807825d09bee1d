/*
 * git's index, as gitformat-index(5) has it. git checks a path when it adds one, and trusts those
 * that it reads. So ".." in one leads `git status` into any repository, and a checkout to any file.
 */
#include "agenttrace/policy/settings.h"

enum {
	HEADER_BYTES = 12,
	STAT_BYTES = 40,
	MODE_AT = 24,
	EXTENDED = 0x4000,
	NAME_LENGTH = 0x0fff,
	LONGEST_PATH = 1 << 16,
	END_MARK_BYTES = 12, /* "EOIE", its size, and where the extensions start; a hash follows */
};

static const size_t hash_sizes[] = { 20, 32 };

struct reader {
	const uint8_t *bytes;
	size_t at, end;
	uint32_t version;
	size_t hash_bytes;
	GArray *starts;	    /* of each entry; 0 for one that needs the name before it */
	GChecksum *meaning; /* gets all but what git only caches; may be NULL */
	GHashTable *paths;  /* likewise */
};

static uint32_t number_at(const uint8_t *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	return GUINT32_FROM_BE(number);
}

static bool has_room(const struct reader *reader, size_t size)
{
	return size <= reader->end - reader->at;
}

static bool stays_in_work_tree(const char *path)
{
	for (const char *name = path; *name; name = strchrnul(name, '/'), name += *name == '/') {
		size_t length = *name == '.' ? strcspn(name, "/") : 0;

		if (*name == '/' || (length == 2 && name[1] == '.') ||
		    (length == 4 && g_ascii_strncasecmp(name, ".git", 4) == 0))
			return false;
	}
	return true;
}

/* Version 4 says how much of the name before to drop. */
static bool cut_name(struct reader *reader, GString *name)
{
	size_t dropped = 0;

	while (has_room(reader, 1) && dropped <= name->len) {
		uint8_t byte = reader->bytes[reader->at++];

		dropped = (dropped << 7) + (byte & 0x7f) + (byte >> 7);
		if (byte < 0x80)
			return dropped <= name->len && g_string_truncate(name, name->len - dropped);
	}
	return false;
}

static bool take_entry(struct reader *reader, GString *name)
{
	size_t start = reader->at, fixed = STAT_BYTES + reader->hash_bytes + 2;

	if (!has_room(reader, fixed + 2))
		return false;

	unsigned flags = number_at(reader->bytes + start + fixed - 4);

	reader->at += fixed + (flags & EXTENDED ? 2 : 0);
	if (reader->version < 4)
		g_string_truncate(name, 0);
	else if (!cut_name(reader, name))
		return false;

	const char *rest = (const char *)reader->bytes + reader->at;
	size_t length = strnlen(rest, reader->end - reader->at);
	size_t padding = reader->version < 4 ? 8 - (reader->at + length - start) % 8 : 1;

	g_array_append_vals(reader->starts, &(size_t){ name->len ? 0 : start }, 1);
	g_string_append_len(name, rest, (gssize)length);
	if (!has_room(reader, length + padding) || name->len > LONGEST_PATH ||
	    (flags & NAME_LENGTH) != MIN(name->len, NAME_LENGTH))
		return false;
	reader->at += length + padding;
	if (reader->meaning) {
		g_checksum_update(reader->meaning, reader->bytes + start + MODE_AT, 4);
		g_checksum_update(reader->meaning, reader->bytes + start + STAT_BYTES,
				  (gssize)(fixed - STAT_BYTES) + (flags & EXTENDED ? 2 : 0));
		g_checksum_update(reader->meaning, (const guchar *)name->str,
				  (gssize)name->len + 1);
	}
	if (reader->paths)
		g_hash_table_add(reader->paths, g_strdup(name->str));
	return stays_in_work_tree(name->str);
}

/* git's threads start reading where this table says, which must be where we did. */
static bool offsets_agree(const struct reader *reader, size_t size)
{
	const uint8_t *table = reader->bytes + reader->at;
	size_t count = 0;

	for (size_t at = 4; at + 8 <= size; at += 8) {
		if (count >= reader->starts->len || !number_at(table + at) ||
		    number_at(table + at) != g_array_index(reader->starts, size_t, count))
			return false;
		count += number_at(table + at + 4);
	}
	return count == reader->starts->len;
}

static bool take_extensions(struct reader *reader)
{
	size_t mark = END_MARK_BYTES + reader->hash_bytes;
	const uint8_t *last = reader->end >= mark ? reader->bytes + reader->end - mark : NULL;

	if (last && memcmp(last, "EOIE", 4) == 0 && number_at(last + 8) != reader->at)
		return false;
	while (has_room(reader, 8)) {
		const uint8_t *header = reader->bytes + reader->at;
		size_t size = number_at(header + 4);

		reader->at += 8;
		if (!has_room(reader, size) ||
		    (memcmp(header, "IEOT", 4) == 0 && !offsets_agree(reader, size)))
			return false;
		reader->at += size;
	}
	return reader->at == reader->end;
}

static bool read_index(GBytes *content, size_t hash_bytes, GChecksum *meaning, GHashTable *paths)
{
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(content, &size);

	/* git gives up on such a file. */
	if (size < HEADER_BYTES + hash_bytes || memcmp(bytes, "DIRC", 4) != 0)
		return !meaning;

	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(size_t));
	g_autoptr(GString) name = g_string_new(NULL);
	struct reader reader = { bytes,	     HEADER_BYTES, size - hash_bytes, number_at(bytes + 4),
				 hash_bytes, starts,	   meaning,	      paths };

	for (uint32_t left = number_at(bytes + 8); left; left--)
		if (!take_entry(&reader, name))
			return false;
	return reader.version >= 2 && reader.version <= 4 && take_extensions(&reader);
}

bool git_index_is_harmless(GBytes *content, size_t hash_bytes)
{
	return read_index(content, hash_bytes, NULL, NULL);
}

bool git_indexes_agree(GBytes *a, GBytes *b)
{
	FOR_EACH(size, hash_sizes) {
		g_autoptr(GChecksum) first = g_checksum_new(G_CHECKSUM_SHA256);
		g_autoptr(GChecksum) second = g_checksum_new(G_CHECKSUM_SHA256);

		if (read_index(a, *size, first, NULL) && read_index(b, *size, second, NULL))
			return streq(g_checksum_get_string(first), g_checksum_get_string(second));
	}
	return g_bytes_equal(a, b);
}

void git_index_add_paths(GBytes *content, GHashTable *paths)
{
	FOR_EACH(size, hash_sizes)
		if (read_index(content, *size, NULL, paths))
			return;
}
