# Makes the cluster what the pillar says: builds, joins, reconfigures and removes.
{%- set orchestration = "cluster" %}
{% include "kubeadm_shim/orch/steps.jinja" %}
