# Renews the certificates that are due, and brings back nodes on which they have expired.
{%- set orchestration = "certs" %}
{% include "kubeadm_shim/orch/steps.jinja" %}
