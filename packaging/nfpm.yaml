name: kubeadm-shim
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: Kubeadmshim maintainers <maintainers@users.noreply.kubeadmshim.example>
license: Apache-2.0
description: |-
  One kubeadm call for every kubeadm from 1.13 to 1.37
  Translates command lines and config files for the installed kubeadm, as a
  drop-in, as JSON, and for Salt. It makes no kubeadm link unasked.
rpm:
  buildhost: localhost
contents:
  - {src: "dist/kubeadm-shim_linux_${ARCH}", dst: /usr/bin/kubeadm-shim, expand: true, file_info: {mode: 0755}}
  - {src: packaging/config.yaml, dst: /etc/kubeadm-shim/config.yaml, type: config|noreplace, file_info: {mode: 0644}}
  - {src: packaging/logrotate, dst: /etc/logrotate.d/kubeadm-shim, type: config|noreplace, file_info: {mode: 0644}}
  - {dst: /etc/kubeadm-shim, type: dir, file_info: {mode: 0755}}
  - {dst: /var/log/kubeadm-shim, type: dir, file_info: {mode: 0700}}
  - {src: dist/root/usr/share/kubeadm-shim, dst: /usr/share/kubeadm-shim, type: tree}
  - {src: dist/root/usr/share/doc/kubeadm-shim, dst: /usr/share/doc/kubeadm-shim, type: tree}
  - {src: dist/root/usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/root/usr/share/bash-completion/completions/kubeadm-shim, dst: /usr/share/bash-completion/completions/kubeadm-shim}
  - {src: dist/root/usr/share/fish/vendor_completions.d/kubeadm-shim.fish, dst: /usr/share/fish/vendor_completions.d/kubeadm-shim.fish}
  - {src: dist/root/usr/share/zsh/site-functions/_kubeadm-shim, dst: /usr/share/zsh/vendor-completions/_kubeadm-shim, packager: deb}
  - {src: dist/root/usr/share/zsh/site-functions/_kubeadm-shim, dst: /usr/share/zsh/site-functions/_kubeadm-shim, packager: rpm}
scripts:
  preremove: packaging/preremove.sh
  postremove: packaging/postremove.sh
