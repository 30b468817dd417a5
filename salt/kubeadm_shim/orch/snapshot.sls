# Takes a snapshot on a control plane that is healthy.
{%- set orchestration = "snapshot" %}
{% include "kubeadm_shim/orch/steps.jinja" %}
