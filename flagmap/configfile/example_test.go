package configfile_test

import (
	"fmt"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

func ExampleConvert() {
	version, _ := flagmap.ParseVersion("1.34")
	table, _ := flagmap.For(version)
	out, err := configfile.Convert(table, "kubeadm.yaml", []byte(`apiVersion: kubeadm.k8s.io/v1beta2
kind: ClusterConfiguration
apiServer:
  extraArgs:
    insecure-port: "0"
    profiling: "false" # CIS 1.2.15
`), configfile.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Print(string(out.Config))
	// Output:
	// apiVersion: kubeadm.k8s.io/v1beta4
	// kind: ClusterConfiguration
	// apiServer:
	//   extraArgs:
	//     - name: profiling
	//       value: "false" # CIS 1.2.15
}
