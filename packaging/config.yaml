# Settings of kubeadm-shim. All are optional. KUBEADM_SHIM_<NAME> in the environment beats this file.
# Root trusts it only if no other user can write it or a directory above it.

# The real kubeadm. Default: the first on PATH that is not a shim.
#kubeadm: /usr/bin/kubeadm

# Added to init when neither its arguments nor its config file set one.
#control_plane_endpoint: k8s.example:6443

# translate, observe (report and change nothing), strict (refuse what needs translation) or "off".
#mode: translate

# No line on stderr for each translation.
#quiet: false

# One JSON line for each translated or refused call. `kubeadm-shim doctor` sums them up.
log_file: /var/log/kubeadm-shim/calls.log
