// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * From call-frame information (DWARF 5, section 6.4, and the LSB's .eh_frame) to rules.
 *
 * libdw splits a section into entries, and their programs are run here, once each, following only
 * the registers that BPF does. dwarf_cfi_addrframe() would restart a program for every row,
 * and allocates without bound.
 */
#include <elfutils/libdw.h>

#include "unwind/cfi.h"
#include "unwind/dwarf_reader.h"
#include "unwind_arch.h"

#define WORD_SIZE      8
#define MAX_CIE_SIZE   256 /* it is run again for each function */
#define MAX_REMEMBERED 16

/* Where a register is, besides SAVED_UNCHANGED, SAVED_LOST and offsets from the CFA. */
enum { SAVED_UNDEFINED = SAVED_LOST + 1, SAVED_AT_FP };

enum { COLUMN_RETURN, COLUMN_FP, COLUMN_BASE, COLUMN_OTHER, NR_COLUMNS };

struct row_state {
	enum rule_kind kind;
	__s64 cfa; /* in bytes */
	__s64 saved[NR_COLUMNS];
};

struct cfi_interpreter {
	Dwarf_CIE cie;
	__u8 encoding; /* of addresses */
	bool is_signal;
	struct row_state initial, state, remembered[MAX_REMEMBERED];
	size_t nr_remembered;

	__u32 at, end; /* of the function, as file offsets */
	struct rule_ranges *ranges;
};

/* Toolchains emit two expressions for the CFA: the PLT's, and that of a realigned stack. */
static void define_cfa_by_expression(struct row_state *state, struct dwarf_reader block)
{
	struct dwarf_reader in = block;

	state->kind = RULE_PLT;
	if (MATCH_OPS(&in, DW_OP_breg0 + DWARF_SP, WORD_SIZE, DW_OP_breg0 + DWARF_PC, 0,
		      DW_OP_lit15, DW_OP_and)) {
		state->cfa = ((__s64)read_fixed(&in, 1) - DW_OP_lit0) * WORD_SIZE;
		if (MATCH_OPS(&in, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus) && in.at == in.end)
			return;
	}

	in = block;
	state->kind = RULE_REALIGNED;
	if (MATCH_OPS(&in, DW_OP_breg0 + DWARF_FP)) {
		state->cfa = (__s64)read_sleb128(&in);
		if (MATCH_OPS(&in, DW_OP_deref) && in.at == in.end)
			return;
	}
	state->kind = RULE_UNSUPPORTED;
}

static enum rule_kind get_rule_kind(__u64 number)
{
	return number == DWARF_SP   ? RULE_SP :
	       number == DWARF_FP   ? RULE_FP :
	       number == DWARF_BASE ? RULE_BASE :
				      RULE_UNSUPPORTED;
}

static int get_column(const struct cfi_interpreter *interpreter, __u64 number)
{
	return number == interpreter->cie.return_address_register ? COLUMN_RETURN :
	       number == DWARF_FP				  ? COLUMN_FP :
	       number == DWARF_BASE				  ? COLUMN_BASE :
								    COLUMN_OTHER;
}

/* @saved, if a signed field of @bits can hold it and BPF can follow it. */
static __s64 limit_saved_offset(__s64 saved, unsigned int bits)
{
	return saved <= 0 && saved >= -(1 << (bits - 1)) ? saved : SAVED_LOST;
}

static union unwind_rule get_current_rule(const struct cfi_interpreter *interpreter)
{
	const struct row_state *state = &interpreter->state;
	bool fp_at_fp = state->saved[COLUMN_FP] == SAVED_AT_FP;
	union unwind_rule rule = {
		.kind = state->kind,
		.cfa = state->cfa / WORD_SIZE,
		.return_address = limit_saved_offset(state->saved[COLUMN_RETURN], 15),
		.fp = limit_saved_offset(state->saved[COLUMN_FP], 16),
		.base = limit_saved_offset(state->saved[COLUMN_BASE], 8),
	};

	if (interpreter->is_signal)
		return (union unwind_rule){ .kind = RULE_SIGNAL };
	if (state->saved[COLUMN_RETURN] == SAVED_UNDEFINED)
		return (union unwind_rule){ .kind = RULE_OUTERMOST };
	if (state->kind == RULE_UNSUPPORTED || (__s64)rule.cfa * WORD_SIZE != state->cfa ||
	    rule.return_address == SAVED_LOST || (state->kind == RULE_REALIGNED && !fp_at_fp))
		return (union unwind_rule){ .kind = RULE_UNSUPPORTED };
	if (state->kind == RULE_REALIGNED)
		rule.fp = SAVED_UNCHANGED;
	return rule;
}

static void advance_location(struct cfi_interpreter *interpreter, __u64 size)
{
	__u32 end = size < interpreter->end - interpreter->at ? interpreter->at + size :
								interpreter->end;

	add_rule_range(interpreter->ranges, interpreter->at, end, get_current_rule(interpreter));
	interpreter->at = end;
}

static __s64 compute_saved_offset(const struct cfi_interpreter *interpreter, __u64 factored)
{
	__s64 offset = (__s64)(factored * interpreter->cie.data_alignment_factor);

	return offset < 0 && offset % WORD_SIZE == 0 ? offset / WORD_SIZE : SAVED_LOST;
}

/* The location that instruction @op, whose register operand has been read, gives @column. */
static __s64 read_register_location(const struct cfi_interpreter *interpreter,
				    struct dwarf_reader *in, __u8 op, int column)
{
	bool is_return = column == COLUMN_RETURN;
	struct dwarf_reader block;

	switch (op) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return compute_saved_offset(interpreter, read_uleb128(in));
	case DW_CFA_offset_extended_sf:
		return compute_saved_offset(interpreter, read_sleb128(in));
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		return interpreter->initial.saved[column];
	case DW_CFA_undefined:
		return SAVED_UNDEFINED;
	case DW_CFA_same_value:
		return is_return && interpreter->cie.return_address_register != DWARF_LINK ?
			       SAVED_LOST :
			       SAVED_UNCHANGED;
	case DW_CFA_register:
		return read_uleb128(in) == DWARF_LINK && is_return ? SAVED_UNCHANGED : SAVED_LOST;
	case DW_CFA_expression:
		block = read_block(in);
		return MATCH_OPS(&block, DW_OP_breg0 + DWARF_FP, 0) && block.at == block.end ?
			       SAVED_AT_FP :
			       SAVED_LOST;
	case DW_CFA_val_expression:
		read_block(in);
		return SAVED_LOST;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_uleb128(in);
		return SAVED_LOST;
	default:
		in->failed = true;
		return SAVED_LOST;
	}
}

static void execute_instruction(struct cfi_interpreter *interpreter, struct dwarf_reader *in)
{
	struct row_state *state = &interpreter->state;
	__u8 byte = read_fixed(in, 1);
	/* Three instructions have an operand in their low six bits. */
	__u8 op = byte & 0xc0 ?: byte;
	int column;

	switch (op) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state:
		break;
	case DW_CFA_GNU_args_size:
		read_uleb128(in);
		break;
	case DW_CFA_advance_loc:
		advance_location(interpreter,
				 (byte & 0x3f) * interpreter->cie.code_alignment_factor);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		advance_location(interpreter, read_fixed(in, 1 << (op - DW_CFA_advance_loc1)) *
						      interpreter->cie.code_alignment_factor);
		break;
	case DW_CFA_remember_state:
		in->failed |= interpreter->nr_remembered == MAX_REMEMBERED;
		if (!in->failed)
			interpreter->remembered[interpreter->nr_remembered++] = *state;
		break;
	case DW_CFA_restore_state:
		in->failed |= !interpreter->nr_remembered;
		if (!in->failed)
			*state = interpreter->remembered[--interpreter->nr_remembered];
		break;
	case DW_CFA_def_cfa_register:
		state->kind = get_rule_kind(read_uleb128(in));
		break;
	case DW_CFA_def_cfa:
		state->kind = get_rule_kind(read_uleb128(in));
		/* fallthrough */
	case DW_CFA_def_cfa_offset:
		state->cfa = (__s64)read_uleb128(in);
		break;
	case DW_CFA_def_cfa_sf:
		state->kind = get_rule_kind(read_uleb128(in));
		/* fallthrough */
	case DW_CFA_def_cfa_offset_sf:
		state->cfa = (__s64)(read_sleb128(in) * interpreter->cie.data_alignment_factor);
		break;
	case DW_CFA_def_cfa_expression:
		define_cfa_by_expression(state, read_block(in));
		break;
	default:
		column = get_column(interpreter, op & 0xc0 ? byte & 0x3fU : read_uleb128(in));
		state->saved[column] = read_register_location(interpreter, in, op, column);
	}
}

static bool run_instructions(struct cfi_interpreter *interpreter, struct dwarf_reader in)
{
	interpreter->nr_remembered = 0;
	while (in.at < in.end && !in.failed)
		execute_instruction(interpreter, &in);
	return !in.failed;
}

static bool read_augmentation(struct cfi_interpreter *interpreter)
{
	const Dwarf_CIE *cie = &interpreter->cie;
	struct dwarf_reader in = { cie->augmentation_data,
				   cie->augmentation_data + cie->augmentation_data_size, false };

	interpreter->encoding = DW_EH_PE_absptr;
	interpreter->is_signal = false;
	if (cie->augmentation[0] != 'z')
		return !cie->augmentation[0];
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			interpreter->encoding = read_fixed(&in, 1);
		else if (*letter == 'P')
			read_encoded_pointer(&in, read_fixed(&in, 1));
		else if (*letter == 'L')
			read_bytes(&in, 1);
		else if (*letter == 'S')
			interpreter->is_signal = true;
		else if (*letter != 'B' && *letter != 'G') /* Arm's signing key and memory tags */
			return false;
	}
	return !in.failed;
}

struct cfi_section {
	const struct elf_file *file;
	Elf_Data *data;
	__u64 address;
	bool is_eh_frame;
};

static int read_cfi_entry(const struct cfi_section *section, Dwarf_Off offset, Dwarf_Off *next,
			  Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(section->file->header.e_ident, section->data, section->is_eh_frame,
			      offset, next, entry);
}

/* Initializes @interpreter from the CIE at @offset. */
static bool load_cie(struct cfi_interpreter *interpreter, const struct cfi_section *section,
		     Dwarf_Off offset)
{
	const __u8 *bytes = section->data->d_buf;
	struct dwarf_reader in = { bytes, bytes + section->data->d_size, false };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!read_bytes(&in, offset) || read_fixed(&in, 4) > MAX_CIE_SIZE ||
	    read_cfi_entry(section, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	interpreter->cie = entry.cie;
	interpreter->at = interpreter->end = 0;
	interpreter->initial = (struct row_state){ .kind = RULE_UNSUPPORTED };
	if (entry.cie.return_address_register != DWARF_LINK)
		interpreter->initial.saved[COLUMN_RETURN] = SAVED_LOST;
	interpreter->state = interpreter->initial;

	in = (struct dwarf_reader){ entry.cie.initial_instructions,
				    entry.cie.initial_instructions_end, false };
	if (!read_augmentation(interpreter) || !run_instructions(interpreter, in))
		return false;
	interpreter->initial = interpreter->state;
	return true;
}

static void read_fde(struct cfi_interpreter *interpreter, const struct cfi_section *section,
		     const Dwarf_FDE *fde)
{
	struct dwarf_reader in = { fde->start, fde->end, false };
	__u64 address = read_encoded_pointer(&in, interpreter->encoding);
	__u64 size = read_encoded_pointer(&in, interpreter->encoding);

	/* The linker leaves 0 for a function that it has discarded. */
	if (!address || interpreter->encoding & ~(DW_EH_PE_pcrel | 0x0f))
		return;
	if (interpreter->encoding & DW_EH_PE_pcrel)
		address += section->address + (fde->start - (const __u8 *)section->data->d_buf);
	if (interpreter->cie.augmentation[0] == 'z')
		read_block(&in);
	if (in.failed ||
	    !address_to_file_offset(&section->file->layout, address, size, &interpreter->at))
		return;

	interpreter->end = interpreter->at + size;
	if (!run_instructions(interpreter, in))
		interpreter->state = (struct row_state){ .kind = RULE_UNSUPPORTED };
	advance_location(interpreter, size);
}

void read_cfi(struct rule_ranges *ranges, const struct elf_file *file, bool is_eh_frame)
{
	const char *name = is_eh_frame ? ".eh_frame" : ".debug_frame";
	GElf_Shdr header = {};
	Elf_Data *data = get_section_data(find_section(file, name, &header));
	struct cfi_section section = { file, data, header.sh_addr, is_eh_frame };
	struct cfi_interpreter interpreter = { .ranges = ranges };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next = 0; data && offset < data->d_size; offset = next) {
		if (!read_cfi_entry(&section, offset, &next, &entry) && !dwarf_cfi_cie_p(&entry) &&
		    load_cie(&interpreter, &section, entry.fde.CIE_pointer))
			read_fde(&interpreter, &section, &entry.fde);
		if (next <= offset)
			break;
	}
}
