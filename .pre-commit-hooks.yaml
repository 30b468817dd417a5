- id: kubeadm-shim
  name: kubeadm-shim check
  description: Finds the kubeadm calls and configs that a release breaks. Name the release in args, as in [--to, "1.34"].
  entry: kubeadm-shim check
  language: golang
  types: [text]
