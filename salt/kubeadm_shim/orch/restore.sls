# Verifies a snapshot, stops the other control planes, restores one, and joins the rest.
{%- set orchestration = "restore" %}
{% include "kubeadm_shim/orch/steps.jinja" %}
