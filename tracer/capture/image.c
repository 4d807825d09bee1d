#include "tracer/capture/image.h"

#include <gelf.h>
#include <limits.h>

enum {
	HEADER_BYTES = 256, /* all that the kernel reads of a script */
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

static bool has_soname(Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
					      MIN(segment->p_filesz, LARGEST_DYNAMIC), ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_SONAME)
			return true;
	return false;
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
		/* A library that starts without an interpreter is one. A static program has no
		 * SONAME. */
		image->is_loader = !image->interpreter && header.e_entry && dynamic.p_filesz &&
				   has_soname(elf, &dynamic);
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
