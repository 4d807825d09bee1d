#include "tracer/tracee/image.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>

enum {
	HEADER_BYTES = 256,  /* all that the kernel reads of a script */
	FEW_NAMES = 256,     /* bytes of exported names */
	MOST_HEADERS = 2048, /* the kernel reads 64 KiB of them */
	LARGEST_DYNAMIC = 1 << 16,
};

/* An ELF file, and which of the two layouts it has. */
struct elf {
	int fd;
	bool is_wide;
};

/* A field of the struct Elf64_@type or Elf32_@type that is number @i in @table. */
#define FIELD(elf, type, table, i, field)                                                          \
	((elf)->is_wide ? (uint64_t)((const Elf64_##type *)(table))[i].field                       \
			: (uint64_t)((const Elf32_##type *)(table))[i].field)
#define SIZE(elf, type) ((elf)->is_wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

/* Exactly @size bytes, to g_free(). What the file lacks of them is 0. */
static void *read_part(const struct elf *elf, uint64_t offset, size_t size)
{
	void *bytes = g_malloc0(size + 1);

	return pread(elf->fd, bytes, size, (off_t)offset) < 0 ? memset(bytes, 0, size) : bytes;
}

static char *script_interpreter(char *header)
{
	char *start = header + 2 + strspn(header + 2, " \t");
	size_t length = strcspn(start, " \t\n");

	return length ? g_strndup(start, length) : NULL;
}

/* A library that starts without an interpreter is a loader. A static program is no library. */
static void inspect_dynamic(const struct elf *elf, uint64_t offset, uint64_t size,
			    struct image *image)
{
	size_t count = MIN(size, LARGEST_DYNAMIC) / SIZE(elf, Dyn);
	g_autofree void *entries = read_part(elf, offset, count * SIZE(elf, Dyn));
	bool has_name = false, has_symbols = false, has_versions = false, is_program = false;

	for (size_t i = 0; i < count && FIELD(elf, Dyn, entries, i, d_tag) != DT_NULL; i++) {
		uint64_t tag = FIELD(elf, Dyn, entries, i, d_tag);
		uint64_t value = FIELD(elf, Dyn, entries, i, d_un.d_val);

		has_name |= tag == DT_SONAME;
		has_symbols |= tag == DT_STRSZ && value > FEW_NAMES;
		has_versions |= tag == DT_VERDEF;
		is_program |= tag == DT_FLAGS_1 && (value & DF_1_PIE);
	}
	/* musl's has no name of its own, and no symbol versions. */
	image->is_loader = has_name || (has_symbols && !is_program);
	image->is_glibc_loader = image->is_loader && has_versions;
}

union elf_header {
	Elf64_Ehdr wide;
	Elf32_Ehdr narrow;
};

static void inspect_elf(int fd, const union elf_header *either, struct image *image)
{
	const Elf64_Ehdr *header = &either->wide;
	/* The kernel ignores the class in e_ident, so a file can lie there and still be run. */
	const struct elf *elf =
		&(struct elf){ fd, header->e_machine != EM_386 && header->e_machine != EM_ARM &&
					   header->e_phentsize == sizeof(Elf64_Phdr) };
	size_t count = MIN(elf->is_wide ? header->e_phnum : either->narrow.e_phnum, MOST_HEADERS);
	g_autofree void *segments =
		read_part(elf, elf->is_wide ? header->e_phoff : either->narrow.e_phoff,
			  count * SIZE(elf, Phdr));
	uint64_t dynamic_offset = 0, dynamic_size = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t type = FIELD(elf, Phdr, segments, i, p_type);
		uint64_t offset = FIELD(elf, Phdr, segments, i, p_offset);
		uint64_t size = FIELD(elf, Phdr, segments, i, p_filesz);

		if (type == PT_INTERP && !image->interpreter)
			image->interpreter = read_part(elf, offset, MIN(size, PATH_MAX));
		if (type == PT_DYNAMIC) {
			dynamic_offset = offset;
			dynamic_size = size;
		}
	}
	if (!image->interpreter && header->e_type == ET_DYN)
		inspect_dynamic(elf, dynamic_offset, dynamic_size, image);
}

int image_open(const struct resolved_path *place)
{
	if (!resolved_path_exists(place) || !S_ISREG(place->st.st_mode))
		return -EACCES;

	/* The name may have come to stand for a FIFO, which must not keep us waiting. */
	int fd = resolved_path_open(place, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	/* But a lease is waited for, as the exec would: its holder must not hide the content. */
	return fd == -EWOULDBLOCK ? resolved_path_open(place, O_RDONLY | O_NOCTTY, 0) : fd;
}

struct image image_inspect(int fd)
{
	char header[HEADER_BYTES + 1] = "";
	union elf_header elf;
	struct image image = { IMAGE_OTHER };

	if (pread(fd, header, HEADER_BYTES, 0) < 2)
		return image;
	if (header[0] == '#' && header[1] == '!') {
		image.kind = IMAGE_SCRIPT;
		image.interpreter = script_interpreter(header);
	} else if (memcmp(header, ELFMAG, SELFMAG) == 0) {
		image.kind = IMAGE_ELF;
		inspect_elf(fd, memcpy(&elf, header, sizeof(elf)), &image);
	}
	return image;
}

const char *image_loader_operand(char *const *argv)
{
	static const char *const valued[] = {
		"--library-path",	  "--inhibit-rpath",	 "--audit", "--preload", "--argv0",
		"--glibc-hwcaps-prepend", "--glibc-hwcaps-mask", NULL,
	};

	for (argv += *argv != NULL; *argv; argv++) {
		if (!g_str_has_prefix(*argv, "--"))
			return *argv;
		if (argv[1] && g_strv_contains(valued, *argv))
			argv++;
	}
	return NULL;
}
