#include "probe_sites.h"

#include "aes_routine.h"
#include "base/buffer.h"

#include <gelf.h>
#include <unistd.h>

#define LARGEST_SECTION (128 * MIB)
#define MOST_CODE (1024 * MIB)
enum { MOST_SECTIONS = 256 };

static const struct {
    const char *function, *library, *program;
} symbols[] = {
    {"EVP_KDF_derive", "OpenSSL", "on_openssl"},
    {"nettle_hmac_sha256_set_key", "Nettle", "on_nettle_key"},
    {"nettle_hmac_sha384_set_key", "Nettle", "on_nettle_key"},
    {"nettle_hkdf_expand", "Nettle", "on_nettle_expand"},
    {"_gnutls_prf_raw", "GnuTLS", "on_gnutls_prf"},
};

struct search {
    Elf *elf;
    uint64_t addresses[COUNT_OF(symbols)];
    uint64_t text, go_text;
    struct slice go_table;
};

/* 0 unless the address is in code. */
static uint64_t offset_of(Elf *elf, uint64_t address) {
    GElf_Phdr segment;
    for (int i = 0; address && i < MOST_SECTIONS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            address - segment.p_vaddr < segment.p_filesz) {
            return address - segment.p_vaddr + segment.p_offset;
        }
    }
    return 0;
}

static bool is_small(Elf_Scn *section, GElf_Shdr *header) {
    return gelf_getshdr(section, header) && header->sh_size <= LARGEST_SECTION &&
           !(header->sh_flags & SHF_COMPRESSED);
}

static const char *string_at(Elf *elf, size_t table, size_t offset) {
    GElf_Shdr header;
    return is_small(elf_getscn(elf, table), &header) ? elf_strptr(elf, table, offset) : NULL;
}

static void read_symbols(struct search *search, Elf_Scn *section, size_t names) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        bool is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
        const char *name = is_function ? string_at(search->elf, names, symbol.st_name) : NULL;
        for (size_t n = 0; name && n < COUNT_OF(symbols); n++) {
            search->addresses[n] =
                strcmp(name, symbols[n].function) == 0 ? symbol.st_value : search->addresses[n];
        }
        search->go_text =
            name && strcmp(name, "runtime.text") == 0 ? symbol.st_value : search->go_text;
    }
}

/* One table of each kind is read, so that a file cannot multiply the work. */
static void read_sections(struct search *search) {
    size_t names = 0;
    unsigned seen = 0;
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    elf_getshdrstrndx(search->elf, &names);
    for (size_t i = 0; i < MOST_SECTIONS && (section = elf_nextscn(search->elf, section)); i++) {
        bool is_usable = is_small(section, &header);
        struct slice name = slice_of(
            gelf_getshdr(section, &header) ? string_at(search->elf, names, header.sh_name) : NULL);
        if (slice_is(name, ".text")) {
            search->text = header.sh_addr;
        } else if (is_usable && (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB) &&
                   !(seen >> header.sh_type & 1)) {
            seen |= 1U << header.sh_type;
            read_symbols(search, section, header.sh_link);
        } else if (is_usable && slice_ends_nocase(name, ".gopclntab") && !search->go_table.len) {
            const Elf_Data *data = elf_rawdata(section, NULL);
            search->go_table =
                data && data->d_buf ? slice_make(data->d_buf, data->d_size) : NO_BYTES;
        }
    }
}

static uint64_t number_at(struct slice table, uint64_t offset, size_t size) {
    struct reader r = reader_of(slice_from(table, offset));
    return size == 4 ? read_u32(&r, false) : __builtin_bswap64(read_be64(&r));
}

/* The layout since Go 1.18: runtime/symtab.go. */
uint64_t go_function_address(struct slice table, const char *name, uint64_t text) {
    enum { COUNT_AT = 8, TEXT_AT = 24, NAMES_AT = 32, FUNCTIONS_AT = 64, ROW_SIZE = 8 };
    if ((number_at(table, 0, 4) | 1) != 0xfffffff1) {
        return 0;
    }
    struct slice wanted = slice_make(name, strlen(name) + 1);
    struct slice names = slice_from(table, number_at(table, NAMES_AT, 8));
    struct slice functions = slice_from(table, number_at(table, FUNCTIONS_AT, 8));
    uint64_t start = number_at(table, TEXT_AT, 8);
    for (size_t i = 0; i < size_min(number_at(table, COUNT_AT, 8), functions.len / ROW_SIZE); i++) {
        uint64_t name_at = number_at(functions, number_at(functions, i * ROW_SIZE + 4, 4) + 4, 4);
        if (slice_equal(slice_first(slice_from(names, name_at), wanted.len), wanted)) {
            return (start ? start : text) + number_at(functions, i * ROW_SIZE, 4);
        }
    }
    return 0;
}

/* A probe in the middle of an instruction would break the program, so the place must look like the
 * check of the stack with which Go starts a function. */
static bool starts_go_function(int fd, uint64_t offset) {
    uint8_t code[4];
    struct slice start = slice_make(
        code, pread(fd, code, sizeof code, (off_t)offset) == sizeof code ? sizeof code : 0);
    return slice_starts(start, "\x49\x3b\x66\x10") || slice_starts(start, "\x4c\x8d\x64\x24") ||
           slice_starts(start, "\x4c\x8d\xa4\x24");
}

static void read_function_table(Elf *elf, struct program_code *code, struct buffer *rows) {
    GElf_Phdr segment;
    for (int i = 0; i < MOST_SECTIONS && !rows->data && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_GNU_EH_FRAME && segment.p_filesz <= LARGEST_SECTION / 4) {
            ssize_t len = pread(code->fd, buffer_room(rows, segment.p_filesz), segment.p_filesz,
                                (off_t)segment.p_offset);
            code->table = slice_make(rows->data, len > 0 ? (size_t)len : 0);
            code->table_address = segment.p_vaddr;
        }
    }
}

/* By its segments, since a stripped file need not have sections. */
static size_t find_aes_sites(Elf *elf, int fd, struct probe_site sites[MOST_SITES]) {
    struct program_code code = {fd};
    struct buffer rows = {0};
    uint64_t offsets[MOST_SITES];
    size_t count = 0;
    size_t left = MOST_CODE;
    GElf_Phdr segment;
    read_function_table(elf, &code, &rows);
    for (int i = 0; i < MOST_SECTIONS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            code.offset = segment.p_offset;
            code.address = segment.p_vaddr;
            code.size = size_min(segment.p_filesz, left);
            left -= code.size;
            count += aes_routines_find(&code, offsets + count, MOST_SITES - count);
        }
    }
    for (size_t i = 0; i < count; i++) {
        sites[i] = (struct probe_site){"AES keys", "on_aes_key", offsets[i]};
    }
    buffer_free(&rows);
    return count;
}

size_t probe_sites_find(int fd, struct probe_site sites[MOST_SITES]) {
    size_t count = 0;
    GElf_Ehdr header;
    elf_version(EV_CURRENT);
    struct search search = {elf_begin(fd, ELF_C_READ, NULL)};
    bool is_x86 = search.elf && gelf_getehdr(search.elf, &header) && header.e_machine == EM_X86_64;
    if (is_x86 && header.e_shnum) {
        read_sections(&search);
    }
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        sites[count] = (struct probe_site){symbols[i].library, symbols[i].program,
                                           offset_of(search.elf, search.addresses[i])};
        count += sites[count].offset != 0;
    }
    uint64_t go = go_function_address(search.go_table, "crypto/tls.(*Config).writeKeyLog",
                                      search.go_text ? search.go_text : search.text);
    sites[count] = (struct probe_site){"Go", "on_go", offset_of(search.elf, go)};
    count += sites[count].offset && starts_go_function(fd, sites[count].offset);
    if (is_x86 && !count) { /* the other probes see nothing but TLS, so they are preferred */
        count = find_aes_sites(search.elf, fd, sites);
    }
    elf_end(search.elf);
    return count;
}
