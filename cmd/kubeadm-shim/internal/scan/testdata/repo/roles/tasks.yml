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
- command: kubeadm alpha certs renew all #?
  when: kube_version is version('v1.20.0', '<')
- command: kubeadm alpha certs renew all #!covered
  when:
    - kube_version is version('v1.15.0', '>=')
- set_fact:
    kubeadm_init_options: --v=2 --experimental-upload-certs #!refused
    plan: first kubeadm init, and then the rest #?
