// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds the inode of a bio: from the kiocb for direct I/O, and from folio->mapping for buffered
 * I/O. Any other bio belongs to the superblock on its device, if there is one.
 *
 * Several of the pointers followed here are void *, and the functions that would identify their
 * type are private to their modules. So each is read as the candidate type, and accepted only if
 * the result has a matching back pointer.
 */
#include "block/file.h"
#include "block/submitter.h"

#define PAGE_IS_TAIL	1
#define MAPPING_IS_ANON 1

/*
 * Older btrfs has no pointer from a device to its superblock, so that of the last inode is cached.
 */
struct bdev_super_entry {
	__u64 holder;
	__u64 super;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64); /* a struct block_device * */
	__type(value, struct bdev_super_entry);
} bdev_supers SEC(".maps");

/* Where the latest I/O of each recent file ended. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u64); /* a struct inode *, plus REQ_OP_WRITE */
	__type(value, __u64);
} file_positions SEC(".maps");

static __always_inline bool is_mounted(const struct super_block *super)
{
	const struct dentry *root = is_kernel_pointer(super) ? kread(super, s_root) : NULL;

	return is_kernel_pointer(root) && kread(root, d_sb) == super;
}

static __always_inline const struct super_block *get_bdev_super(const struct block_device *device)
{
	const void *holder = kread(device, bd_holder);
	const struct super_block *super = holder;
	const struct bdev_super_entry *entry;

	if (!holder)
		return NULL;
	if (bpf_core_field_exists(device->bd_super))
		super = kread(device, bd_super);
	if (is_mounted(super))
		return super;

	entry = bpf_map_lookup_elem(&bdev_supers, &device);
	super = entry && entry->holder == (__u64)holder ? (const void *)entry->super : NULL;
	return is_mounted(super) ? super : NULL;
}

/* With no cached entry, bd_holder is only the file_system_type. That suffices for one mount. */
static __always_inline void find_only_btrfs_super(struct bio_file *file_info,
						  const struct block_device *device)
{
	const struct file_system_type *type = kread(device, bd_holder);
	const struct hlist_node *first = type ? kread(type, fs_supers.first) : NULL;
	const struct super_block___block *member;
	const struct super_block *super;

	if (!is_kernel_pointer(first))
		return;
	member = kernel_container(first, struct super_block___block, s_instances);
	super = (const void *)member;
	if (kread(member, s_type) != type || kread(super, s_magic) != BTRFS_SUPER_MAGIC)
		return;
	if (kread(first, next))
		file_info->is_filesystem_unknown = true;
	else if (is_mounted(super))
		file_info->super = (__u64)super;
}

static __always_inline void record_bdev_super(const struct block_device *device,
					      const struct inode *inode)
{
	const struct super_block *super = kread(inode, i_sb);
	const struct bdev_super_entry *cached;
	struct bdev_super_entry entry;

	if (kread(super, s_magic) != BTRFS_SUPER_MAGIC)
		return;
	entry = (struct bdev_super_entry){ (__u64)kread(device, bd_holder), (__u64)super };
	cached = bpf_map_lookup_elem(&bdev_supers, &device);
	if (!cached || cached->super != entry.super || cached->holder != entry.holder)
		bpf_map_update_elem(&bdev_supers, &device, &entry, BPF_ANY);
}

static __always_inline const struct inode *get_mapping_host(const struct address_space *mapping)
{
	const struct inode *inode = is_kernel_pointer(mapping) ? kread(mapping, host) : NULL;

	return is_kernel_pointer(inode) && kread(inode, i_mapping) == mapping ? inode : NULL;
}

/* Returns NULL unless @iocb is a kiocb with IOCB_DIRECT. */
static __always_inline const struct inode *get_direct_io_inode(const struct kiocb *iocb)
{
	const struct file *file = is_kernel_pointer(iocb) ? kread(iocb, ki_filp) : NULL;
	const struct inode *inode;

	if (!is_kernel_pointer(file) || !(kread(iocb, ki_flags) & IOCB_DIRECT))
		return NULL;
	inode = get_mapping_host(kread(file, f_mapping));
	return inode == kread(file, f_inode) ? inode : NULL;
}

/* iomap's single-bio direct I/O keeps the kiocb in the bio's front pad. */
static __always_inline const struct kiocb *get_kiocb_from_front_pad(const struct bio *bio)
{
	if (!bpf_core_type_exists(struct iomap_dio_simple) ||
	    kread(kread(bio, bi_pool), front_pad) !=
		    bpf_core_field_offset(struct iomap_dio_simple, bio))
		return NULL;
	return kread(kernel_container(bio, struct iomap_dio_simple, bio), iocb);
}

/* iomap, which ext4 and XFS use, points bi_private at its struct iomap_dio. */
static __always_inline const struct inode *find_inode_by_kiocb(struct bio_file *file_info,
							       const struct bio *bio, __u64 *offset)
{
	const struct iomap_dio *dio = kread(bio, bi_private);
	const struct kiocb *iocb = get_kiocb_from_front_pad(bio);
	const struct inode *inode = get_direct_io_inode(iocb);
	const struct dentry *name;
	__s64 before = 0;

	if (!inode && is_kernel_pointer(dio)) {
		iocb = kread(dio, iocb);
		inode = get_direct_io_inode(iocb);
		before = kread(dio, size) - kread(bio, bi_iter.bi_size);
	}
	if (!inode)
		return NULL;
	*offset = kread(iocb, ki_pos) + (before > 0 ? before : 0);
	/* Under overlayfs, f_path may be the overlay's dentry. */
	name = kread(kread(iocb, ki_filp), f_path.dentry);
	if (kread(name, d_inode) == inode)
		file_info->dentry = (__u64)name;
	return inode;
}

/* btrfs uses bi_private itself, but submits from within iomap_iter()'s loop over extents. */
DEFINE_TYPED_HOOK(handle_iomap_iter_dstmap, iomap_iter_dstmap)
{
	const struct inode *inode = get_hook_pointer(hook, 0, struct inode);
	const struct iomap_iter *iterator;
	struct bio_submitter *submitter;

	if (inode->i_sb->s_magic != BTRFS_SUPER_MAGIC)
		return;
	iterator = kernel_container(get_hook_address(hook, 1), struct iomap_iter, iomap);
	submitter = get_or_create_submitter();
	if (!submitter)
		return;
	submitter->iterator = (__u64)iterator;
	submitter->inode = (__u64)kread(iterator, inode);
	submitter->first_sector = 0;
}

static __always_inline const struct inode *find_inode_by_iomap_iter(const struct bio *bio,
								    __u64 *offset)
{
	struct bio_submitter *submitter = lookup_submitter();
	__u64 sector = kread(bio, bi_iter.bi_sector);
	const struct iomap_iter *iterator;
	__u64 length, extent_offset;

	if (!submitter || !submitter->iterator)
		return NULL;
	/* The iterator is on the stack. Its last step clears the extent; then it is overwritten. */
	iterator = (const void *)submitter->iterator;
	length = kread(iterator, iomap.length);
	if (!length || (__u64)kread(iterator, inode) != submitter->inode ||
	    !(kread(iterator, flags) & IOMAP_DIRECT))
		return NULL;

	if (!submitter->first_sector)
		submitter->first_sector = sector;
	extent_offset = (sector - submitter->first_sector) * SECTOR_SIZE;
	*offset = kread(iterator, pos) + (extent_offset < length ? extent_offset : 0);
	return (const void *)submitter->inode;
}

static __always_inline const struct folio *get_page_folio(__u64 page)
{
	__u64 link = read_kernel(__u64, page + sizeof(long));

	if (!(link & PAGE_IS_TAIL))
		return (const void *)page;
	/* Older kernels keep the head's address there, and the newest a mask for the page's. */
	link -= PAGE_IS_TAIL;
	return (const void *)((link & -link) == -link ? page & link : link);
}

static __always_inline __u32 get_bvec_done(const struct bio *bio)
{
	if (bpf_core_field_exists(bio->bi_iter.bi_offset))
		return kread(bio, bi_iter.bi_offset);
	return kread(bio, bi_iter.bi_bvec_done);
}

/* Returns the folio that @bio starts in, and sets @folio_offset to the offset within it. */
static __always_inline const struct folio *get_first_folio(const struct bio *bio,
							   __u64 *folio_offset)
{
	const struct bio_vec *vector =
		(const void *)kread(bio, bi_io_vec) +
		(__u64)kread(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
	__u64 bytes = kread(vector, bv_offset) + get_bvec_done(bio);
	__u64 page_struct_size = bpf_core_type_size(struct page);
	__u64 page = (__u64)kread(vector, bv_page) + bytes / config.page_size * page_struct_size;
	const struct folio *folio = get_page_folio(page);

	*folio_offset = (page - (__u64)folio) / page_struct_size * config.page_size +
			bytes % config.page_size;
	return folio;
}

/*
 * The page cache locks a page to read it, and marks one that it is writing back. Without that, the
 * page is only the memory that the data is in: a mapped file used as a buffer, or a journal's copy.
 */
static __always_inline bool is_page_cache_io(const struct folio *folio, __u32 opf)
{
	return read_kernel(__u64, folio) &
	       (opf & REQ_OP_WRITE ? PAGE_FLAG(writeback) : PAGE_FLAG(locked));
}

static __always_inline const struct inode *find_data_inode(struct bio_file *file_info,
							   struct bio_owner *owner,
							   const struct bio *bio,
							   bool is_submitting, __u64 *offset)
{
	const struct inode *inode = find_inode_by_kiocb(file_info, bio, offset);
	__u32 opf = kread(bio, bi_opf);
	const struct address_space *mapping;
	const struct folio *folio;
	__u64 folio_offset;

	owner->direct = inode;
	if (inode)
		return inode;

	folio = get_first_folio(bio, &folio_offset);
	mapping = kread(folio, mapping);
	inode = get_mapping_host(mapping);
	if (inode && is_page_cache_io(folio, opf)) {
		*offset = kread(folio, index) * config.page_size + folio_offset;
		return inode;
	}
	if (opf & (REQ_FLAG(META) | REQ_FLAG(SWAP)))
		return NULL;

	file_info->is_file_unknown = !inode;
	inode = is_submitting ? find_inode_by_iomap_iter(bio, offset) : NULL;
	owner->direct =
		inode || (__u64)mapping & MAPPING_IS_ANON ||
		(is_submitting && !is_kernel_thread() && !get_bdev_super(kread(bio, bi_bdev)));
	return inode;
}

static __always_inline void track_file_position(struct bio_owner *owner, const struct bio *bio,
						const struct inode *inode, __u64 offset)
{
	__u64 key = (__u64)inode | (kread(bio, bi_opf) & REQ_OP_WRITE);
	__u64 *position = bpf_map_lookup_elem(&file_positions, &key);
	__u64 end = offset + kread(bio, bi_iter.bi_size);

	owner->continues_file = position && *position == offset;
	if (position)
		*position = end;
	else
		bpf_map_update_elem(&file_positions, &key, &end, BPF_ANY);
}

__noinline int find_bio_file(struct bio_file *file_info, struct bio_owner *owner, __u64 bio_address,
			     bool is_submitting)
{
	const struct bio *bio = (const void *)bio_address;
	const struct block_device *device;
	const struct inode *inode = NULL;
	__u64 offset = 0;

	if (!config.block.needs_files || !file_info || !owner)
		return 0;
	device = kread(bio, bi_bdev);
	if (has_data(kread(bio, bi_opf)) && kread(bio, bi_iter.bi_size))
		inode = find_data_inode(file_info, owner, bio, is_submitting, &offset);

	/* The device's own cache holds the metadata of ext4 and many others. */
	if (inode && get_file_type(inode) != S_IFBLK) {
		record_bdev_super(device, inode);
		file_info->inode = (__u64)inode;
		file_info->super = (__u64)kread(inode, i_sb);
		file_info->is_file_unknown = false;
		owner->has_offset = !(kread(bio, bi_opf) & REQ_FLAG(META));
		owner->first_offset = offset;
		if (config.keyed[KEY_FILE] & config.by_source[SOURCE_BLOCK] && is_submitting &&
		    owner->has_offset)
			track_file_position(owner, bio, inode, offset);
		owner->offset_bias = offset - kread(bio, bi_iter.bi_sector) * SECTOR_SIZE;
	} else {
		file_info->super = (__u64)get_bdev_super(device);
		if (unlikely(!file_info->super && file_info->is_file_unknown))
			find_only_btrfs_super(file_info, device);
	}
	return 0;
}
