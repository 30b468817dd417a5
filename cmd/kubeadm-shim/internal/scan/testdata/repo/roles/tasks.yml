- name: kubeadm alpha certs renew all
  debug:
    msg: kubeadm alpha certs renew all
- name: Start
  ansible.builtin.shell: >
    {{ bin_dir }}/kubeadm init
    {% if ha %}
    --experimental-upload-certs {# !rename #}
    {% endif %}
    {% if kube_version is version('1.15', '<') %}--experimental-kustomize k{% endif %} {# ? #}
    --token {{ token | default('a b') }}
- command:
    argv:
      - kubeadm
      - join
      - "{{ address }}"
      - --experimental-control-plane #!rename
- action: shell kubeadm alpha certs check-expiration #!move
- raw: "{{ kubeadm_bin }} join x {{ '--experimental-control-plane' if first else '' }}" #!rename
- shell: kubeadm init --config c.yaml
    --pod-network-cidr {{ cidr }} #!covered
