# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installing and packaging. DESTDIR stages an install, and SYSCONFDIR is where the config goes.

SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc

# Each is SOURCE:DESTINATION, from this directory to below PREFIX.
INSTALLED = systally.service:lib/systemd/system/systally.service \
	    systally.sysusers:lib/sysusers.d/systally.conf \
	    systally.8:share/man/man8/systally.8 \
	    systally.bash:share/bash-completion/completions/systally \
	    systally-report.1:share/man/man1/systally-report.1 \
	    systally-report.bash:share/bash-completion/completions/systally-report \
	    $(foreach name,rules.yml dashboard.json daemonset.yml Containerfile,$(name):share/systally/$(name))

SUBSTITUTE = sed 's|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g'

.PHONY: install uninstall deb check-install soak

install: $(O)/systally $(O)/systally-report ## install under PREFIX (/usr/local), keeping an existing config
	$(Q)install -D -t "$(DESTDIR)$(PREFIX)/bin" $^
	$(Q)set -e; umask 022; for pair in $(INSTALLED); do \
		to="$(DESTDIR)$(PREFIX)/$${pair#*:}"; mkdir -p "$${to%/*}"; \
		$(SUBSTITUTE) tools/package/$${pair%:*} > "$$to"; \
	done
	$(Q)install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/systally" $(wildcard README.md CHANGELOG.md docs/*.*)
	$(Q)test -e "$(DESTDIR)$(SYSCONFDIR)/systally.conf" || \
		install -D -m 644 tools/package/systally.conf "$(DESTDIR)$(SYSCONFDIR)/systally.conf"

uninstall: ## remove what "make install" put there, except the config
	$(Q)for pair in :bin/systally :bin/systally-report $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done
	$(Q)rm -rf "$(DESTDIR)$(PREFIX)/share/doc/systally" "$(DESTDIR)$(PREFIX)/share/systally"

deb: $(O)/systally $(O)/systally-report ## build build/systally_VERSION_ARCH.deb
	$(Q)set -e; stage=$$(mktemp -d); trap 'rm -rf $$stage' EXIT; \
	$(MAKE) -s $(^:%=-o %) install PREFIX=/usr SYSCONFDIR=/etc DESTDIR=$$stage/root; \
	STRIP=$(CROSS_COMPILE)strip tools/package/build-deb $$stage $(abspath $(O)) $(VERSION) \
		$(if $(filter arm64,$(BPF_ARCH)),arm64,amd64)

check-install: deb ## try the package and "make install" on a clean Debian 12 (root, network)
	$(Q)tools/package/check-install $(O)/systally_$(VERSION)_$$(dpkg --print-architecture).deb

soak: selftests ## run for 20 minutes under churn, and check memory and totals (root)
	$(Q)$(O)/selftests/run -v --on-request '^soak\.'
