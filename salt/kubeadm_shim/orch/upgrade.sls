# Rolls an upgrade through the control planes and then the workers, one node at a time.
{%- from "kubeadm_shim/map.jinja" import cluster %}
{%- import "kubeadm_shim/orch/steps.jinja" as steps with context %}
{{ steps.require(["control_planes", "version", "etcd_snapshot", "kubeadm_package", "kubelet_package"]) }}
{%- set first = cluster.control_planes[:1] %}
{%- set nodes = cluster.control_planes + cluster.workers %}
{%- set version = "v" ~ (cluster.version | string).lstrip("v") %}

{%- set due = [] %}
{%- for minion in nodes %}
{%- set status = steps.statuses.get(minion) %}
{%- if not status or not status.name %}
{{ raise(minion ~ " gave no kubeadm.status of a node in a cluster; check that it answers, and apply the state kubeadm_shim") }}
{%- endif %}
{%- for part in ["kubelet", "control_plane"] if status.versions[part].split("-")[0].split("+")[0] != version or status.get("upgrading") %}
{%- do due.append(minion) %}
{%- endfor %}
{%- endfor %}

{#- Nothing starts on a sick cluster, unless an earlier run is to be finished. #}
{%- if due and not steps.statuses[first[0]].versions.cluster.startswith(version) and not steps.statuses[first[0]].get("upgrading") %}
{{ steps.ready(nodes, " before the upgrade") }}
{{ steps.apply("etcd snapshot", first, cluster.states.etcd_snapshot) }}
{%- endif %}

{%- for minion in nodes %}
{%- set node = {"node": steps.statuses[minion].name, "version": version, "flags": cluster.drain} %}
{%- if minion in due %}
{{ steps.apply("kubeadm package " ~ minion, [minion], cluster.states.kubeadm_package, {"version": version}) }}
{{ steps.apply("drain " ~ minion, first, "kubeadm_shim.node.drain", node) }}
{{ steps.state("upgraded", [minion], dict(cluster.upgrade, version=version)) }}
{{ steps.apply("kubelet package " ~ minion, [minion], cluster.states.kubelet_package, {"version": version}) }}
{{ steps.apply("restart the kubelet " ~ minion, [minion], "kubeadm_shim.node.restart_kubelet") }}
{%- endif %}
{{ steps.ready([minion]) }}
{{ steps.apply("uncordon " ~ minion, first, "kubeadm_shim.node.uncordon", node) }}
{%- endfor %}
