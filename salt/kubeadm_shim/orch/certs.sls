# Renews the certificates that are due, one control plane at a time.
{%- from "kubeadm_shim/map.jinja" import cluster %}
{%- import "kubeadm_shim/orch/steps.jinja" as steps with context %}
{{ steps.require(["control_planes"]) }}

{%- for minion in cluster.control_planes %}
{{ steps.state("certs_renewed", [minion], {"min_valid": cluster.min_valid}) }}
{{ steps.ready([minion]) }}
{%- endfor %}
