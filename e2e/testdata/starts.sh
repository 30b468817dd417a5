# shellcheck shell=bash disable=SC1091,SC2086,SC2153
# `starts NAME` runs a real component on what kubeadm wrote, and succeeds if it gets past its own
# checks of flags and configuration. No server answers it. Use it only on a throwaway host.
#
# The component is taken from PATH, and its output goes to $CASE/NAME.log. The control plane needs
# its certificates and kubeconfig files. For kube-proxy, the file $OUT has to hold the output of
# `kubeadm init --dry-run`; the configuration in it is copied to $CASE/proxy.yaml.
starts() {
  local log=$CASE/$1.log flags
  case $1 in
  kubelet) # It stops at the missing kubeconfig, after its checks and before it touches the host.
    . /var/lib/kubelet/kubeadm-flags.env
    flags=()
    [[ $(kubelet --version) < "Kubernetes v1.35" ]] || flags=(--fail-cgroupv1=false) # The machine may have that.
    timeout 60 kubelet --config /var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS "${flags[@]}" --kubeconfig /none >"$log" 2>&1 || true
    grep -aqF 'stat /none' "$log"
    ;;
  kube-proxy)
    sed -n '/^\t\?  config.conf: |/,/^\t\?  kubeconfig.conf: |/s/^\t\?    //p' "$OUT" >"$CASE/proxy.yaml"
    timeout 60 kube-proxy --config "$CASE/proxy.yaml" --write-config-to "$CASE/proxy.out" >"$log" 2>&1
    ;;
  *)
    mapfile -t flags < <(sed -n 's/^    - \(--.*\)/\1/p' "/etc/kubernetes/manifests/$1.yaml")
    case $1 in
    etcd) until_logged "$log" 'ready to serve client requests' etcd "${flags[@]}" ;;
    kube-apiserver) until_logged "$log" '2379.*connection refused' "$1" "${flags[@]}" ;;
    kube-scheduler) until_logged "$log" 'Serving securely' "$1" "${flags[@]}" --authentication-skip-lookup ;;
    *) until_logged "$log" '[Aa]ttempting to acquire leader lease|[Ff]ailed to (watch|list)' "$1" "${flags[@]}" --authentication-skip-lookup ;;
    esac
    ;;
  esac
}

# until_logged LOG PATTERN COMMAND...
# Succeeds if the command prints the pattern within a minute and still runs a second later. Then kills it.
until_logged() {
  local log=$1 pattern=$2 pid
  "${@:3}" >"$log" 2>&1 &
  pid=$!
  for _ in $(seq 300); do
    kill -0 $pid 2>/dev/null || return 1
    if grep -aqE -e "$pattern" "$log"; then
      sleep 1
      kill -9 $pid 2>/dev/null || return 1
      return 0
    fi
    sleep .2
  done
  kill -9 $pid 2>/dev/null
  return 1
}
