#include "tracer/tracee/image.h"

#include <gelf.h>
#include <limits.h>

enum {
	HEADER_BYTES = 256, /* all that the kernel reads of a script */
	FEW_NAMES = 256,    /* bytes of exported names */
	MOST_HEADERS = 1024,
	LARGEST_DYNAMIC = 1 << 16,
};

static char *script_interpreter(char *header)
{
	char *start = header + 2 + strspn(header + 2, " \t");
	size_t length = strcspn(start, " \t\n");

	return length ? g_strndup(start, length) : NULL;
}

static char *elf_interpreter(int fd, const GElf_Phdr *segment)
{
	char path[PATH_MAX];
	ssize_t length =
		pread(fd, path, MIN(segment->p_filesz, sizeof(path)), (off_t)segment->p_offset);

	return length > 0 ? g_strndup(path, (size_t)length) : NULL;
}

/* A library that starts without an interpreter is a loader. A static program is no library. */
static void inspect_dynamic(Elf *elf, const GElf_Phdr *segment, struct image *image)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
					      MIN(segment->p_filesz, LARGEST_DYNAMIC), ELF_T_DYN);
	bool has_name = false, has_symbols = false, has_versions = false, is_program = false;
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		has_name |= entry.d_tag == DT_SONAME;
		has_symbols |= entry.d_tag == DT_STRSZ && entry.d_un.d_val > FEW_NAMES;
		has_versions |= entry.d_tag == DT_VERDEF;
		is_program |= entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE);
	}
	/* musl's has no name of its own, and no symbol versions. */
	image->is_loader = has_name || (has_symbols && !is_program);
	image->is_glibc_loader = image->is_loader && has_versions;
}

static void inspect_elf(int fd, struct image *image)
{
	GElf_Phdr segment, dynamic = { 0 };
	GElf_Ehdr header;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (elf && gelf_getehdr(elf, &header) && header.e_phnum <= MOST_HEADERS) {
		for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++) {
			if (segment.p_type == PT_INTERP && !image->interpreter)
				image->interpreter = elf_interpreter(fd, &segment);
			if (segment.p_type == PT_DYNAMIC)
				dynamic = segment;
		}
		if (!image->interpreter && header.e_type == ET_DYN && dynamic.p_filesz)
			inspect_dynamic(elf, &dynamic, image);
	}
	elf_end(elf);
}

struct image image_inspect(int fd)
{
	char header[HEADER_BYTES + 1] = "";
	struct image image = { IMAGE_OTHER };

	if (pread(fd, header, HEADER_BYTES, 0) < 2)
		return image;
	if (header[0] == '#' && header[1] == '!') {
		image.kind = IMAGE_SCRIPT;
		image.interpreter = script_interpreter(header);
	} else if (memcmp(header, ELFMAG, SELFMAG) == 0) {
		image.kind = IMAGE_ELF;
		inspect_elf(fd, &image);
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
