#!/bin/sh
# A purge, which only dpkg has, takes out the call log and what the shim recorded of this node.
# /var/backups/kubeadm-shim stays: it may hold the only copy of a cluster's keys and data.
set -eu
[ "${1:-}" = purge ] || exit 0
rm -rf /var/log/kubeadm-shim /var/lib/kubeadm-shim /var/lib/kubelet/.kubeadm-shim-life /var/cache/kubeadm-shim /run/kubeadm-shim
