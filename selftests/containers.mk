# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

.PHONY: test-podman
test-podman: selftests ## name a container of Debian's podman, in a guest
	$(Q)O=$(O) VM_CARRY='podman crun conmon' tools/vm $(KERNEL) --on-request '^containers\.'
