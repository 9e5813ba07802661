#include "base/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t size;
} span;

/* Empty if the part does not lie within the whole. */
static span part_of(span whole, uint64_t offset, uint64_t size)
{
    bool fits = offset <= whole.size && size <= whole.size - offset;
    return (span){whole.bytes + (fits ? offset : 0), fits ? size : 0};
}

/* Copies, since a damaged file may misalign its tables. */
static bool read_entry(span table, size_t index, void *entry, size_t size)
{
    span found = part_of(table, index * size, size);
    memcpy(entry, found.bytes, found.size);
    return found.size > 0;
}

static const char *name_at(span strings, uint64_t offset)
{
    bool ends = offset < strings.size && memchr(strings.bytes + offset, 0, strings.size - offset);
    return ends ? strings.bytes + offset : "";
}

static void visit_needs(span table, span strings, ruct_binary_visitor *visit, void *context)
{
    Elf64_Dyn entry;
    for (size_t i = 0; read_entry(table, i, &entry, sizeof entry); i++) {
        if (entry.d_tag == DT_NEEDED) {
            visit(name_at(strings, entry.d_un.d_val), context);
        }
    }
}

static void visit_imports(span table, span strings, ruct_binary_visitor *visit, void *context)
{
    Elf64_Sym symbol;
    for (size_t i = 1; read_entry(table, i, &symbol, sizeof symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
            visit(name_at(strings, symbol.st_name), context);
        }
    }
}

static void visit_sections(span table, span strings, ruct_binary_visitor *visit, void *context)
{
    Elf64_Shdr section;
    for (size_t i = 1; read_entry(table, i, &section, sizeof section); i++) {
        visit(name_at(strings, section.sh_name), context);
    }
}

/* The bytes of a section. Empty if there is no such section. */
static span section_at(span file, span sections, size_t index)
{
    Elf64_Shdr section = {0};
    read_entry(sections, index, &section, sizeof section);
    return part_of(file, section.sh_offset, section.sh_size);
}

static bool visit_file(span file, ruct_binary_list list, ruct_binary_visitor *visit, void *context)
{
    Elf64_Ehdr header;
    if (!read_entry(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return false;
    }
    span sections = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    if (list == RUCT_BINARY_SECTIONS) {
        visit_sections(sections, section_at(file, sections, header.e_shstrndx), visit, context);
        return true;
    }
    bool needs = list == RUCT_BINARY_NEEDS;
    Elf64_Shdr section;
    for (size_t i = 0; read_entry(sections, i, &section, sizeof section); i++) {
        if (section.sh_type == (needs ? SHT_DYNAMIC : SHT_DYNSYM)) {
            span strings = section_at(file, sections, section.sh_link);
            (needs ? visit_needs : visit_imports)(section_at(file, sections, i), strings, visit,
                                                  context);
        }
    }
    return true;
}

static bool is_file(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && S_ISREG(file->st_mode);
}

bool ruct_binary_visit(const char *path, ruct_binary_list list, ruct_binary_visitor *visit,
                       void *context)
{
    struct stat file;
    int fd = is_file(path, &file) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        return false;
    }
    size_t size = (size_t)file.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED) {
        return false;
    }
    bool is_elf = visit_file((span){bytes, size}, list, visit, context);
    munmap(bytes, size);
    return is_elf;
}

char *ruct_binary_find(const char *command)
{
    struct stat file;
    const char *folders = strchr(command, '/') == NULL ? getenv("PATH") : NULL;
    while (folders != NULL && *folders != '\0') {
        size_t length = strcspn(folders, ":");
        char *path;
        if (asprintf(&path, "%.*s%s/%s", (int)length, folders, length > 0 ? "" : ".", command) <
            0) {
            return NULL;
        }
        if (is_file(path, &file) && access(path, X_OK) == 0) {
            return path;
        }
        free(path);
        folders += length + (folders[length] == ':');
    }
    return is_file(command, &file) ? realpath(command, NULL) : NULL;
}
