#define _GNU_SOURCE
#include "EventStorePlatform.h"

typedef void (*visitor)(void *context, const void *bytes, size_t count);

#ifdef __APPLE__
#include <mach-o/dyld.h>

void es_visit_builds(void *context, visitor visit) {
    for (uint32_t image = 0; image < _dyld_image_count(); image++) {
        const struct mach_header_64 *header = (const struct mach_header_64 *)_dyld_get_image_header(image);
        // The system loads its own libraries as it goes, and none of them holds an app's rules.
        if (!header || header->flags & MH_DYLIB_IN_CACHE) continue;
        const struct load_command *command = (const struct load_command *)(header + 1);
        for (uint32_t number = 0; number < header->ncmds; number++) {
            if (command->cmd == LC_UUID) visit(context, command, command->cmdsize);
            command = (const struct load_command *)((const char *)command + command->cmdsize);
        }
    }
}
#else
#include <link.h>

struct visit {
    void *context;
    visitor call;
};

static size_t padded(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

static bool visit_build_id(const struct dl_phdr_info *object, const ElfW(Phdr) * part, struct visit *visit) {
    const char *notes = (const char *)(object->dlpi_addr + part->p_vaddr);
    size_t alignment = part->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= part->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + offset);
        size_t content = padded(offset + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0) {
            visit->call(visit->context, notes + content, note->n_descsz);
            return true;
        }
        offset = padded(content + note->n_descsz, alignment);
    }
    return false;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct visit *visit = data;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type == PT_NOTE && visit_build_id(object, part, visit)) return 0;
    }
    // The linker gave it no id, so its code and constants have to speak for it.
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        if (part->p_type != PT_LOAD || (part->p_flags & (PF_R | PF_W)) != PF_R) continue;
        visit->call(visit->context, (const void *)(object->dlpi_addr + part->p_vaddr), part->p_filesz);
    }
    return 0;
}

void es_visit_builds(void *context, visitor call) {
    struct visit visit = {context, call};
    dl_iterate_phdr(visit_object, &visit);
}
#endif
