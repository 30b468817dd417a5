FROM debian
LABEL note="kubeadm alpha certs renew all"
RUN apt-get update && \
    kubeadm config images list --experimental-output json #!rename
CMD ["kubeadm", "config", "view"] #!covered
