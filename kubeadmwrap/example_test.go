package kubeadmwrap_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A Runner stands in for kubeadm in your own tests.
func ExampleRunner() {
	client := kubeadmwrap.Client{Runner: func(_ context.Context, cmd kubeadmwrap.Command) (int, error) {
		if cmd.Args[0] == "version" {
			fmt.Fprintln(cmd.Stdout, "v1.14.10")
		} else {
			fmt.Println(cmd.Args)
			fmt.Fprintln(cmd.Stdout, "kubeadm join k8s.example:6443 --token abcdef.0123456789abcdef")
		}
		return 0, nil
	}}
	info, err := client.Init(context.Background(), kubeadmwrap.InitOptions{UploadCerts: true})
	fmt.Println(info.Endpoint, err)
	// Output:
	// [init --experimental-upload-certs]
	// k8s.example:6443 <nil>
}

func ExampleClient_PlanFor() {
	var client kubeadmwrap.Client
	version, _ := flagmap.ParseVersion("1.34")

	plan, _ := client.PlanFor(context.Background(), version, "alpha", "certs", "renew", "all")
	fmt.Println(plan.Args)

	plan, err := client.PlanFor(context.Background(), version, "alpha", "certs", "renew", "all", "--csr-only")
	fmt.Println(errors.Is(err, kubeadmwrap.ErrUntranslatable), plan.Problems[0].Word)
	// Output:
	// [certs renew all]
	// true --csr-only
}
