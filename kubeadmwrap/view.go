package kubeadmwrap

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

const adminConf = "/etc/kubernetes/admin.conf"

// viewConfig does what `config view` did.
func viewConfig(ctx context.Context, args []string, to io.Writer) error {
	text, err := readClusterConfiguration(ctx, cmdline.Parse(args))
	if err != nil {
		return &Error{Code: ErrClusterUnreachable, Retryable: true, Err: err,
			Message: "`config view` was removed in 1.22, and reading the kubeadm-config ConfigMap in its place failed: " + err.Error(),
			Hint:    "run it on a control plane, pass --kubeconfig, or use `kubectl -n kube-system get configmap kubeadm-config`"}
	}
	if _, err := io.WriteString(to, text); err != nil {
		return &Error{Code: ErrSystem, Message: err.Error(), Hint: "check where stdout leads", Err: err}
	}
	return nil
}

func readClusterConfiguration(ctx context.Context, call *cmdline.Call) (string, error) {
	root, path := call.Get("rootfs"), call.Get("kubeconfig")
	if path == "" { // kubeadm's own order.
		path = adminConf
		candidates := filepath.SplitList(os.Getenv("KUBECONFIG"))
		if len(candidates) == 0 {
			candidates = []string{filepath.Join(os.Getenv("HOME"), ".kube", "config")}
		}
		for _, candidate := range candidates {
			if _, err := kubeapi.ReadFile(root, candidate); err == nil {
				path = candidate
				break
			}
		}
	}
	kubeconfig, err := kubeapi.Load(root, path)
	if err != nil {
		return "", err
	}
	api, err := kubeconfig.Client("")
	if err != nil {
		return "", err
	}
	defer api.Close()
	return api.ClusterConfiguration(ctx)
}
