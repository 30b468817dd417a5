#!/bin/sh
# On removal, but not on an upgrade, takes out the kubeadm links that lead to this package's binary.
# dpkg passes "remove", and rpm the number of versions that stay.
set -eu
case ${1:-} in remove | 0) ;; *) exit 0 ;; esac
for dir in /usr/local/sbin /usr/local/bin /usr/sbin /sbin /usr/bin /bin; do
	if [ -L "$dir/kubeadm" ] && [ "$(readlink -f "$dir/kubeadm")" = /usr/bin/kubeadm-shim ]; then
		rm -f "$dir/kubeadm"
	fi
done
rm -rf /var/cache/kubeadm-shim
