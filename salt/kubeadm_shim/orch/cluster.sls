# Builds a cluster: the first control plane, the others one at a time, then the workers together.
{%- from "kubeadm_shim/map.jinja" import cluster %}
{%- import "kubeadm_shim/orch/steps.jinja" as steps with context %}
{{ steps.require(["control_planes", "endpoint"]) }}
{%- set first = cluster.control_planes[:1] %}

{#- Secrets are fetched only for nodes that still need them. #}
{%- macro join(minions, role) %}
{%- set new = [] %}
{%- for minion in minions if steps.statuses.get(minion, {}).get("state") != "complete" %}
{%- do new.append(minion) %}
{%- endfor %}
{%- set endpoint = cluster.endpoint if ":" in cluster.endpoint else cluster.endpoint ~ ":6443" %}
{%- set arguments = dict(cluster["join"], api_server_endpoint=endpoint, control_plane=role == "control_plane") %}
{%- if new and opts.get("test") %}
{#- A test makes no token, and a join without one is sure to fail. #}
{{ ("would join " ~ new | join(", ")) | json }}:
  test.succeed_with_changes
{%- set joined = minions | reject("in", new) | list %}
{{ steps.state("joined", joined, arguments) if joined }}
{%- else %}
{{ steps.state("joined", minions, arguments, role if new else None) }}
{%- endif %}
{{ steps.ready(minions) }}
{%- endmacro %}

{{ steps.apply("install the shim", cluster.control_planes + cluster.workers, "kubeadm_shim") }}

{%- set arguments = {"control_plane_endpoint": cluster.endpoint} %}
{%- if cluster.version and steps.statuses.get(first[0], {}).get("state") != "complete" %}
{%- do arguments.update({"kubernetes_version": cluster.version}) %}
{%- endif %}
{{ steps.state("initialized", first, dict(arguments, **cluster.init)) }}
{%- if cluster.states.get("network") %}
{{ steps.apply("pod network", first, cluster.states.network) }}
{%- endif %}
{{ steps.ready(first) }}

{%- for minion in cluster.control_planes[1:] %}
{{ join([minion], "control_plane") }}
{%- endfor %}
{%- if cluster.workers %}
{{ join(cluster.workers, "worker") }}
{%- endif %}
