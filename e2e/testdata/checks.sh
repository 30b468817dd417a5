# shellcheck shell=bash disable=SC1091,SC2086,SC2153
# The checks that a case's `verify` may use.
M=/etc/kubernetes/manifests
ok() { [ "$RC" = 0 ]; }
has() { grep -aqF -e "$2" "$1"; }                      # FILE TEXT
lacks() { [ -f "$1" ] && ! grep -aqF -e "$2" "$1"; }   # FILE TEXT
args() { sed -n 's/^    - \(--.*\)/\1/p' "$M/$1.yaml"; }
arg() { grep -qxF -e "$2" <(args "$1"); }              # COMPONENT --FLAG=VALUE
noarg() { [ -f "$M/$1.yaml" ] && ! grep -q -e "^$2=" <(args "$1"); }
# The real component accepts every flag in its manifest, or in kubeadm-flags.env.
parses() { args "$1" | xargs -d '\n' "$1" --version >/dev/null 2>&1; }
kubelet_parses() { . /var/lib/kubelet/kubeadm-flags.env; kubelet $KUBELET_KUBEADM_ARGS --version &>/dev/null; }
cert() { openssl x509 -noout -text -in "$1" >"$CASE/cert"; has "$CASE/cert" "$2"; }
warned() { grep -aqiE -e "$1" "$ERR"; }
untouched() { cmp -s "$CASE/state.before" "$CASE/state.after"; }
refused() {                                            # OFFENDER REMEDY (regular expressions)
  [ "$RC" != 0 ] && grep -aqiE -e "$1" "$ERR" && untouched &&
    grep -aqiE -e "$2|remov|no longer|instead|replace" "$ERR"
}
blame() { local n=${#BASH_LINENO[@]}; echo "failed: $(sed -n "${BASH_LINENO[n-2]}p" "$0")" >&2; }
set -E
trap blame ERR
