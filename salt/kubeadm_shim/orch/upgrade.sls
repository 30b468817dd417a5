# Checks every node, takes a snapshot, and rolls an upgrade through the control planes and then the workers.
{%- set orchestration = "upgrade" %}
{% include "kubeadm_shim/orch/steps.jinja" %}
