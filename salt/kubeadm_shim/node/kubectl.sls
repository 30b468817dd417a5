# On a control plane: runs the commands that the master has planned, in order.
{%- for command in pillar["kubeadm_shim_step"].commands %}

kubectl {{ loop.index }}:
  cmd.run:
    - name: {{ ("kubectl --kubeconfig /etc/kubernetes/admin.conf " ~ command) | json }}
    - failhard: True
{%- endfor %}
